"""The streams that carry an operand between its memories and the PEs, from one cache to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aisim_gui.engine.controllers import controller_accounts
from aisim_gui.engine.planning.pes import Pes
from aisim_gui.fabric.routing.router import Route, Router
from aisim_gui.spec.core.columns import Flags, Floats, Ints

MAX_STREAMS = 20_000
FLOW = "kernel"  # what multipath routing hashes, with the two ends


class TooManyStreamsError(ValueError):
    """The supplies of a kernel need more than `MAX_STREAMS` streams."""


@dataclass
class Fill:
    """One cache's copy of one memory's `share` of an operand. It fetches from fill `parent`, or from the memory at -1.

    `readers` are the PEs whose reads of that share pass through the cache.
    """

    cache: int
    parent: int
    share: float
    hop: int
    readers: set[int] = field(default_factory=set)


class Streams:
    """The pairs of nodes that a kernel streams between. A hop's reads go from `outer` to `inner`, and its writes back.

    Stream 2h is the reads of hop h, and stream 2h + 1 its writes.
    """

    def __init__(self, router: Router) -> None:
        self._router = router
        self.hops: dict[tuple[int, int], int] = {}  # (outer, inner) -> its number

    def hop(self, outer: int, inner: int) -> int:
        return self.hops.setdefault((outer, inner), len(self.hops))

    @cached_property
    def ends(self) -> Ints:
        """The outer and inner node of each hop, as two rows."""
        return np.array(list(self.hops), dtype=np.int64).T

    @cached_property
    def routes(self) -> list[list[Route]]:
        pairs = (pair for outer, inner in self.hops for pair in ((outer, inner), (inner, outer)))
        return [self._router.routes(src, dst, FLOW) for src, dst in pairs]

    @cached_property
    def _uses(self) -> tuple[Ints, Ints, Floats]:
        """A row for each use of a bandwidth: the stream, the place, and the time that one byte takes there."""
        fabric, streams, places, shares = self._router.fabric, list[int](), list[int](), list[float]()
        for stream, routes in enumerate(self.routes):
            for route in routes:
                own = set(route.places) - {self.free_place(stream)}
                streams += [stream] * len(own)
                places += own
                shares += [1 / len(routes)] * len(own)
        bw_gbs, place = np.array(fabric.bw_gbs), np.array(places, dtype=np.int64)
        bw_gbs[list(fabric.copy_surcharges)] /= 1 + np.array(list(fabric.copy_surcharges.values()))
        limited = np.isfinite(bw_gbs[place])
        account = controller_accounts(fabric)[0]
        return np.array(streams)[limited], account[place[limited]], (np.array(shares) / bw_gbs[place])[limited]

    def free_place(self, stream: int) -> int | None:
        """Return the cache at a stream's inner end. Its next stream pays for its bandwidth, as one transfer would."""
        inner = int(self.ends[1, stream // 2])
        return inner if self._router.fabric.nodes[inner].spec.kind == "sram" else None

    def busy_ns(self, stream_bytes: Floats) -> Floats:
        """Return how long each place needs to carry these bytes."""
        stream, place, byte_ns = self._uses
        return np.bincount(place, stream_bytes[stream] * byte_ns, len(self._router.fabric.bw_gbs)).astype(np.float64)

    @cached_property
    def round_trips_ns(self) -> Floats:
        """The time that each hop adds to a read's round trip. A cache is passed on the way out and on the way back."""
        heads_ns = np.array([routes[0].formula_ns(0) for routes in self.routes]).reshape(-1, 2).sum(axis=1)
        outer_ns, inner_ns = np.array(self._router.fabric.head_ns)[self.ends]
        is_cache = [self.free_place(2 * hop) is not None for hop in range(len(self.hops))]
        return np.asarray(heads_ns - outer_ns - inner_ns * is_cache)


class Supply:
    """How one operand reaches the PEs. Each PE's bytes are spread equally over its `homes`.

    A cache is an SRAM that lies on the route from a memory to a PE, or else the nearest SRAM that belongs to no PE.
    A feed is the last hop to a PE, with the share of that PE's bytes that it carries, and the fill that it reads.
    `fills` lists each parent before its children.
    """

    def __init__(
        self,
        router: Router,
        pes: Pes,
        names: Sequence[str],
        homes: Sequence[tuple[int, ...]],
        uses_caches: bool,
        streams: Streams,
    ) -> None:
        self._router, self._streams, self.homes = router, streams, homes
        fabric, own = router.fabric, {parts.get("sram") for parts in pes.parts.values()}
        srams = [node for node in fabric.nodes_of_kind.get("sram", ()) if node not in own and uses_caches]
        self._on_routes = {node for node in srams if fabric.nodes[node].spec.forwards}
        self._beside = [node for node in srams if node not in self._on_routes | fabric.failed_nodes]
        self.fills: list[Fill] = []
        self._fill_of: dict[tuple[int, object], int] = {}
        self._to_caches: dict[tuple[int, int], list[int]] = {}
        feeds: list[tuple[int, int, int, float]] = []
        for pe, (name, memories) in enumerate(zip(names, homes, strict=True)):
            dma = pes.dma_of(name)
            slices = self._slices_near(name, dma) if fabric.nodes[memories[0]].spec.kind != "sram" else []
            lanes = [(memory, side) for memory in memories for side in slices or [memory]]
            feeds += ((pe, *self._feed(pe, dma, lane, 1 / len(lanes)), 1 / len(lanes)) for lane in lanes)
            if len(streams.hops) > MAX_STREAMS:
                raise TooManyStreamsError
        columns = np.array(feeds).T
        self.feed_pe, self.feed_hop, self.feed_fill = columns[:3].astype(np.int64)
        self.feed_share: Floats = columns[3]
        audiences = {frozenset(fill.readers): None for fill in self.fills}
        self.audiences: list[Flags] = [np.isin(np.arange(len(names)), list(each)) for each in audiences]
        numbers = {each: number for number, each in enumerate(audiences)}
        self.audience_of = [numbers[frozenset(fill.readers)] for fill in self.fills]

    def longest_trip(self, is_busy: Flags) -> tuple[float, int, list[int]]:
        """Return the longest round trip of a miss among these PEs: its time, its PE, and its stops from the memory."""
        hop_ns, (outer, inner), beyond_ns = (
            self._streams.round_trips_ns,
            self._streams.ends,
            [0.0] * (len(self.fills) + 1),
        )
        for row, fill in enumerate(self.fills):
            beyond_ns[row] = hop_ns[fill.hop] + beyond_ns[fill.parent]
        trips_ns = np.where(is_busy[self.feed_pe], hop_ns[self.feed_hop] + np.array(beyond_ns)[self.feed_fill], -1)
        feed = int(trips_ns.argmax())
        hop, row = self.feed_hop[feed], self.feed_fill[feed]
        stops = [int(outer[hop]), int(inner[hop])]
        while row >= 0:
            stops.insert(0, int(outer[self.fills[row].hop]))
            row = self.fills[row].parent
        return float(trips_ns[feed]), int(self.feed_pe[feed]), stops

    def _slices_near(self, pe: str, dma: int) -> list[int]:
        """Return the SRAMs beside the routes that share the longest dotted prefix with a PE, and that it can reach."""
        names, group = self._router.fabric.names, pe
        while self._beside and group:
            group = group.rpartition(".")[0]
            inside = [node for node in self._beside if names[node].startswith(f"{group}." if group else "")]
            if inside := [node for node in inside if self._router.route_or_none(node, dma)]:
                return inside
        return []

    def _feed(self, pe: int, dma: int, lane: tuple[int, int], share: float) -> tuple[int, int]:
        """Follow one memory's share to a PE, by way of the lane's side cache if any. Return the feed's hop and fill."""
        (memory, side), fill = lane, -1
        caches = [*self._caches_between(memory, side), side] if side != memory else []
        for cache in (*caches, *self._caches_between(side, dma)):
            if (cache, lane) not in self._fill_of:
                self._fill_of[cache, lane] = len(self.fills)
                outer = self.fills[fill].cache if fill >= 0 else memory
                self.fills.append(Fill(cache, fill, share, self._streams.hop(outer, cache)))
            fill = self._fill_of[cache, lane]
        above = fill
        while above >= 0:
            self.fills[above].readers.add(pe)
            above = self.fills[above].parent
        return self._streams.hop(self.fills[fill].cache if fill >= 0 else memory, dma), fill

    def _caches_between(self, src: int, dst: int) -> list[int]:
        if not self._on_routes:
            return []
        if (src, dst) not in self._to_caches:
            nodes = self._router.route(src, dst).nodes[1:-1]
            self._to_caches[src, dst] = [node for node in nodes if node in self._on_routes]
        return self._to_caches[src, dst]
