"""The bytes on every stream for one way of tiling an operator, and how long they would take."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.tiling.reuse import Waves, kept_shares
from aisim_gui.engine.planning.tiling.supply import Streams, Supply
from aisim_gui.engine.planning.tiling.tiles import Tiles
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints

_TIE = 1e-6


@dataclass(frozen=True)
class Machine:
    """The part of a chip that a mapping uses. The arrays have a value for each PE, and `srams` has -1 for none.

    `supplies` is keyed by the mapping's keys for memories.
    """

    fabric: Fabric
    pes: list[str]
    dmas: Ints
    units: Ints
    srams: Ints
    streams: Streams
    supplies: Mapping[str, Supply]

    @cached_property
    def window_bytes(self) -> Floats:
        return np.array([self.fabric.nodes[dma].spec.outstanding_bytes or math.inf for dma in self.dmas.tolist()])

    @cached_property
    def sram_gbs(self) -> Floats:
        return np.array([self.fabric.bw_gbs[sram] if sram >= 0 else math.inf for sram in self.srams.tolist()])

    @cached_property
    def tile_overhead_ns(self) -> Floats:
        return np.array(self.fabric.head_ns)[self.units]

    @cached_property
    def pe_of_hop(self) -> Ints:
        """The PE that each hop feeds, or -1 for a hop between memories."""
        pe_of_node = np.full(len(self.fabric.nodes), -1)
        pe_of_node[self.dmas] = np.arange(len(self.dmas))
        return np.asarray(pe_of_node[self.streams.ends[1]])

    def fed(self, key: str, bytes_by_pe: Floats, writes: bool) -> Floats:
        """Return the bytes on each stream if the PEs read or write these bytes at their nearest level alone."""
        supply = self.supplies[key]
        feed_bytes = bytes_by_pe[supply.feed_pe] * supply.feed_share
        return np.bincount(2 * supply.feed_hop + writes, feed_bytes, 2 * len(self.streams.hops)).astype(np.float64)

    def written_through(self, bytes_by_pe: Floats) -> Floats:
        """Return the bytes on each stream if the PEs write these bytes of the result all the way to its memory."""
        supply, stream_bytes = self.supplies["output_memory"], self.fed("output_memory", bytes_by_pe, writes=True)
        totals = [bytes_by_pe[readers].sum() for readers in supply.audiences]
        for fill, audience in zip(supply.fills, supply.audience_of, strict=True):
            stream_bytes[2 * fill.hop + 1] += fill.share * totals[audience]
        return stream_bytes

    def busy_ns(self, stream_bytes: Floats, round_trips_ns: Floats) -> tuple[Floats, Floats]:
        """Return how long each place needs for these bytes, and how long each PE's `outstanding_bytes` does."""
        pe = np.repeat(self.pe_of_hop, 2)
        in_flight = np.bincount(pe + 1, stream_bytes * round_trips_ns, len(self.pes) + 1)[1:]
        return self.streams.busy_ns(stream_bytes), in_flight / self.window_bytes


@dataclass(frozen=True)
class Phase:
    """Streams that run together, and last as long as their busiest resource needs. That is `limited_by`."""

    role: str
    stream_bytes: Floats
    duration_ns: float
    limited_by: tuple[int, ...]


class Traffic:
    """One tiling on one machine. `flop_ns` is each PE's time for one FLOP.

    All waves are alike, so they run as one phase, in which loads, stores and compute overlap. Each PE's last results
    are stored after it. If a cache holds those, the kernel does not wait for their write-back. The main phase carries
    it instead, as it would carry that of the kernel before.
    """

    def __init__(self, machine: Machine, tiles: Tiles, flop_ns: Floats) -> None:
        self.machine, self.tiles, self.waves = machine, tiles, Waves(tiles, len(machine.pes))
        counts = self.waves.tiles_by_pe.astype(np.float64)
        self.flops_by_pe: Floats = counts * tiles.tile_flops
        self.flops_by_pe[0] = max(self.flops_by_pe[0], tiles.longest_flops)
        self.compute_ns: Floats = self.flops_by_pe * flop_ns + counts * machine.tile_overhead_ns * bool(
            tiles.tile_flops
        )
        self.sram_bytes: Floats = counts * tiles.read_bytes
        self.round_trips_ns: Floats = np.repeat(machine.streams.round_trips_ns, 2)
        loads = self._loads()
        results = counts * tiles.output_bytes / tiles.count
        last = results if tiles.partial_bytes else results / np.maximum(counts, 1)
        last_bytes = machine.written_through(last)
        deferred_bytes = (last_bytes - machine.fed("output_memory", last, writes=True)) * self._cached_share(last.sum())
        stores = machine.written_through(results - last) + deferred_bytes
        self.phases = [self._phase("", loads + stores, overlaps_compute=True)]
        if tiles.partial_bytes:
            for role, writes in (("store partial sums", True), ("load partial sums", False)):
                self.phases.append(
                    self._phase(role, machine.fed("output_memory", counts * tiles.partial_bytes, writes))
                )
        if tiles.output_bytes:
            self.phases.append(self._phase("store last results", last_bytes - deferred_bytes))

    @property
    def duration_ns(self) -> float:
        """The time of all the phases. Each after the first waits for a head to cross one hop."""
        head_ns = float(self.machine.streams.round_trips_ns[self.machine.pe_of_hop >= 0].max()) / 2
        return sum(phase.duration_ns for phase in self.phases) + head_ns * (len(self.phases) - 1)

    def _phase(self, role: str, stream_bytes: Floats, overlaps_compute: bool = False) -> Phase:
        machine, stream_bytes = self.machine, np.ceil(stream_bytes * (1 - 1e-12) - 1e-6)
        busy_ns, window_ns = machine.busy_ns(stream_bytes, self.round_trips_ns)
        np.maximum.at(busy_ns, machine.dmas, window_ns)
        if overlaps_compute:
            np.add.at(busy_ns, machine.srams.clip(0), np.ceil(self.sram_bytes) / machine.sram_gbs)
            np.maximum.at(busy_ns, machine.units, self.compute_ns)
        return Phase(role, stream_bytes, float(busy_ns.max()), busiest(busy_ns))

    def _loads(self) -> Floats:
        """Return the bytes on each stream that the loads need, and add each PE's misses to its round trips."""
        machine, operands = self.machine, self.tiles.operands
        supplies = [machine.supplies[operand.memory_key] for operand in operands]
        demands = [[self.waves.demand(number, each) for each in own.audiences] for number, own in enumerate(supplies)]
        shares = Counter[tuple[int, int, int]]()  # by cache, operand and audience
        for number, supply in enumerate(supplies):
            for fill, audience in zip(supply.fills, supply.audience_of, strict=True):
                shares[fill.cache, number, audience] += fill.share  # type: ignore[assignment]
        working_sets: dict[int, Floats] = defaultdict(lambda: np.zeros(self.waves.sampled))
        for (cache, number, audience), share in shares.items():
            working_sets[cache] += share * demands[number][audience].working_set_bytes()
        kept = {
            cache: kept_shares(self._capacity_bytes(cache), own, self.tiles.slabs)
            for cache, own in working_sets.items()
        }
        fetched = {key: demands[key[1]][key[2]].fetched_bytes(*kept[key[0]]) for key in shares}
        stream_bytes, missing_byte_ns = np.zeros((2, 2 * len(machine.streams.hops)))
        for number, (operand, supply) in enumerate(zip(operands, supplies, strict=True)):
            feed_bytes = self.waves.tiles_by_pe[supply.feed_pe] * operand.tile_bytes * supply.feed_share
            asked = np.bincount(supply.feed_fill + 1, feed_bytes, len(supply.fills) + 1)[1:].tolist()
            missed = [0.0] * len(asked)
            for row, fill in reversed(list(enumerate(supply.fills))):
                missed[row] = min(asked[row], fill.share * fetched[fill.cache, number, supply.audience_of[row]])
                stream_bytes[2 * fill.hop] += missed[row]
                if fill.parent >= 0:
                    asked[fill.parent] += missed[row]
            beyond_ns = [0.0] * (len(asked) + 1)  # the last entry is for a memory
            for row, fill in enumerate(supply.fills):
                further_ns = machine.streams.round_trips_ns[fill.hop] + beyond_ns[fill.parent]
                beyond_ns[row] = further_ns * missed[row] / (asked[row] or 1)
            np.add.at(stream_bytes, 2 * supply.feed_hop, feed_bytes)
            np.add.at(missing_byte_ns, 2 * supply.feed_hop, feed_bytes * np.array(beyond_ns)[supply.feed_fill])
        self.round_trips_ns += missing_byte_ns / np.maximum(stream_bytes, 1e-9)
        return stream_bytes

    def _cached_share(self, nbytes: float) -> float:
        """Return the share of some results that fits in the caches nearest the PEs."""
        supply = self.machine.supplies["output_memory"]
        caches = {supply.fills[fill].cache for fill in np.unique(supply.feed_fill).tolist() if fill >= 0}
        return min(sum(map(self._capacity_bytes, caches)) / (nbytes or 1), 1.0)

    def _capacity_bytes(self, cache: int) -> float:
        capacity_bytes = self.machine.fabric.nodes[cache].spec.capacity_bytes
        return math.inf if capacity_bytes is None else capacity_bytes


def busiest(busy_ns: Floats) -> tuple[int, ...]:
    """Return the places that tie for the longest time, if any takes time."""
    return tuple(np.flatnonzero((busy_ns >= busy_ns.max() * (1 - _TIE)) & (busy_ns > 0)).tolist())
