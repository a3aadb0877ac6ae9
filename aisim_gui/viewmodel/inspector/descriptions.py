"""The inspector's descriptions of a node, a link, a group and the whole chip."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.explanations.why import Sentence, totals_in, why_span
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.dies import die_at
from aisim_gui.design.editable_parameters import ROUTING, STRIPE, memories_at, part_at
from aisim_gui.design.fabric_parameters import fabric_parameters
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.compute import COMPUTE_TYPES, flops_key
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_flops, format_time, significant
from aisim_gui.spec.core.validation import Spec, record_in
from aisim_gui.spec.topology.parameter_text import format_parameter, unit_of
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.inspector.energy_facts import format_rate, place_energy_facts, wire_energy_facts
from aisim_gui.viewmodel.inspector.facts import Description, Fact, against_hardware, precise_time
from aisim_gui.viewmodel.inspector.router_facts import BY_CAUSE, buffer_facts, cause_facts, router_facts
from aisim_gui.viewmodel.inspector.run_facts import run_sections
from aisim_gui.viewmodel.inspector.source_facts import source_counts, with_sources
from aisim_gui.viewmodel.inspector.transaction_facts import describe_barrier, describe_several, describe_transaction

# Explaining a time span is slow in a larger run, so it is done only for a selected span, not for the visible one.
_MAX_LEGS_TO_EXPLAIN = 100_000
_LONG_KEY_CHARS = 20
SOURCES = "Sources"
_MAX_PORTS_LISTED = 12


def _format_any_time(time_ns: float) -> str:
    return precise_time(time_ns) if time_ns else ""


def _format_efficiency(share: float) -> str:
    return f"{significant(100 * share)}%" if share < 1 else ""


# key -> (label, formatter, text for a missing value). With no such text, a missing value has no row.
_ParameterTable = dict[str, tuple[str, Callable[[Any], str], str | None]]
_NODE_PARAMETERS: _ParameterTable = {
    "overhead_ns": ("Overhead", precise_time, ""),
    "bw_gbs": ("Bandwidth", format_bandwidth, "no limit"),
    "slots": ("Slots", lambda slots: f"{slots} at a time", None),
    "live_transfers": ("Live transfers", lambda count: f"{count} per output", None),
    "channels": ("Channels", str, None),
    "outstanding_bytes": ("Bytes in flight", format_bytes, None),
    "issue_ns": ("Issue time", _format_any_time, None),
    "read_issue_ns": ("Issue time of a read", precise_time, None),
    "acknowledged_writes": ("Acknowledged writes", lambda waits: "yes" * waits, None),
    "multicast_setup_ns": ("Multicast set-up", _format_any_time, None),
    "multicast_hop_ns": ("Set-up per hop", _format_any_time, None),
    "multicast_ack_ns": ("Multicast per target", _format_any_time, None),
    "vcs": ("VCs", str, None),
    "buffer_flits": ("Buffer depth", lambda flits: counted(flits, "flit"), None),
    "capacity_bytes": ("Capacity", format_bytes, None),
    **{flops_key(name): (f"Peak {name}", format_flops, None) for name in COMPUTE_TYPES},
    "pj_per_bit": ("Energy per bit", partial(format_rate, "pJ/bit"), None),
    "pj_per_flop": ("Energy per FLOP", partial(format_rate, "pJ/FLOP"), None),
    "die": ("Die", str, None),
    "compute_efficiency": ("Compute efficiency", _format_efficiency, None),
    "scores_per_ns": ("Softmax rate", lambda rate: f"{significant(rate)} scores per ns", None),
    "transit": ("Forwards traffic", lambda forwards: "yes" if forwards else "no", None),
}
_LINK_PARAMETERS: _ParameterTable = {
    "bw_gbs": ("Bandwidth", format_bandwidth, "no limit"),
    "distance_mm": ("Distance", lambda length_mm: f"{significant(length_mm, 4)} mm", ""),
    "latency_ns": ("Latency", precise_time, ""),
    "packet_overhead_bytes": ("Packet overhead", lambda nbytes: format_bytes(nbytes) if nbytes else "", None),
    "pj_per_bit": _NODE_PARAMETERS["pj_per_bit"],
    "copy_efficiency": ("Copy efficiency", _format_efficiency, None),
    "read_efficiency": ("Read efficiency", _format_efficiency, None),
    "live_writes": ("Turns for writes", str, None),
    "live_reads": ("Turns for reads", str, None),
    "queued_reads": ("Queued reads", str, None),
    "network": ("Network", str, None),
    "dimension": ("Dimension", str, None),
}


def describe(chip: Chip, result: Result | None, selection: Selection) -> Description:
    """Describe the selection, or the run and the chip if nothing is selected."""
    if result and selection.transaction in result.position_of:
        row = result.position_of[selection.transaction]
        return (describe_barrier if result.is_barrier[row] else describe_transaction)(result, row)
    if result and (selection.several or selection.span_ns):
        return describe_several(result, selection.several, selection.span_ns)
    if selection.place is not None:
        return describe_place(chip, result, selection.place, selection.window_ns)
    if selection.group:
        return describe_group(chip, result, chip.floorplan.group_named[selection.group])
    why = Sentence()
    if result and selection.window_ns and len(result.trace.legs.route) <= _MAX_LEGS_TO_EXPLAIN:
        why = why_span(result, selection.window_ns, totals_in(result, selection.window_ns))
    return replace(_describe_chip(chip, result), why=why)


def describe_place(chip: Chip, result: Result | None, place: int, window_ns: tuple[float, float] | None) -> Description:
    fabric = chip.fabric
    if fabric.is_node(place):
        node = fabric.nodes[place]
        kind, note = str(node.spec.kind), node.spec.note
        parameters = list(_parameter_facts(node.spec, node.written, _NODE_PARAMETERS))
        if address := chip.fabric.addresses.base_of(node.id):
            parameters.append(Fact("Address", str(address)))
    else:
        link = fabric.link_at(place)
        kind, note = "one-way link" if link.spec.directed else "one direction of a two-way link", link.spec.note
        parameters = list(_parameter_facts(link.spec, link.written, _LINK_PARAMETERS))
        per_mm = f"distance × {significant(chip.topology.ns_per_mm)} ns/mm + latency"
        parameters.append(Fact("Wire time", precise_time(fabric.head_ns[place]), per_mm, phase=Phase.WIRE))
        parameters += wire_energy_facts(chip, place)
    parameters += buffer_facts(chip, result, place)
    parameters, sources = with_sources(chip, part_at(chip, place).written, parameters)
    sections = {"Parameters (illustrative)" if chip.topology.illustrative else "Parameters": parameters}
    sections |= _group_sections(chip, place)
    if result and result.measured and len(cores := np.flatnonzero(result.measured.cores.core == place)):
        sections = {"Against hardware": against_hardware(result.measured.cores, int(cores[0])), **sections}
    if result:
        sections["In this run"] = _activity_facts(result, np.array([place]))
        if math.isfinite(fabric.bw_gbs[place]):
            over = "over the visible span" if window_ns else "over the whole run"
            sections["In this run"].append(Fact("Load", f"{result.utilisation(window_ns)[place]:.0%}", over))
        if result.trace.routers:
            sections[BY_CAUSE] = cause_facts(result, result.traffic.delays_at(place))
    if not fabric.is_node(place) and (back := fabric.opposite(place)) is not None:
        sections["Other direction"] = [Fact(fabric.label(back), "", place=back)]
    sections[SOURCES] = sources
    commands = {"open-die": "Open die"} if die_at(chip, place) else {}
    commands |= {"edit-figure": "Edit", "fail": "Fail", "remove-part": "Delete"}
    commands |= {"add-link": "Link", "latency-from-here": "Latency from here"} if fabric.is_node(place) else {}
    return Description(fabric.label(place), f"{kind}: {note}" if note else kind, sections, commands=commands)


def _group_sections(chip: Chip, place: int) -> dict[str, list[Fact]]:
    """Describe the interleaved memories that a node is part of, and its controller."""
    fabric = chip.fabric
    sections = {"Interleaved memory": [_memory_fact(chip, name, STRIPE) for name in memories_at(chip, place)]}
    if controller := fabric.controller_of.get(place):
        ports = fabric.controller_ports[place]
        others = [Fact(fabric.names[port], "", place=port) for port in ports if port != place]
        shared = Fact(controller, format_bandwidth(fabric.bw_gbs[ports[0]]), f"for {counted(len(ports), 'port')}")
        sections["Controller"] = [shared, *others[:_MAX_PORTS_LISTED]]
    return {heading: facts for heading, facts in sections.items() if facts}


def _memory_fact(chip: Chip, name: str, key: str | None = None) -> Fact:
    memory = chip.fabric.memories[name]
    stripes, place = f"stripes on {counted(len(memory.nodes), 'node')}", None if key else next(iter(memory.nodes), None)
    return Fact(name, format_bytes(memory.stripe_bytes), stripes, place, key=key)


def describe_group(chip: Chip, result: Result | None, block: int) -> Description:
    places = chip.floorplan.nodes_in(block)
    sections = {"Contents": _node_counts(chip, block)}
    if result:
        sections = {
            "In this run": _activity_facts(result, chip.fabric.with_links(places, np.logical_and)),
            **sections,
        }
    commands = {"drill-in": "Drill in", "duplicate-parts": "Duplicate", "fail": "Fail", "remove-part": "Delete"}
    subtitle = f"group of {counted(len(places), 'node')}"
    return Description(chip.floorplan.names[block], subtitle, sections, commands=commands)


def origin_of(written: Record, key: str) -> str:
    """Say where a key's value came from: a file and line, a named parameter, an edit or the default."""
    if key not in written:
        return "default"
    line, text = written.line_of(key), str(written[key])
    place = f"{Path(written.file).name}:{line}" if line else "edited"
    return f"{text}, {place}" if "$" in text or text.startswith(("node.", "assumed:")) else place


def _parameter_facts(spec: Spec, written: Record, table: _ParameterTable) -> Iterator[Fact]:
    for key, (label, formatter, absent) in table.items():
        if (value := getattr(spec, key)) is not None and (text := formatter(value)):
            yield Fact(label, text, origin_of(written, key), key=key)
        elif absent:
            yield Fact(label, absent, "default", key=key)


def _node_counts(chip: Chip, block: int) -> list[Fact]:
    kinds = sorted(chip.floorplan.kinds_in(block).items(), key=lambda item: (-len(item[1]), item[1][0]))
    return [Fact(kind, f"{len(nodes):,}") for kind, nodes in kinds]


def _activity_facts(result: Result, places: Ints) -> list[Fact]:
    spots = result.hot_spots
    here = np.isin(spots.place, places)
    facts = [Fact("Transactions", f"{np.count_nonzero(result.passing(places)[1]):,}")]
    rank = int(here.argmax()) if len(places) == 1 and here.any() else None
    if share := spots.waiting_share(here):
        each = "" if rank is None else spots.waiting_text(rank)
        facts.append(Fact("Waiting caused", f"{format_share(share)} of all", each, phase=Phase.WAITING))
    if rank is not None and (drain_ns := spots.drain_ns[rank]):
        facts.append(Fact("Drain", format_time(drain_ns), "as the bottleneck", phase=Phase.DRAIN))
    return facts + place_energy_facts(result, places)


def _describe_chip(chip: Chip, result: Result | None) -> Description:
    topology, sections = chip.topology, run_sections(result) if result and result.makespan_ns else {}
    sections["Network"] = [
        Fact("Routing", topology.routing, topology.routing_origin, key=ROUTING),
        *(Fact(each.label, each.text, each.origin, key=each.target) for each in fabric_parameters(chip).values()),
        *router_facts(chip, result),
        *wire_energy_facts(chip),
    ]
    if topology.memories:
        sections["Interleaved memories"] = [_memory_fact(chip, name) for name in topology.memories]
    if chip.system is not None:
        sections |= {
            f"System: {name}": list(_system_facts(record_in(chip.system, name))) for name in ("gpu", "node", "misc")
        }
        others = chip.system.holding(item for item in chip.system.items() if item[0] not in ("gpu", "node", "misc"))
        sections["System"] = list(_system_facts(others))
    sections["Named parameters"] = source_counts(chip)
    sections["Contents"] = [*_node_counts(chip, ROOT), Fact("links", f"{len(topology.links):,}")]
    caveat = "Its parameter values are illustrative." if topology.illustrative else ""
    about = " ".join(filter(None, (topology.description.rstrip(".") + "." if topology.description else "", caveat)))
    if result and result.makespan_ns:  # the run comes first
        warning = result.trace.routers.warning if result.trace.routers else ""
        return Description(
            topology.name, warning or "illustrative values" * topology.illustrative, sections, footnote=about
        )
    return Description(topology.name, about, sections)


_SI_FORMATTERS: dict[str, Callable[[float], str]] = {
    "_bw": lambda bytes_per_s: format_bandwidth(bytes_per_s / 1e9),
    "_latency": lambda seconds: format_time(seconds * 1e9),
    "_flops": format_flops,
    "_capacity": format_bytes,
    "_mem": format_bytes,
    "power": lambda watts: f"{significant(watts)} W",
}


def _format_other(key: str, value: object) -> str:
    """Format a value that has no SI unit. A version such as 2.20 stays as it was written."""
    return str(value) if "version" in key or value is None else format_parameter(value, unit_of(key))


def _system_facts(section: Record, parent_key: str = "") -> Iterator[Fact]:
    """Yield every key of a system file's section, even those that aisim ignores. A key's suffix gives its SI unit."""
    for key, value in section.items():
        if isinstance(value, Record):
            yield from _system_facts(value, parent_key or key)
            continue
        formatter = next(
            (formatter for suffix, formatter in _SI_FORMATTERS.items() if (parent_key or key).endswith(suffix)), None
        )
        try:
            text = formatter(float(value)) if formatter else _format_other(key, value)
        except (TypeError, ValueError, OverflowError):
            text = _format_other(key, value)
        # A long key may break after an underscore, and not in the middle of a word.
        label = key.replace("_", "_\N{ZERO WIDTH SPACE}") if len(key) > _LONG_KEY_CHARS else key
        yield Fact(f"{parent_key} {label}".strip(), text, f"line {section.line_of(key)}")
