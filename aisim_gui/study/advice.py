"""Advice that is measured: each leading bottleneck is relieved in turn, and the workload is run again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.difference import format_change
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase, Segments
from aisim_gui.analysis.summary import waiting_by_place_ns
from aisim_gui.engine.trace import Cause
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import Router
from aisim_gui.spec.compute import COMPUTE_TYPES, flops_key
from aisim_gui.spec.errors import InputError
from aisim_gui.spec.overrides import ALIKE, PARAMETERS, links_matching, nodes_matching
from aisim_gui.spec.record import entry_of
from aisim_gui.spec.units import format_time, split_quantity
from aisim_gui.spec.workload import Workload
from aisim_gui.study.chip import Chip
from aisim_gui.study.jobs import run_workload
from aisim_gui.study.serving import advance, begin
from aisim_gui.study.variation import Subject

_LEADING = 3  # on the critical path, and as many over all transfers
_MOST_TRIED = 10
_LEAST_GAIN, _CLEAR_GAIN = 0.001, 0.05
_LIMITS = {Cause.CHANNEL: "channels", Cause.SLOT: "slots", Cause.LIVE_LIMIT: "live_transfers"}
_NAMES = {"bw_gbs": "bandwidth", "overhead_ns": "overhead", "latency_ns": "latency", "live_transfers": "live transfers"}


@dataclass(frozen=True)
class Advice:
    """What `changes` did when they were tried. A gain is a share of the time before, and negative for a loss.

    `moves_to` names the place where most of the waiting that they removed turned up again, if it did.
    """

    title: str
    changes: tuple[str, ...]
    place: str
    makespan_ns: float
    gain: float
    mean_latency_gain: float
    moves_to: str | None
    verdict: str


def advise(chip: Chip, workload: Workload) -> list[Advice]:
    """The greatest gain in makespan first, and then in mean latency."""
    from aisim_gui.study.running import prepare

    before, subject = run_workload(chip, workload).result, Subject.of(chip.design, workload)
    fixes = list({changes: (title, changes, place) for title, changes, place in _fixes(chip, before)}.values())
    tried = []
    begin("Trying each change")
    for done, (title, changes, place) in enumerate(fixes := fixes[:_MOST_TRIED]):
        with suppress(InputError):  # such as a parameter that also counts something
            fabric = Fabric(subject.topology(changes))
            simulation = prepare(Router(fabric), workload, with_loads=False)
            trace = simulation.run(lambda share, done=done: advance((done + share) / len(fixes)))  # type: ignore[misc]
            tried.append(_measured(title, changes, place, before, Result(fabric, trace)))
    # Of changes that gain exactly as much, the first is the smallest, and the others say nothing new.
    distinct: dict[object, Advice] = {}
    for each in tried:
        gains = round(each.gain, 9), round(each.mean_latency_gain, 9)
        distinct.setdefault(gains if max(gains) >= _LEAST_GAIN else each, each)
    return sorted(distinct.values(), key=lambda each: (-round(each.gain, 4), -round(each.mean_latency_gain, 4)))


def _bottlenecks(result: Result) -> list[tuple[int, str]]:
    """(place, key), alternately from the critical path and from all transfers."""
    delays, on_path, overall = result.trace.delays, dict[tuple[int, str], float](), []
    if chain := result.critical_chain:
        path = Segments.joined([result.critical_segments(row) for row in chain[:: len(chain) // 200 + 1]])
        for place, phase, cause, length_ns in zip(
            *(column.tolist() for column in (path.place, path.phase, path.cause, path.length_ns)), strict=True
        ):
            key = place, _key_for(Phase(phase), cause)
            on_path[key] = on_path.get(key, 0.0) + length_ns
    for place in result.hot_spots.place[:_LEADING].tolist():
        here = delays.place == place
        by_cause_ns = np.bincount(delays.cause[here], delays.wait_ns[here], len(Cause))
        overall.append((place, _key_for(Phase.WAITING, int(by_cause_ns.argmax()) if here.any() else Cause.SHARING)))
    leading = sorted(on_path, key=lambda key: -on_path[key])[:_LEADING]
    ranked = sorted((*enumerate(leading), *enumerate(overall)), key=lambda each: each[0])
    return list(dict.fromkeys(key for _, key in ranked))


def _key_for(phase: Phase, cause: int) -> str:
    if phase == Phase.COMPUTE or cause == Cause.COMPUTE_BUSY:
        return "flops"
    by_phase = {Phase.WIRE: "latency_ns", Phase.OVERHEAD: "overhead_ns"}
    return by_phase.get(phase) or next((key for each, key in _LIMITS.items() if each == cause), "bw_gbs")


def _fixes(chip: Chip, result: Result) -> Iterator[tuple[str, tuple[str, ...], int]]:
    """For each bottleneck: that one element, and all that its entry or parameter made."""
    fabric, parameters = chip.fabric, dict(chip.topology.parameters)
    for place, kind in _bottlenecks(result):
        part = fabric.nodes[place] if fabric.is_node(place) else fabric.link_at(place)
        keys = [
            key for key in (map(flops_key, COMPUTE_TYPES) if kind == "flops" else [kind]) if getattr(part.spec, key, 0)
        ]
        if not keys:
            continue
        factor, name = 0.5 if kind.endswith("_ns") else 2, fabric.names[place]
        verb, what = "Double" if factor > 1 else "Halve", _NAMES.get(kind, "compute rate" if kind == "flops" else kind)
        values = [f"{key}={getattr(part.spec, key) * factor:.12g}" for key in keys]
        label = fabric.label(place)
        yield f"{verb} the {what} of {label}", tuple(f"{name}:{value}" for value in values), place
        alike = (nodes_matching if fabric.is_node(place) else links_matching)(chip.topology, ALIKE + name)
        # A system's links name the figure that they come from, as a topology's name their parameter.
        section, source = ("node", r"node\.(\w+)(?: / 2)?") if chip.system else (PARAMETERS, r"\$(\w+)")
        named = re.fullmatch(source, str(part.written.get(keys[0])))
        if named and "$" not in str(parameters.get(named[1], "$")):
            number, unit = split_quantity(parameters[named[1]])
            value = f"{float(number) * factor:.12g} {unit}".strip()
            yield f"{verb} {named[1]} to {value}", (f"{section}:{named[1]}={value}",), place
        elif len(alike) > 1:
            title = f"{verb} the {what} of all {len(alike):,} like {_first_alike(chip, place)}"
            first = _first_alike(chip, place, as_label=False)
            yield title, tuple(f"{ALIKE}{first}:{value}" for value in values), place


def _first_alike(chip: Chip, place: int, as_label: bool = True) -> str:
    """So that two bottlenecks from one entry give one piece of advice."""
    fabric = chip.fabric
    if fabric.is_node(place):
        entry = entry_of(fabric.nodes[place].written)
        return next(node.id for node in fabric.nodes if entry_of(node.written) is entry)
    entry = entry_of(fabric.link_at(place).written)
    first = next(hop for hop in fabric.hops if entry_of(fabric.link_at(hop).written) is entry)
    return fabric.label(first) if as_label else fabric.names[first]


def _measured(title: str, changes: tuple[str, ...], place: int, before: Result, after: Result) -> Advice:
    old_ns, new_ns = (waiting_by_place_ns(run.fabric, run.trace) for run in (before, after))
    gain = 1 - after.makespan_ns / before.makespan_ns
    means_ns = [float(run.trace.transactions.total_ns.mean()) for run in (before, after)]
    mean_gain, grown_ns = 1 - means_ns[1] / means_ns[0], new_ns - old_ns if len(new_ns) == len(old_ns) else 0 * new_ns
    removed_ns, moves_to = -grown_ns[grown_ns < 0].sum(), None
    if removed_ns > 1e-6 and grown_ns[grown_ns > 0].sum() >= removed_ns / 2:
        moves_to = after.fabric.label(int(grown_ns.argmax()))
    if gain < -_LEAST_GAIN:
        is_rerouted = np.setxor1d(before.trace.routes.places, after.trace.routes.places).size > 0
        cause = ", as traffic takes other routes" * is_rerouted
        verdict = f"It makes the run slower ({format_change(before.makespan_ns, after.makespan_ns)}){cause}."
    elif moves_to and grown_ns.argmax() == old_ns.argmax():
        verdict = f"The waiting goes to {moves_to}, which has the most already."
    elif moves_to:
        lead = "It only moves" if mean_gain < _CLEAR_GAIN else "Latency falls, but it moves"
        lead = lead if gain < _CLEAR_GAIN else "It helps, and then moves"
        verdict = f"{lead} the bottleneck to {moves_to}."
    elif gain < _LEAST_GAIN:
        cause = "it is too small a part" if title.startswith("Halve") else "something else is as narrow"
        verdict = "It is off the critical path." if mean_gain >= _LEAST_GAIN else f"It changes nothing: {cause}."
    elif new_ns.any():
        worst = int(new_ns.argmax())
        verdict = f"Then the most waiting, {format_time(new_ns[worst])}, is at {after.fabric.label(worst)}."
    else:
        verdict = "Then nothing waits."
    return Advice(title, changes, before.fabric.names[place], after.makespan_ns, gain, mean_gain, moves_to, verdict)
