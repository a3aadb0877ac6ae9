"""The parameters of a chip that can be edited, the scope of each edit, and the lines of the file that set them."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.spec.compute import COMPUTE_TYPES, flops_key
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record, entry_of
from aisim_gui.spec.core.units import split_quantity
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, NODE_KINDS
from aisim_gui.spec.topology.overrides import ALIKE, PARAMETERS
from aisim_gui.spec.topology.parameter_text import (
    exact_text,
    format_parameter,
    parameter_units,
    reads_well,
    rescaled,
    unit_of,
)
from aisim_gui.spec.topology.topology import Link, Node, Routing

ROUTING, WIRE_ENERGY = "system:routing", "system:pj_per_bit_mm"
STRIPE = "stripe_bytes"
_NODE_KEYS = (
    *("bw_gbs", "overhead_ns", "slots", "channels", "live_transfers"),
    *("outstanding_bytes", "issue_ns", "read_issue_ns", "capacity_bytes", "transit"),
    *("acknowledged_writes", "multicast_setup_ns", "multicast_hop_ns", "multicast_ack_ns"),
)
_LINK_KEYS = (
    *("bw_gbs", "latency_ns", "distance_mm", "packet_overhead_bytes", "copy_efficiency", "read_efficiency"),
    *("live_writes", "live_reads", "queued_reads", "network", "dimension"),
)


@dataclass(frozen=True)
class Parameter:
    """A named parameter of the chip. `target` is its TARGET:key, and `is_whole` marks a count."""

    name: str
    target: str
    number: float
    unit: str
    is_whole: bool

    def written(self, number: float) -> str:
        rounded = max(round(number), 1) if self.is_whole else float(f"{number:.3g}")
        return exact_text(f"{rounded} {self.unit}")

    def __str__(self) -> str:
        return format_parameter(f"{self.number} {self.unit}")


def parameters_of(chip: Chip) -> list[Parameter]:
    """List the named parameters that are plain quantities. For a system, these are its link parameters."""
    parameters, text, units = [], chip.input_file.content, dict[str, str]()
    for name, value in chip.topology.parameters:
        with suppress(ValueError, TypeError):
            number, unit = split_quantity(value)
            if not unit and not reads_well(number):
                units = units or parameter_units(chip.topology)
            number, unit = rescaled(number, unit, units.get(name, ""))
            counts = re.search(
                rb"(count|grid|shape|slots|channels|transfers|live_writes|_reads):[^:\n]*\$%s\b" % name.encode(), text
            )
            target = f"{PARAMETERS if chip.system is None else 'node'}:{name}"
            parameters.append(Parameter(name, target, float(number), unit, bool(counts) or unit == "B"))
    return parameters


def part_at(chip: Chip, place: int) -> Node | Link:
    return chip.fabric.nodes[place] if chip.fabric.is_node(place) else chip.fabric.link_at(place)


def keys_at(chip: Chip, place: int) -> tuple[str, ...]:
    if not chip.fabric.is_node(place):
        return (*_LINK_KEYS, "pj_per_bit")
    computes = NODE_KINDS[chip.fabric.nodes[place].spec.kind].computes
    of_buffers = ("vcs", "buffer_flits") if chip.topology.engine == "packets" else ()
    of_die = ("die",) if chip.fabric.nodes[place].spec.kind in ACCELERATOR_KINDS else ()
    of_compute = (
        (*map(flops_key, COMPUTE_TYPES), "compute_efficiency", "scores_per_ns", "pj_per_flop") if computes else ()
    )
    return (*_NODE_KEYS, *of_buffers, *of_die, "pj_per_bit", *of_compute, *[STRIPE] * bool(memories_at(chip, place)))


def memories_at(chip: Chip, place: int) -> list[str]:
    """Name the interleaved memories that deal bytes to a node."""
    return [name for name, memory in chip.fabric.memories.items() if place in memory.nodes]


def value_at(chip: Chip, place: int, key: str) -> str:
    value = getattr(
        chip.fabric.memories[memories_at(chip, place)[0]] if key == STRIPE else part_at(chip, place).spec, key
    )
    return value if isinstance(value, str) else format_parameter(value, unit_of(key), digits=12)


def scopes_at(chip: Chip, place: int, key: str) -> dict[str, str]:
    """Map a label to a TARGET:key for each scope of an edit, starting with this node or link alone."""
    if key == STRIPE:
        return {f"The memory {name}": f"{name}:{key}" for name in memories_at(chip, place)}
    name, part, is_node = chip.fabric.names[place], part_at(chip, place), chip.fabric.is_node(place)
    entry, every = entry_of(part.written), chip.fabric.nodes if is_node else chip.topology.links
    scopes = {f"This {'node' if is_node else 'link'}": f"{name}:{key}"}
    if (alike := sum(entry_of(each.written) is entry for each in every)) > 1:
        scopes[f"All {alike:,} from line {entry.line}" if entry.line else f"All {alike:,} like it"] = (
            f"{ALIKE}{name}:{key}"
        )
    named = re.fullmatch(r"\$(\w+)", str(part.written.get(key)))
    if named and named[1] in dict(chip.topology.parameters):
        scopes[f"The parameter {named[1]}"] = f"{PARAMETERS}:{named[1]}"
    return scopes


def names_like(chip: Chip, place: int) -> list[str]:
    """List the nodes or links that the same entry made. For a node with an entry of its own, list those of its kind."""
    part, topology = part_at(chip, place), chip.topology
    entry = entry_of(part.written)
    if isinstance(part, Link):
        return [link.name(link.src, link.dst) for link in topology.links if entry_of(link.written) is entry]
    alike = [node.id for node in chip.fabric.nodes if entry_of(node.written) is entry]
    return alike if len(alike) > 1 else [node.id for node in chip.fabric.nodes if node.spec.kind == part.spec.kind]


def line_of_group(chip: Chip, group: str) -> int:
    """Return the line of the entry that makes a group, or else that of the group's first node."""
    from aisim_gui.design.edits.source import Source

    is_own_text = chip.system is None and not chip.input_file.imported
    entries = Source(text, str(chip.path)).entries if is_own_text and (text := chip.design.text) else []
    lines = (entry.written.line for entry in entries if any(copy.name == group for copy in entry.copies))
    first_node = int(chip.floorplan.nodes_in(chip.floorplan.group_named[group])[0])
    return next(lines, entry_of(part_at(chip, first_node).written).line)


def glob_like(name: str) -> str:
    return re.sub(r"\d+", "*", name)


class SourceLines:
    """Maps a line of the chip's file to the places that the line made, or that use the parameter defined there."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self._places: dict[int, list[int]] = defaultdict(list)
        self._entries: dict[int, Record] = {}
        for place in range(len(chip.fabric.names)):
            written = part_at(chip, place).written
            self._entries[id(written)] = written
            self._places[id(written)].append(place)

    def places_at(self, line: int, text: str) -> list[int]:
        """List the places for a line, given its number and its `text`."""
        key = re.match(r"\s*(\w+)\s*:", text)
        used = re.compile(rf"\${key[1]}\b") if key and key[1] in dict(self.chip.topology.parameters) else None
        return [
            place
            for number, written in self._entries.items()
            if line in (written.line, *written.key_lines.values()) or (used and used.search(str(written)))
            for place in self._places[number]
        ]


def sweep_suggestions(chip: Chip, result: Result | None, selected: int | None) -> dict[str, str]:
    """Map each TARGET:key that is worth sweeping to values around its present one.

    The named parameters come first, then the selection, the leading hot spots and the routing policy.
    """
    factors = (0.25, 0.5, 1, 2, 4)
    found = {
        each.target: [each.written(each.number * factor) for factor in factors]
        for each in sorted(parameters_of(chip), key=lambda each: each.is_whole)  # a count may not fit the workload
        if each.number
    }
    for place in (*([] if selected is None else [selected]), *(result.hot_spots.place[:3].tolist() if result else ())):
        for key in ("bw_gbs", "slots", "channels", "outstanding_bytes", "issue_ns"):
            if value := getattr(part_at(chip, place).spec, key, None):
                scaled = (
                    max(round(value * factor), 1) if isinstance(value, int) else value * factor for factor in factors
                )
                found[f"{chip.fabric.names[place]}:{key}"] = [format_parameter(each, unit_of(key)) for each in scaled]
    found[ROUTING] = list(get_args(Routing))
    return {target: ", ".join(dict.fromkeys(values)) for target, values in found.items()}


def system_edits(chip: Chip) -> tuple[str, ...]:
    """List the `--set` changes by which an open system differs from its saved file."""
    if chip.system is None:
        return ()
    from aisim_gui.spec.system import load_system, read_system, system_overrides_in

    try:
        saved, now = load_system(chip.path), read_system(chip.system)
    except InputError:
        return ()
    in_text = (
        f"{section}:{key}={exact_text(value, unit_of(key))}"
        for section in ("gpu", "node")
        for key, value in getattr(now, section)
        if key in type(getattr(now, section)).model_fields and str(value) != str(getattr(getattr(saved, section), key))
    )
    return *in_text, *system_overrides_in(chip.options.overrides)
