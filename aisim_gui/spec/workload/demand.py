"""Expanding a workload on a topology into its transactions, stored as columns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from aisim_gui.spec.core.columns import Floats, Ints, runs
from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import Words
from aisim_gui.spec.workload.dependencies import dependencies
from aisim_gui.spec.workload.entries import Entries, Entry
from aisim_gui.spec.workload.entry_reader import MAX_TRANSACTIONS
from aisim_gui.spec.workload.transfer_table import TIMES_NS, TransferTable
from aisim_gui.spec.workload.workload import Transaction, Workload

if TYPE_CHECKING:
    from aisim_gui.spec.workload.generators import GeneratedTransfers, Traffic
    from aisim_gui.spec.workload.replay import Expansion, Replay, Replayed
    from aisim_gui.spec.workload.requests import OnNetwork, Request

_PLAIN_TYPES = ("dma", "dma_read")
_DEFAULTS = TIMES_NS | {"nbytes": 0, "priority": 0, "network": 0, "issue_ns": np.nan}


@dataclass(frozen=True)
class Demand:
    """A workload's transactions as columns, in workload order. `entry` is the index of the entry behind each row.

    A plain row is a `dma` or `dma_read` between two nodes, which is not posted and has no packet size. The columns
    describe a plain row completely, and its `src` and `dst` are indices into the topology's nodes. In any other row,
    `src` and `dst` are -1, and `request` returns the details.
    """

    id: Sequence[str]
    type: list[str]
    entry: Ints
    at_ns: Floats
    delay_ns: Floats
    measured_start_ns: Floats  # NaN where none is given
    measured_end_ns: Floats
    replayed: "Replayed | None" = field(default=None, kw_only=True)  # the rows that come from a profiler trace
    src: NDArray[np.integer[Any]]
    dst: NDArray[np.integer[Any]]
    nbytes: Ints
    # Row -> the rows that it waits for. Rows with the same dependencies share one tuple.
    after: dict[int, tuple[int, ...]]
    # Returns a row's full request, and the record where it was written.
    request: Callable[[int], tuple["Request", Record]]
    priority: Ints | int = 0
    network: Ints | int = 0  # an index into `networks`
    networks: tuple[str, ...] = ("",)
    issue_ns: Floats | float = np.nan  # NaN where the node's own time applies

    def __len__(self) -> int:
        return len(self.id)


def demand_of(
    workload: Workload,
    nodes: Collection[str],
    ordered: bool = True,
    memories: Collection[str] = (),
    node_named: Callable[[str], str | None] = str,
) -> Demand:
    """Expand a workload into transactions. Raises InputError.

    `nodes` are the topology's node ids, in order, and `memories` the names of its interleaved memories. If `ordered` is
    false, `after` is ignored. With the topology's `node_named`, a row that names a node by its group is plain too.
    """
    entries, traffic = workload.entries, _traffic_of(workload.entries, nodes, memories)
    sizes = np.ones(len(entries), dtype=np.int64)
    sizes[list(traffic)] = [each.size for each in traffic.values()]
    replay_at, expansion = _expansion_of(workload)
    if expansion:
        sizes[replay_at] = len(expansion.ids)
    entry_of = np.repeat(np.arange(len(entries)), sizes)
    columns = _DemandBuilder(entry_of, {name: index for index, name in enumerate(nodes)}, node_named)
    after: dict[int, tuple[str, ...]] = {}
    made: dict[int, tuple[int, GeneratedTransfers]] = {}
    groups: dict[str, range] = {}
    spans: list[tuple[int, range]] = []
    for position, part in entries.placed_parts():
        row = len(columns.id)
        if isinstance(part, range):
            columns.add_names(entries, part)
            spans.append((row, part))
            after |= entries.after_in(part, row)
        elif position in traffic:
            series = traffic[position].series(part.id)
            made[position], groups[part.id] = (row, series), range(row, row + len(series.ids))
            columns.add_series(series)
            after.update(series.after(row))
        elif expansion and position == replay_at:
            groups[part.id] = range(row, row + len(expansion.ids))
            columns.add_expansion(expansion)
            after |= dict.fromkeys(_first_rows(expansion, row) if part.spec.after else (), part.spec.after)
        else:
            columns.add_request(part.id, _request_of(part))
            if part.spec.after:
                after[row] = part.spec.after
    columns.fill_from_table(entries, spans)

    def request(row: int) -> tuple["Request", Record]:
        entry = entries[position := int(entry_of[row])]
        if position in made:
            first, series = made[position]
            return series.request(row - first), entry.written
        if expansion and position == replay_at:
            return expansion.request(row - groups[entry.id].start), entry.written
        return _request_of(entry), entry.written

    def written_at(row: int) -> Record:
        return entries.written_at(int(entry_of[row]))

    # The reader has already checked the ids, except for the ids that generators add.
    needed = ordered and (after or traffic)
    demand = columns.demand(dependencies(columns.id, after, written_at, groups) if needed else {}, request)
    return _with_replay(demand, expansion, groups[entries.id_at(replay_at)].start) if expansion else demand


def demand_from(transactions: Sequence[Transaction], place_of: dict[str, int]) -> Demand:
    columns = _DemandBuilder(np.array([transaction.entry for transaction in transactions], dtype=np.int64), place_of)
    for transaction in transactions:
        columns.add_request(transaction.id, transaction.request)
    return columns.demand(
        {row: transaction.after for row, transaction in enumerate(transactions) if transaction.after},
        lambda row: (transactions[row].request, transactions[row].written),
    )


def _expansion_of(workload: Workload) -> "tuple[int, Expansion | None]":
    """Expand the entry that replays a profiler trace, if there is one, and return its position too."""
    found = [(at, part) for at, part in workload.entries.placed_parts() if isinstance(part, Entry) and part.replays]
    if not found:
        return -1, None
    position, entry = found[-1]
    if workload.replayer is None or len(found) > 1:
        raise entry.written.error(
            "type", "only the entry that an opened profiler trace brings has this type; remove it"
        )
    return position, workload.replayer.expand(cast("Replay", entry.spec), entry.written)


def _first_rows(expansion: "Expansion", first: int) -> list[int]:
    followers = expansion.replayed.profile.edges[:, 1]
    rows: list[int] = (first + np.flatnonzero(np.bincount(followers, minlength=len(expansion.ids)) == 0)).tolist()
    return rows


def _with_replay(demand: Demand, expansion: "Expansion", first: int) -> Demand:
    """Add the trace's own dependencies, and start its clock when its entry may start."""
    edges, settings = expansion.replayed.profile.edges + first, expansion.replayed.settings
    edges = edges[np.argsort(edges[:, 1], kind="stable")]
    later, starts = np.unique(edges[:, 1], return_index=True)
    earlier = edges[:, 0].tolist()
    for row, (start, end) in zip(later.tolist(), pairwise([*starts.tolist(), len(earlier)]), strict=True):
        demand.after[row] = tuple(earlier[start:end])
    rows = _first_rows(expansion, first)
    at_ns, delay_ns = demand.at_ns.copy(), demand.delay_ns.copy()
    at_ns[rows] = settings.at_ns + delay_ns[rows]
    delay_ns[rows] += settings.delay_ns
    return replace(demand, at_ns=at_ns, delay_ns=delay_ns, replayed=replace(expansion.replayed, first=first))


def _request_of(entry: Entry) -> "Request":
    return cast("Request", entry.spec)


def _traffic_of(entries: Entries, nodes: Collection[str], memories: Collection[str]) -> "dict[int, Traffic]":
    """Bind each generator to the nodes, and check the total number of transactions before generating any."""
    problems, traffic, total = Problems(), {}, 0
    for position, part in entries.placed_parts():
        size = len(part) if isinstance(part, range) else 1
        if isinstance(part, Entry) and part.generates:
            from aisim_gui.spec.workload.generators import Generator, Traffic

            assert isinstance(part.spec, Generator)
            with problems.gathered():
                traffic[position] = Traffic(part.spec, part.written, nodes, memories)
                size = traffic[position].size
        if (total := total + size) > MAX_TRANSACTIONS:
            cause = f"this makes {total:,} transactions, past the limit of {MAX_TRANSACTIONS:,}"
            last = position + len(part) - 1 if isinstance(part, range) else position
            problems.add(entries.written_at(last).error("", cause), fatal=True)
    problems.raise_if_any()
    return traffic


class _DemandBuilder:
    """A builder for a Demand. Rows are appended in order."""

    def __init__(self, entry: Ints, node_index: dict[str, int], node_named: Callable[[str], str | None] = str) -> None:
        self.entry, self._node_index, self._node_named = entry, node_index, node_named
        self._networks = {"": 0}
        self._ids: list[str] = []
        self._type: list[str] = []
        self._table: TransferTable | None = None  # if it is the whole demand, its columns are shared and not copied
        self._src, self._dst = np.full((2, len(entry)), -1, dtype=np.int32)
        self._columns: dict[str, Any] = {}  # those of `_DEFAULTS` that have been written

    @property
    def id(self) -> Sequence[str]:
        return self._table.ids if self._table else self._ids

    def add_request(self, name: str, request: "Request") -> None:
        row = len(self._ids)
        self._ids.append(name)
        self._type.append(request.type)
        self._column("priority")[row] = request.priority
        for key in TIMES_NS:
            if (time_ns := getattr(request, key)) is not None:
                self._column(key)[row] = time_ns
        if ((request.type == "dma" and not request.posted) or request.type == "dma_read") and not request.packet_bytes:
            self._src[row], self._dst[row] = self._index_of(request.src or ""), self._index_of(request.dst or "")
            self._column("nbytes")[row] = request.nbytes
            self._set_options(row, request)

    def add_series(self, series: "GeneratedTransfers") -> None:
        rows, generator = slice(len(self._ids), len(self._ids) + len(series.ids)), series.generator
        self._ids += series.ids
        self._type += [generator.type] * len(series.ids)
        self._column("at_ns")[rows], self._column("delay_ns")[rows] = series.at_ns, generator.delay_ns
        self._column("priority")[rows] = generator.priority
        if generator.type in _PLAIN_TYPES and not (generator.posted or generator.packet_bytes):
            self._src[rows], self._dst[rows] = self._node_indices(series.src), self._node_indices(series.dst)
            self._column("nbytes")[rows] = series.nbytes
            self._set_options(rows, generator)

    def add_expansion(self, expansion: "Expansion") -> None:
        rows, profile = slice(len(self._ids), len(self._ids) + len(expansion.ids)), expansion.replayed.profile
        self._ids += expansion.ids
        self._type += expansion.types
        self._column("delay_ns")[rows] = expansion.delay_ns
        self._column("measured_start_ns")[rows] = profile.operations["start_ns"]
        self._column("measured_end_ns")[rows] = profile.end_ns
        self._src[rows], self._dst[rows], self._column("nbytes")[rows] = (
            expansion.src,
            expansion.dst,
            profile.operations["nbytes"],
        )

    def add_names(self, entries: Entries, rows: range) -> None:
        """Append the ids and types of rows of the transfer table. `fill_from_table` fills their other columns."""
        if len(rows) == len(self.entry) == len(entries.table.ids):
            self._table = entries.table
        else:
            self._ids += entries.table.ids.cells(rows)
        if isinstance(types := entries.table.written.get("type"), Words):
            self._type += Words([name or "dma" for name in types.words], types.codes).cells(rows)
        else:
            self._type += ["dma"] * len(rows)

    def fill_from_table(self, entries: Entries, spans: Sequence[tuple[int, range]]) -> None:
        """Copy the remaining columns from the transfer table. A span is (first row of the demand, table rows)."""
        if not spans:
            return
        table, sizes = entries.table, np.array([len(rows) for _, rows in spans])
        demand_rows: Ints | slice = slice(None)
        table_rows: Ints | slice = slice(None)
        if self._table:
            self._columns |= table.numbers
        else:
            demand_rows = runs(np.array([row for row, _ in spans]), sizes)
            table_rows = runs(np.array([rows.start for _, rows in spans]), sizes)
            for key, values in table.numbers.items():
                self._column(key)[demand_rows] = values[table_rows]
        # Only dma and dma_read have both ends, so the other types keep a -1.
        for key, ends in (("src", self._src), ("dst", self._dst)):
            if isinstance(names := table.written.get(key), Words):
                ends[demand_rows] = self._node_indices(names)[table_rows]
        if isinstance(names := table.written.get("network"), Words):
            numbers = np.array([self._network_number(name) for name in names.words])
            self._column("network")[demand_rows] = numbers[names.codes[table_rows]]
        if "packet_bytes" in table.written:
            is_sized = table.written["packet_bytes"].filled()[table_rows]
            self._src[demand_rows] = np.where(is_sized, -1, self._src[demand_rows])

    def demand(self, after: dict[int, tuple[int, ...]], request: Callable[[int], tuple["Request", Record]]) -> Demand:
        other = (self._src < 0) | (self._dst < 0)
        self._src[other], self._dst[other] = -1, -1
        # A column that was never written takes no memory.
        columns = {key: np.broadcast_to(default, len(other)) for key, default in _DEFAULTS.items()} | self._columns
        return Demand(
            self.id,
            self._type,
            self.entry,
            **{key: columns[key] for key in TIMES_NS},
            replayed=None,
            src=self._src,
            dst=self._dst,
            nbytes=np.where(other, 0, columns["nbytes"]) if other.any() else columns["nbytes"],
            after=after,
            request=request,
            priority=columns["priority"] if columns["priority"].any() else 0,
            network=columns["network"] if len(self._networks) > 1 else 0,
            networks=tuple(self._networks),
            issue_ns=self._columns.get("issue_ns", np.nan),
        )

    def _column(self, key: str) -> Any:
        if key not in self._columns:
            self._columns[key] = np.full(len(self.entry), _DEFAULTS[key])
        return self._columns[key]

    def _set_options(self, rows: int | slice, request: "OnNetwork") -> None:
        if request.network:
            self._column("network")[rows] = self._network_number(request.network)
        if request.issue_ns is not None:
            self._column("issue_ns")[rows] = request.issue_ns

    def _network_number(self, name: str) -> int:
        return self._networks.setdefault(name, len(self._networks))

    def _index_of(self, name: str) -> int:
        index = self._node_index.get(name)
        return self._node_index.get(self._node_named(name) or "", -1) if index is None else index

    def _node_indices(self, names: Words) -> Ints:
        return np.array(list(map(self._index_of, names.words)), dtype=np.int64)[names.codes]
