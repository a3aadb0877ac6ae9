"""Joining the ranks of a job into one profile: one clock, and one operation for each communication."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisim_gui.formats.profiles.matching import Part, clock_offsets_ns, matched
from aisim_gui.formats.profiles.rank_graph import RECEIVE, Message, RankGraph
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.spec.profile import OPERATION, SEND, Communication, GemmShape, Kind, Lane, Profile
from aisim_gui.spec.system import MAX_GPUS


def joined(graphs: Mapping[int, RankGraph], format_name: str, file: str, notes: list[str]) -> Profile:
    """Make a profile from the graph of each rank, in order of rank. Raises InputError."""
    return _Joiner(graphs, notes).profile(format_name, file)


def has_cycle(count: int, edges: NDArray[np.int32]) -> bool:
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    first, later = np.searchsorted(edges[:, 0], np.arange(count + 1)).tolist(), edges[:, 1].tolist()
    waiting = np.bincount(edges[:, 1], minlength=count).tolist()
    ready = [row for row in range(count) if not waiting[row]]
    for row in ready:
        for follower in later[first[row] : first[row + 1]]:
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
    return len(ready) < count


class _Joiner:
    def __init__(self, graphs: Mapping[int, RankGraph], notes: list[str]) -> None:
        self._graphs, self._first = graphs, next(iter(graphs.values()))
        self._lanes: list[Lane] = []
        self._names: dict[str, int] = {}
        self._gemms: dict[GemmShape, int] = {}
        self._communications: dict[Communication, int] = {}
        self._messages: dict[Part, Message] = {}
        self._added: list[NDArray[Any]] = []
        self._added_edges: list[tuple[int, int]] = []
        self._meetings: list[tuple[int, int, int]] = []
        sizes = np.cumsum([0, *(len(graph.operations) for graph in graphs.values())]).tolist()
        firsts = dict(zip(graphs, sizes, strict=False))
        self._rows = np.concatenate([self._renumbered(rank, first) for rank, first in firsts.items()])
        edges = (np.asarray(graphs[rank].edges, dtype=np.int32) + first for rank, first in firsts.items())
        self._edges = np.concatenate(list(edges)).reshape(-1, 2)
        oddities = sum((graph.oddities for graph in graphs.values()), Counter[str]())
        self._notes = [*notes, *(f"{remark}: {count:,}." for remark, count in oddities.items())]
        self._world_size = self._ranks_in_job()

    def profile(self, format_name: str, file: str) -> Profile:
        rows = self._rows
        communications, left_over = matched(self._messages, self._end_ns)
        self._align_clocks(communications)
        rows["start_ns"] -= rows["start_ns"].min()
        is_first = np.bincount(self._edges[:, 1], minlength=len(rows)) == 0
        rows["gap_ns"][is_first] = np.nan_to_num(rows["start_ns"][is_first])
        for parts in communications:
            self._join(parts)
        for part in left_over:
            self._describe(rows[part[1] : part[1] + 1], [part], is_sized=False)
        if left_over:
            self._notes.append(f"Other ranks have no counterpart for {counted(len(left_over), 'communication')}.")
        meetings = np.array(self._meetings, dtype=np.int32).reshape(-1, 3)
        # What a rank's kernel waited for, its arrival now waits for.
        target = np.arange(len(rows), dtype=np.int32)
        target[meetings[:, 2]] = meetings[:, 0]
        self._edges[:, 1] = target[self._edges[:, 1]]
        edges = np.concatenate([self._edges, np.array(self._added_edges, dtype=np.int32).reshape(-1, 2)])
        rows = np.concatenate([rows, *self._added])
        if has_cycle(len(rows), edges):
            cause = "its ranks wait for one another in a circle; check that the files come from one run of one job"
            raise InputError(Problem(file, 0, "", cause))
        tables = tuple(self._lanes), tuple(self._names), tuple(self._gemms), tuple(self._communications)
        return Profile(
            format_name, self._first.gpu, self._world_size, *tables, tuple(self._notes), rows, edges, meetings
        )

    @property
    def _end_ns(self) -> Floats:
        end_ns: Floats = self._rows["start_ns"] + self._rows["duration_ns"]
        return end_ns

    def _renumbered(self, rank: int, first: int) -> NDArray[Any]:
        graph = self._graphs[rank]
        rows = graph.operations
        rows["lane"] += len(self._lanes)
        self._lanes += [Lane(rank, *lane) for lane in graph.lanes]
        rows["name"] = np.array([self._name(name) for name in graph.names])[rows["name"]]
        gemms = [self._gemms.setdefault(gemm, len(self._gemms)) for gemm in graph.gemms]
        rows["detail"] = np.array([*gemms, -1])[rows["detail"]]
        rows["start_ns"] += graph.origin_ns - self._first.origin_ns
        self._messages |= {(rank, first + row): _with_members(own, rank, graph) for row, own in graph.messages.items()}
        return rows

    def _ranks_in_job(self) -> int:
        """Count the job's ranks. Return 0 if one rank has collectives, and nothing says with how many others."""
        stated = max(graph.world_size for graph in self._graphs.values())
        named = [rank for each in set(self._messages.values()) for rank in (*each.ranks, each.peer) if rank is not None]
        if not (stated or named) and len(self._graphs) == 1 and self._messages:
            return 0
        return max(stated, max([*named, *self._graphs]) + 1)

    def _align_clocks(self, communications: list[list[Part]]) -> None:
        rows = self._rows
        if offsets_ns := clock_offsets_ns(communications, self._messages, rows["start_ns"], self._end_ns):
            rows["start_ns"] -= np.array([offsets_ns.get(lane.rank, 0.0) for lane in self._lanes])[rows["lane"]]
            apart = format_time(max(offsets_ns.values()) - min(offsets_ns.values()))
            self._notes.append(f"The ranks' clocks were up to {apart} apart, and were aligned on their collectives.")

    def _join(self, parts: list[Part]) -> None:
        """Start a communication when its last rank arrives. A rank's kernel includes waiting for that."""
        rows = self._rows
        if self._first.eager_sends and len(parts) == 2 and self._messages[parts[0]].is_point_to_point:
            send, receive = sorted(parts, key=lambda part: self._messages[part].type == RECEIVE)
            self._describe(rows[send[1] : send[1] + 1], [send])
            rows[["kind", "name", "duration_ns"]][receive[1]] = Kind.DEPARTURE, self._name(RECEIVE), 0.0
            self._added_edges.append((send[1], receive[1]))
            return
        if len(parts) == 1:
            self._describe(rows[parts[0][1] : parts[0][1] + 1], parts)
            return
        own = rows[[row for _, row in parts]]
        # A broadcast's root may be done before the last rank begins. Such a rank waited for nobody.
        left_early = own["start_ns"] + own["duration_ns"] < own["start_ns"].max()
        for part in (part for part, is_early in zip(parts, left_early, strict=True) if is_early):
            self._describe(rows[part[1] : part[1] + 1], [part], is_sized=False)
        members = [row for (_, row), is_early in zip(parts, left_early, strict=True) if not is_early]
        own = own[~left_early]
        if len(members) == 1:
            self._describe(rows[members[0] : members[0] + 1], parts)
            return
        shared = np.zeros(1, dtype=OPERATION)
        shared[0] = own[np.nan_to_num(own["start_ns"]).argmax()]
        ends_ns = own["start_ns"] + own["duration_ns"]
        has_stamps = not np.isnan(ends_ns).any()
        shared["duration_ns"] = ends_ns.min() - shared["start_ns"] if has_stamps else np.fmin.reduce(own["duration_ns"])
        shared[["gap_ns", "unexplained_ns"]] = 0.0, 0.0
        self._describe(shared, parts)
        own["name"], own["kind"], own["duration_ns"] = shared["name"], Kind.ARRIVAL, 0.0
        departures = own.copy()
        departures[["kind", "gap_ns", "unexplained_ns"]] = Kind.DEPARTURE, 0.0, 0.0
        departures["start_ns"], departures["duration_ns"] = ends_ns.min(), np.nan_to_num(ends_ns - ends_ns.min())
        rows[members] = departures
        row = self._meetings[-1][0] + 1 if self._meetings else len(rows)
        self._added += shared, own
        for arrival, departure in enumerate(members, row + 1):
            self._added_edges += (arrival, row), (row, departure)
            self._meetings.append((arrival, row, departure))

    def _describe(self, row: NDArray[Any], parts: list[Part], is_sized: bool = True) -> None:
        """Name a communication's one-row table, and size it from the rank that tells the most."""
        rank, message = max(((rank, self._messages[rank, at]) for rank, at in parts), key=_told)
        if message.type:
            row["name"] = self._name(SEND if message.is_point_to_point and len(parts) > 1 else message.type)
        if not (is_sized and message.type) or message.nbytes is None:
            return
        ranks = message.ranks
        if message.is_point_to_point:
            # A receive whose sender was not traced is mostly a wait for that sender's work.
            if message.peer in (None, rank) or (message.type == RECEIVE and len(parts) == 1):
                return
            ranks = (rank, message.peer or 0) if message.type == SEND else (message.peer or 0, rank)
        elif sorted(ranks) == list(range(self._world_size)):
            ranks = ()
        count = len(ranks) or self._world_size
        row["nbytes"] = min(message.nbytes * (count if message.is_share and count else 1), 2**62)
        kind = SEND if message.is_point_to_point else message.type
        sizes = self._sizes(parts, ranks or tuple(range(count))) if message.sizes else ()
        communication = Communication(kind, ranks, message.is_data_parallel, message.is_share and not count, sizes)
        row["detail"] = self._communications.setdefault(communication, len(self._communications))

    def _sizes(self, parts: list[Part], ranks: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
        """Return an all-to-all's sizes, if they are uneven. An untraced rank sends like the first traced one."""
        known = {rank: own for rank, row in parts if len(own := self._messages[rank, row].sizes) == len(ranks)}
        if len({size for own in known.values() for size in own}) <= 1:
            return ()
        first = next(iter(known.values()))
        return (first,) if len(set(known.values())) == 1 else tuple(known.get(rank, first) for rank in ranks)

    def _name(self, name: str) -> int:
        return self._names.setdefault(name, len(self._names))


def _with_members(message: Message, rank: int, graph: RankGraph) -> Message:
    """Take a group of which only the size is known to be a block of consecutive ranks."""
    if message.ranks or message.is_point_to_point or not (size := message.group_size):
        return message
    first = rank - rank % size
    if graph.world_size:
        first = max(min(first, graph.world_size - size), 0)
    return replace(message, ranks=_block(first, size))


@lru_cache(64)  # thousands of collectives share one tuple
def _block(first: int, size: int) -> tuple[int, ...]:
    return tuple(range(first, min(first + size, MAX_GPUS)))


def _told(part: tuple[int, Message]) -> tuple[int, bool]:
    message = part[1]
    return -1 if message.nbytes is None else message.nbytes, bool(message.type)
