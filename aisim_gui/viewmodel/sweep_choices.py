"""What a sweep could vary, each with values around the present one: the chip's parameters, and the workload's keys."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.editable_parameters import ROUTING, STRIPE, WIRE_ENERGY, parameters_of, part_at, sweep_suggestions
from aisim_gui.design.fabric_parameters import fabric_parameters
from aisim_gui.design.router_parameters import router_parameters
from aisim_gui.spec.core.units import BYTES, split_quantity
from aisim_gui.spec.tiled_launch import is_tiled
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.topology.parameter_text import format_parameter, unit_of
from aisim_gui.spec.topology.routers import MAX_BUFFER_FLITS, MAX_VCS
from aisim_gui.spec.topology.topology import LinkSpec, NodeSpec
from aisim_gui.spec.workload.changes import MAX_CHANGED_ENTRIES, WorkloadChange, value_at
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.viewmodel.workload.entry_form import paths_of, text_at
from aisim_gui.viewmodel.workload.fields import choices_at, field_at
from aisim_gui.viewmodel.workload.node_roles import NodeRoles

NAMED, WORKLOAD, BUSIEST, NODES, LINKS = "Named parameters", "Workload", "Selected and busiest", "Nodes", "Links"
ROUTERS = "Routers"
GROUPS = NAMED, ROUTERS, WORKLOAD, NODES, LINKS, BUSIEST
_FACTORS = (0.25, 0.5, 1, 2, 4)
_SIZE_FACTORS = (1 / 16, 1 / 4, 1, 4, 16)
_PART_KEYS = {
    "bw_gbs": "bandwidth",
    "overhead_ns": "overhead",
    "latency_ns": "latency",
    "slots": "slots",
    "channels": "channels",
    "outstanding_bytes": "bytes in flight",
    "issue_ns": "issue time",
    "read_issue_ns": "issue time of a read",
    "multicast_setup_ns": "multicast set-up",
    "multicast_hop_ns": "multicast set-up per hop",
    "multicast_ack_ns": "multicast time per target",
    "live_writes": "turns for writes",
    "live_reads": "turns for reads",
    "queued_reads": "queued reads",
    "bfloat16_tc_flops": "compute rate",
    "pj_per_bit": "energy per bit",
    "pj_per_flop": "energy per FLOP",
}
_EFFICIENCY_KEYS = {f"{name}_efficiency": f"{name} efficiency" for name in ("copy", "read", "compute")}
_ROUTER_KEYS = {"vcs": ("VCs", MAX_VCS), "buffer_flits": ("buffer depth", MAX_BUFFER_FLITS)}
_DIMENSIONS = ("m", "n", "k", "rows", "cols", "seq", "elements", "batch", "tokens")
_ENTRY_NUMBERS = ("nbytes", "count", "gap_ns", "compute_ns", *_DIMENSIONS)
_TILE_VALUES = {"tile_m": "auto, 16, 32, 64, 128", "tile_n": "auto, 16, 32, 64, 128", "split_k": "auto, 1, 2, 4, 8"}
_ENTRY_VALUES = {
    "priority": "-1, 0, 1",
    "linked": "false, true",
    "hot_share": "0%, 25%, 50%, 75%, 100%",
    "shift": "1, 2, 3, 4, 5",
    "quant": "bfloat16, fp8",
}
_ENTRY_VALUES |= dict.fromkeys(("kernel_scale", "host_scale"), "0.25, 0.5, 0.75, 1, 1.5")
_MAX_ENTRIES = 40


@dataclass(frozen=True)
class SweepChoice:
    """`parameter` is spelt as in `--vary`. `now` is its present value, and `values` suggests some to try."""

    group: str
    label: str
    parameter: str
    now: str
    values: str


def chip_choices(chip: Chip) -> list[SweepChoice]:
    """List the named parameters, the routing policy, the routers' keys, and the parameters of each kind of part."""
    suggested = sweep_suggestions(chip, None, None)
    fabric = {
        each.target: SweepChoice(NAMED, each.key, each.target, each.text, ", ".join(each.values))
        for each in fabric_parameters(chip).values()
    }
    named = [
        SweepChoice(NAMED, each.name, each.target, str(each), suggested[each.target])
        for each in parameters_of(chip)
        if each.target in suggested and each.target not in fabric
    ]
    routing = SweepChoice(LINKS, "routing", ROUTING, chip.topology.routing, suggested[ROUTING])
    roles, nodes = NodeRoles(chip), chip.topology.nodes
    globs = {kind: glob for kind in NODE_KINDS if isinstance(glob := roles.of_kind(kind).written, str)}
    found = [*named, *fabric.values(), routing, *_router_choices(chip)]
    if per_mm := chip.topology.pj_per_bit_mm:
        now, values = _with_unit(per_mm, WIRE_ENERGY), _around(per_mm, WIRE_ENERGY)
        found.append(SweepChoice(LINKS, "wire energy", WIRE_ENERGY, now, values))
    for kind, glob in globs.items():
        specs = {id(spec := nodes[name].spec): spec for name in roles.of_kind(kind).ids}
        found += _part_choices(NODES, NODE_KINDS[kind].label, glob, list(specs.values()))
    for name, memory in chip.topology.memories.items():
        now, values = _with_unit(memory.stripe_bytes, STRIPE), _around(memory.stripe_bytes, STRIPE)
        found.append(SweepChoice(NODES, f"{name} · stripe", f"{name}:{STRIPE}", now, values))
    links: dict[tuple[str, str], dict[int, LinkSpec]] = {}
    for link in chip.topology.links:
        ends = nodes[link.src].spec.kind, nodes[link.dst].spec.kind
        is_reversed = not link.spec.directed and ends[::-1] in links
        links.setdefault((ends[1], ends[0]) if is_reversed else ends, {})[id(link.spec)] = link.spec
    for (src, dst), own in links.items():
        if src in globs and dst in globs:
            arrow = "→" if all(spec.directed for spec in own.values()) and src != dst else "↔"
            label = f"{NODE_KINDS[src].label} {arrow} {NODE_KINDS[dst].label}"
            found += _part_choices(LINKS, label, f"{globs[src]}->{globs[dst]}", list(own.values()))
    return found


def place_choices(chip: Chip, result: Result | None, selected: int | None) -> Iterator[SweepChoice]:
    """Yield the parameters of the selected node or link, and of the run's leading hot spots."""
    for parameter, values in sweep_suggestions(chip, result, selected).items():
        name, _, key = parameter.rpartition(":")
        if key in _PART_KEYS and name in chip.place_names:
            now = _with_unit(getattr(part_at(chip, chip.place_names[name]).spec, key), key)
            yield SweepChoice(BUSIEST, f"{name} · {_PART_KEYS[key]}", parameter, now, values)


def workload_choices(entries: Entries) -> list[SweepChoice]:
    """List the keys of the first entries. The size of every entry comes first, if several have a size."""
    found = [choice for entry in entries[:_MAX_ENTRIES] for choice in _entry_choices(entry)]
    sizes = [choice for choice in found if choice.parameter.endswith(":nbytes")]
    if len(sizes) < 2 or len(entries) > MAX_CHANGED_ENTRIES:
        return found
    now = sizes[0].now if len({choice.now for choice in sizes}) == 1 else "various"
    parameter = WorkloadChange("*", "nbytes", "").parameter
    return [SweepChoice(WORKLOAD, "every entry · size", parameter, now, sizes[0].values), *found]


def rank_choices(chip: Chip, result: Result | None, entries: Entries) -> Iterator[SweepChoice]:
    """Yield the number of a traced job's ranks, doubled for as long as the chip has the GPUs."""
    if result and (replay := result.replay) and (ranks := replay.profile.world_size) > 1:
        gpus = len(chip.fabric.nodes_of_kind.get(chip.fabric.accelerator_kind, ()))
        values = ", ".join(str(ranks * 2**power) for power in range(5) if power < 2 or ranks * 2**power <= gpus)
        for entry in (each for each in entries[:_MAX_ENTRIES] if each.replays):
            parameter, now = WorkloadChange(entry.id, "world_size", "").parameter, replay.replayed.settings.world_size
            yield SweepChoice(WORKLOAD, f"{entry.id} · ranks", parameter, str(now or ranks), values)


def _router_choices(chip: Chip) -> Iterator[SweepChoice]:
    for key, each in router_parameters(chip).items():
        if key in _ROUTER_KEYS:
            label, most = _ROUTER_KEYS[key]
            counts = dict.fromkeys(min(max(round(each.number * factor), 1), most) for factor in _FACTORS)
            yield SweepChoice(ROUTERS, label, each.target, each.text, ", ".join(map(str, counts)))


def _part_choices(group: str, label: str, target: str, specs: Sequence[NodeSpec | LinkSpec]) -> Iterator[SweepChoice]:
    specs = list({id(spec): spec for spec in specs}.values())  # the parts of one entry share their spec
    for key, noun in _PART_KEYS.items():
        numbers = {getattr(spec, key, None) for spec in specs}
        if number := max(filter(None, numbers), default=0):
            now = _with_unit(number, key) if len(numbers) == 1 else "various"
            yield SweepChoice(group, f"{label} · {noun}", f"{target}:{key}", now, _around(number, key))
    for key, noun in _EFFICIENCY_KEYS.items():
        if min(shares := {getattr(spec, key, 1) for spec in specs}, default=1) < 1:
            now = format_parameter(min(shares)) if len(shares) == 1 else "various"
            yield SweepChoice(group, f"{label} · {noun}", f"{target}:{key}", now, "0.6, 0.7, 0.8, 0.9, 1")


def _entry_choices(entry: Entry) -> Iterator[SweepChoice]:
    for path in paths_of(entry):
        key, label = path.rpartition(".")[2], field_at(path).label.lower()
        now, values = text_at(entry, path) or field_at(path).hint, _ENTRY_VALUES.get(path.rpartition(".")[2], "")
        if key == "algorithm":
            values = ", ".join(list(choices_at(path, entry.spec.type))[1:5])
        elif key in _TILE_VALUES and is_tiled(entry.written):
            values = _TILE_VALUES[key]
        elif key in _ENTRY_NUMBERS and (number := _number_at(entry, path)):
            now, values = _with_unit(number, key), _around(number, key)
        if values:
            is_shard = path.startswith("args.")
            parameter = WorkloadChange(entry.id, path if is_shard else key, "").parameter
            tensor = f"{value_at(entry.written, '.'.join([*path.split('.')[:2], 'name'])) or 'shard'} " * is_shard
            yield SweepChoice(WORKLOAD, f"{entry.id} · {tensor}{label}", parameter, now, values)


def _number_at(entry: Entry, path: str) -> float:
    if "." not in path:
        return float(getattr(entry.spec, path))
    with suppress(ValueError):
        return (
            BYTES(text_at(entry, path)) if path.endswith("nbytes") else float(split_quantity(text_at(entry, path))[0])
        )
    return 0


def _around(number: float, key: str) -> str:
    is_whole = unit_of(key) in ("", "B")
    scaled = (number * factor for factor in (_SIZE_FACTORS if key == "nbytes" else _FACTORS))
    return ", ".join(dict.fromkeys(_with_unit(max(round(each), 1) if is_whole else each, key) for each in scaled))


def _with_unit(number: float, key: str) -> str:
    if key.endswith("bytes") and number >= 1024 and not number % 1024 and number < 2**20:
        return f"{number / 1024:g} KiB"
    text = format_parameter(number, unit_of(key))
    return text if " " in text else f"{text} {unit_of(key)}".strip()
