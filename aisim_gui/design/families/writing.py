"""Writing a family's topology file, and a first workload for it."""

import re

from aisim_gui.design.families.catalogue import Family, family_named
from aisim_gui.design.families.draft import Draft, entry, pitches, point
from aisim_gui.design.families.settings import Settings
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.files.documents import dump_yaml

ORIGIN = "# Started with: aisim new"
_MAX_NAME_LENGTH = 80
_MAX_STARTER_READS = 4096
_RATES = (
    "bfloat16_tc_flops: $tile_flops",
    "fp8_tc_flops: 2 * $tile_flops",
    "int8_tc_flops: 2 * $tile_flops",
    "float32_tc_flops: $tile_flops / 4",
    "pj_per_flop: 0.5",
)
_ENERGY_SOURCES = (
    "# Energy: wire is from Dally et al., CACM 2020 (14 nm), and HBM from O'Connor et al., MICRO 2017 (HBM2).",
    "# Every other pj_per_bit and pj_per_flop is an estimate.",
)
# Each node of a tile, with its site in pitches and its keys. The router's row and column stay clear for links.
_TILE = {
    "router": ((0.0, 0.0), ("kind: router", "overhead_ns: $router_overhead", "pj_per_bit: 0.1")),
    "pe_dma": ((0.235, -0.22), ("kind: pe_dma", "overhead_ns: 2", "channels: 4", "pj_per_bit: 0.05")),
    "sram": ((-0.235, 0.22), ("kind: sram", "overhead_ns: 4", "capacity_bytes: $sram_capacity", "pj_per_bit: 0.2")),
    "pe_compute": ((-0.235, -0.22), ("kind: pe_compute", *_RATES, "pj_per_bit: 0.05")),
}
_BOX, _ROUTER_BOX = (0.29, 0.18), (0.13, 0.13)
_PORT_LENGTH = 0.5


def new_chip(family: str, name: str | None = None, **settings: object) -> str:
    """Return the topology file of a new chip, as text. Raises InputError.

    `settings` are the flags of `aisim new`, such as `tiles=16` or `link_bw="64 GB/s"`.
    """
    chosen = family_named(family)
    return chip_text(chosen, chosen.checked(settings), name)


def default_name(family: Family, settings: Settings) -> str:
    return f"{family.name}_{settings['tiles']}"


def chip_text(family: Family, settings: Settings, name: str | None = None) -> str:
    """Write the file for checked settings."""
    name_line = _name_line(default_name(family, settings) if name is None else name)
    draft, stacks = family.draft(settings), int(settings["hbm_stacks"])
    flags = [
        f"{each.flag} {settings[each.name]}"
        for each in family.settings
        if not each.unit and (each.name not in family.own or settings[each.name] != each.default)
    ]
    parameters = [each.name for each in family.settings if each.unit and (stacks or each.section != "Memory")]
    lines = [
        f"{ORIGIN} {family.name} {' '.join(flags)}",
        "format: 1",
        name_line,
        f"description: {draft.description}" + f", with {counted(stacks, 'HBM stack')}" * bool(stacks),
        "",
        "params:",
        *(f"  {each}: {settings[each]}" for each in parameters),
        "",
        *_ENERGY_SOURCES,
        f"system: {{ns_per_mm: $wire_delay, pj_per_bit_mm: 0.1, routing: {draft.routing}}}",
        "",
        *_template(draft),
        "",
        "nodes:",
        *[f"  # {draft.tile_comment}"] * bool(draft.tile_comment),
        *entry("  tile:", "template: tile", *draft.tile_keys),
        *draft.nodes,
        "",
        "links:",
        *draft.links,
    ]
    return "\n".join(lines) + "\n"


def checked_name(name: str) -> str:
    name = " ".join(str(name).split())
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        cause = f"must be 1 to {_MAX_NAME_LENGTH} printable characters, found {quoted(name)}"
        raise InputError(Problem("", 0, "name", cause))
    return name


def renamed(text: str, name: str) -> str:
    """Change the name in a text from `chip_text`, which is quicker than writing a large chip again."""
    return re.sub(r"(?m)^name: .*", lambda _: _name_line(name), text, count=1)


def _name_line(name: str) -> str:
    return dump_yaml({"name": checked_name(name), "": []}).partition("\n")[0]  # the list keeps it in block style


def _template(draft: Draft) -> list[str]:
    own = f"{{x: 0, y: 0, box: {point(_BOX)}}}  # x and y are in pitches" if draft.is_placed else ""
    lines = ["templates:", "  tile:", f"    params: {own or f'{{box: {point(_BOX)}}}'}", "    nodes:"]
    for name, (site, keys) in _TILE.items():
        if draft.is_placed:
            terms = draft.router_offset if name == "router" else [f" {'+-'[at < 0]} {abs(at)}" for at in site]
            x, y = (f"({axis}{term})" if term else axis for axis, term in zip(("$x", "$y"), terms, strict=True))
            position = f"{x} * $pitch, {y} * $pitch"
        else:
            position = ", ".join(map(pitches, site))
        size = point(_ROUTER_BOX) if name == "router" else "$box"
        lines += entry(f"      {name}:", *keys, f"pos_mm: [{position}]", f"size_mm: {size}")
    ports = "src: [pe_dma, sram, pe_compute]", "dst: router", "bw_gbs: $port_bw"
    return [*lines, "    links:", *entry("      -", *ports, f"distance_mm: {pitches(_PORT_LENGTH)}")]


def starter_workload(settings: Settings) -> str:
    """Write a first workload. It runs on any family's chip that has the same kinds of memory."""
    tiles, stacks = int(settings["tiles"]), int(settings["hbm_stacks"])
    reads = "type: dma_read, src: hbm*, dst: tile*.pe_dma"
    if not stacks:
        name, description = "neighbours", "Every tile writes to the next"
        keys = "id: write, generate: neighbour, src: tile*.pe_dma, dst: tile*.sram"
    elif tiles * stacks <= _MAX_STARTER_READS:
        name, description = "hbm_reads", "Every tile reads from every HBM stack"
        keys = f"id: read, generate: all_to_all, {reads}"
    else:
        name, description = "hbm_reads", "The tiles read from the HBM stacks at random"
        keys = f"id: read, generate: uniform, count: {_MAX_STARTER_READS}, {reads}"
    return f"format: 1\nname: {name}\ndescription: {description}\ntransactions:\n  - {{{keys}, nbytes: 64 KiB}}\n"
