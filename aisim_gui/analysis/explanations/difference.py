"""The differences between two runs: in their chips, their workloads, and each transaction and place."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aisim_gui.analysis.explanations.traffic_change import crossing_latencies_ns
from aisim_gui.analysis.metrics.summary import waiting_by_place_ns
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.units import counted, format_energy, format_time
from aisim_gui.spec.topology.parameter_text import format_parameter, parameter_units, unit_of
from aisim_gui.spec.topology.topology import LinkSpec, NodeSpec, Topology

_MAX_PLACES_LISTED = 5000

_Side = tuple[Sequence[str], Floats, Floats]  # names, starts and times


@dataclass(frozen=True)
class Pairs:
    """Named times before and after a change, with the largest change first.

    Each array has a row per name and two columns, before and after. NaN means that the name is absent from that run.
    """

    listed: Sequence[str]
    order: Ints  # the position in `listed` of each row's name, since a million names are slow to put in order
    start_ns: Floats
    time_ns: Floats
    delta_ns: Floats

    @classmethod
    def of(cls, before: _Side, after: _Side, matching: "_Matching") -> "Pairs":
        removed, count = matching.removed, len(after[0])
        start_ns, time_ns = np.full((2, 2, count + len(removed)), np.nan)
        for both_ns, old_ns, new_ns in zip((start_ns, time_ns), before[1:], after[1:], strict=True):
            both_ns[0, :count], both_ns[0, count:], both_ns[1, :count] = matching.taken(old_ns), old_ns[removed], new_ns
        delta_ns = deltas_ns(time_ns.T)
        changed = np.flatnonzero(is_changed := delta_ns != 0)
        order = np.append(changed[np.argsort(-np.abs(delta_ns[changed]), kind="stable")], np.flatnonzero(~is_changed))
        listed = [*after[0], *(before[0][row] for row in removed.tolist())] if len(removed) else after[0]
        return cls(listed, order, start_ns.take(order, axis=1).T, time_ns.take(order, axis=1).T, delta_ns[order])

    @classmethod
    def of_times(cls, *sides: dict[str, float]) -> "Pairs":
        before, after = ((list(side), np.zeros(len(side)), np.array(list(side.values()))) for side in sides)
        return cls.of(before, after, _Matching(before[0], after[0]))

    def __len__(self) -> int:
        return len(self.order)

    def name(self, row: int) -> str:
        return self.listed[int(self.order[row])]

    def names(self, most: int | None = None) -> list[str]:
        return [self.listed[position] for position in self.order[:most].tolist()]

    def as_rows(self) -> list[dict[str, Any]]:
        times_ns = np.where(np.isnan(self.time_ns), np.array(None), self.time_ns).tolist()
        rows = zip(self.names(), times_ns, self.delta_ns.tolist(), strict=True)
        return [
            {"name": name, "before_ns": old, "after_ns": new, "delta_ns": delta} for name, (old, new), delta in rows
        ]


class _Matching:
    """The rows of two lists of distinct names, matched by name.

    `earlier` has, for each later row, its earlier row or -1. `removed` lists the earlier rows that have no later one.
    """

    def __init__(self, before: Sequence[str], after: Sequence[str]) -> None:
        shorter, longer = sorted((before, after), key=len)
        # Most edits change the chip, or add to the end of the workload. Neither needs a look-up of each name.
        # Slices are compared, since one side may be packed and the other a list.
        if shorter == longer or shorter[:] == longer[: len(shorter)]:
            self.earlier: Ints = np.arange(len(after))
            self.earlier[len(before) :] = -1
        else:
            row_of = dict(zip(before, itertools.count()))
            self.earlier = np.fromiter(map(row_of.get, after, itertools.repeat(-1)), np.int64, len(after))
        is_removed = np.ones(len(before) + 1, dtype=np.bool_)
        is_removed[self.earlier] = False
        self.removed: Ints = np.flatnonzero(is_removed[:-1])

    def taken(self, before: Floats) -> Floats:
        """Return, for each later row, the value of its earlier row, or NaN."""
        return np.append(before, np.nan)[self.earlier]


def deltas_ns(time_ns: Floats) -> Floats:
    """Return after minus before.

    Tiny relative changes count as zero, since late in a long run they are only rounding.
    """
    before_ns, after_ns = np.where(np.isnan(time_ns), 0.0, time_ns).T
    delta_ns = after_ns - before_ns
    return np.where(np.abs(delta_ns) <= 1e-9 * np.abs(after_ns), 0.0, delta_ns.round(6))


@dataclass(frozen=True)
class Difference:
    """A comparison of two runs.

    `places` has the waiting that each place caused. `crossing_ns` has, for each place of the later chip, the latency
    before and after of the traffic that crosses it. `traffic` lists the places where that latency changed most.
    """

    changes: tuple[str, ...]
    makespans_ns: tuple[float, float]
    transactions: Pairs
    places: Pairs
    crossing_ns: Floats
    traffic: Pairs
    operators: Pairs
    energies_pj: tuple[float | None, ...]
    are_partial: tuple[bool, ...]  # whether each energy leaves out places without a figure

    @cached_property
    def headline(self) -> str:
        before_ns, after_ns = self.makespans_ns
        delta_ns = self.transactions.delta_ns[~np.isnan(np.add(*self.transactions.time_ns.T))]
        counts = f"{np.count_nonzero(delta_ns < 0):,} faster, {np.count_nonzero(delta_ns > 0):,} slower"
        return f"{format_time(before_ns)} → {format_time(after_ns)} ({format_change(before_ns, after_ns)}) · {counts}"

    @property
    def energy_text(self) -> str:
        """Compare the energies, or return "" unless both runs have one."""
        before_pj, after_pj = self.energies_pj
        if before_pj is None or after_pj is None:
            return ""
        texts = ("≥ " * is_partial for is_partial in self.are_partial)
        before, after = (text + format_energy(pj) for text, pj in zip(texts, (before_pj, after_pj), strict=True))
        return f"Energy {before} → {after} ({format_change(before_pj, after_pj)})"


def format_change(before: float, after: float) -> str:
    if not before or abs(after / before - 1) < 5e-4:
        return "no change" if before or not after else "new"
    return f"{after / before - 1:+.1%}".replace("-", "−")


def difference(before: Result, after: Result, operators_ns: Sequence[dict[str, float]] = ({}, {})) -> Difference:
    tables, waiting_ns = [run.trace.transactions for run in (before, after)], []
    for run in (before, after):
        by_place_ns = waiting_by_place_ns(run.fabric, run.trace)
        waiting_ns.append({run.fabric.names[at]: by_place_ns[at] for at in np.flatnonzero(by_place_ns).tolist()})
    places = Pairs.of_times(*waiting_ns)
    matching = _Matching(tables[0].id, tables[1].id)
    old, new = ((table.id, table.start_ns, table.total_ns) for table in tables)
    transactions = Pairs.of(old, new, matching)
    changes = (
        *chip_changes(before.fabric.topology, after.fabric.topology),
        *_workload_changes(before, after, matching),
    )
    crossing_ns = crossing_latencies_ns(after, matching.taken(tables[0].total_ns))
    crossed = np.flatnonzero(~np.isnan(crossing_ns[:, 0]))
    # Among places with equal changes, the busiest come first.
    order = np.lexsort((-after.utilisation()[crossed].round(3), -np.abs(deltas_ns(crossing_ns[crossed])).round(3)))
    listed = crossed[order[:_MAX_PLACES_LISTED]]
    times_ns = crossing_ns[listed]
    traffic = Pairs(after.fabric.names, listed, np.zeros_like(times_ns), times_ns, deltas_ns(times_ns))
    makespans_ns = before.makespan_ns, after.makespan_ns
    energies = before.trace.energy, after.trace.energy
    return Difference(
        changes,
        makespans_ns,
        transactions,
        places,
        crossing_ns,
        traffic,
        Pairs.of_times(*operators_ns),
        tuple(each.total_pj if each else None for each in energies),
        tuple(bool(each and each.total_is_partial) for each in energies),
    )


def chip_changes(before: Topology, after: Topology) -> Iterator[str]:
    for key in (
        "name",
        "ns_per_mm",
        "pj_per_bit_mm",
        "routing",
        "packet_bytes",
        "clock_ghz",
        "engine",
        "nic_transport",
    ):
        if (old := getattr(before, key)) != (new := getattr(after, key)):
            yield _change(key, old, new)
    for key, new in after.routers:
        if (old := getattr(before.routers, key)) != new:
            yield _change(key, old, new)
    if before.gpu_parameters and after.gpu_parameters and before.description != after.description:
        yield f"{before.description} → {after.description}"
    earlier = dict((*before.parameters, *before.gpu_parameters))
    for key, value in (*after.parameters, *after.gpu_parameters):
        if earlier.get(key, value) != value:
            yield _change(key, earlier[key], value, parameter_units(after).get(key, ""))
    for key in ("collectives", "head_rules", "memories", "controllers"):
        if getattr(before, key) != getattr(after, key):
            yield f"changed parameters for {key.replace('_', ' ')}"
    yield from _part_changes(
        "node", *({node.id: node.spec for node in each.nodes.values()} for each in (before, after))
    )
    yield from _part_changes(
        "link", *({link.name(link.src, link.dst): link.spec for link in each.links} for each in (before, after))
    )


def _part_changes(noun: str, *sides: dict[str, NodeSpec] | dict[str, LinkSpec]) -> Iterator[str]:
    (before, after), groups = sides, defaultdict[str, list[str]](list)
    changes_by_specs: dict[tuple[int, int], list[str]] = {}
    for name in dict.fromkeys((*before, *after)):
        if name not in before or name not in after:
            groups["added" if name in after else "removed or failed"].append(name)
            continue
        old, new = before[name], after[name]
        if (id(old), id(new)) not in changes_by_specs:
            values = ((key, value, getattr(new, key)) for key, value in old if key != "size_mm")
            changes_by_specs[id(old), id(new)] = [_change(key, was, now) for key, was, now in values if was != now]
        for change in changes_by_specs[id(old), id(new)]:
            groups[change].append(name)
    yield from (f"{_first_and_count(names[0], len(names), noun)}: {change}" for change, names in groups.items())


def _workload_changes(before: Result, after: Result, matching: _Matching) -> Iterator[str]:
    if before.replay and after.replay:
        for key, now in after.replay.replayed.settings:
            if (was := getattr(before.replay.replayed.settings, key)) != now:
                yield f"trace: {key} {_setting_text(was)} → {_setting_text(now)}"
    old, new = before.trace.transactions.id, after.trace.transactions.id
    for change, ids, rows in (
        ("added", new, np.flatnonzero(matching.earlier < 0)),
        ("removed", old, matching.removed),
        ("changed type, size or endpoints", new, _changed_transfers(before, after, matching)),
    ):
        if len(rows):
            yield f"{_first_and_count(ids[rows[0]], len(rows), 'transaction')}: {change}"
    (earlier, later), groups = map(_choices, (before, after)), defaultdict[str, list[str]](list)
    for name, key in dict.fromkeys((*earlier, *later)):
        was, now = (side.get((name, key), "0" * (key == "priority")) for side in (earlier, later))
        if was and now and was != now and name in before.position_of and name in after.position_of:
            groups[f"{key} {was} → {now}"].append(name)
    yield from (
        f"{_first_and_count(names[0], len(names), 'transaction')}: {change}" for change, names in groups.items()
    )


def _choices(run: Result) -> dict[tuple[str, str], str]:
    """Return the priorities that are not 0, and the tiled launches' operators and tiles, by transaction and key."""
    table = run.trace.transactions
    choices = {(table.id[row], "priority"): str(table.priority[row]) for row in np.flatnonzero(table.priority).tolist()}
    for row, kernels in run.trace.kernels.items():
        choices[table.id[row], "operator"] = ", ".join(kernel.name for kernel in kernels)
        choices[table.id[row], "tile"] = "; ".join(kernel.tile for kernel in kernels)
    return choices


def _setting_text(value: object) -> str:
    return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value).lower()


def _changed_transfers(before: Result, after: Result, matching: _Matching) -> Ints:
    """Return the later rows whose type, size or endpoints differ from those of their earlier rows."""
    if before is after:
        return np.arange(0)
    rows, numbers = np.flatnonzero(matching.earlier >= 0), defaultdict[str, int](itertools.count().__next__)
    earlier, differs = matching.earlier[rows], np.zeros(len(rows), dtype=np.bool_)
    for old, new in zip(_transfer_keys(before, numbers), _transfer_keys(after, numbers), strict=True):
        differs |= old[earlier] != new[rows]
    return rows[differs]


def _transfer_keys(run: Result, numbers: defaultdict[str, int]) -> Iterator[Ints]:
    """Yield the transactions' types, bytes, sources and destinations. `numbers` numbers the types and the nodes.

    Only DMAs get endpoints. A transaction of several transfers records the route that finished last, which varies.
    """
    table, routes = run.trace.transactions, run.trace.routes
    kinds, nodes = (
        np.fromiter(map(numbers.__getitem__, names), np.int64) for names in (table.type, run.fabric.place_of_node)
    )
    sizes = table.nbytes.copy()
    sizes[list(run.trace.kernels)] = 0  # a tiled launch's bytes are a result, which follows the chip
    yield from (kinds, sizes)
    is_plain = (kinds == numbers["dma"]) | (kinds == numbers["dma_read"])
    for ends in (routes.offsets[:-1], routes.offsets[1:] - 1):
        yield np.append(nodes[routes.places[ends]], -1)[np.where(is_plain, table.route, -1)]


def _first_and_count(first: str, count: int, noun: str) -> str:
    return first if count == 1 else f"{first} and {counted(count - 1, f'other {noun}')}"


def _change(key: str, old: object, new: object, bare_unit: str | None = None) -> str:
    if bare_unit is None and isinstance(old, str) and isinstance(new, str):  # names, which may look like numbers
        return f"{key} {old} → {new}"
    unit = unit_of(key) if bare_unit is None else bare_unit
    return f"{key} {format_parameter(old, unit)} → {format_parameter(new, unit)}"
