"""Traffic generators: workload entries that each expand into many transactions in a pattern."""

import math
import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, count, repeat
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.text_columns import Words
from aisim_gui.spec.core.units import LARGEST, Bytes, Count, Nanoseconds, Quantity, Whole
from aisim_gui.spec.topology.link_patterns import Names
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.requests import REQUEST_TYPES, OnNetwork, Request

Pattern = Literal["burst", "uniform", "hot_spot", "transpose", "neighbour", "all_to_all", "size_sweep"]

# The keys that apply to only one pattern.
PATTERN_KEYS: dict[Pattern, tuple[str, ...]] = {
    "burst": (),
    "uniform": (),
    "hot_spot": ("hot", "hot_share"),
    "transpose": (),
    "neighbour": ("shift",),
    "all_to_all": (),
    "size_sweep": ("max_bytes", "factor"),
}
_PASSED_ON = ("type", "delay_ns", "priority", "network", "packet_bytes", "posted")


def _normalise_pattern(pattern: object) -> object:
    if not isinstance(pattern, str):
        return pattern
    name = pattern.lower().replace("-", "_").replace(" ", "_")
    return {"neighbor": "neighbour", "hotspot": "hot_spot", "alltoall": "all_to_all"}.get(name, name)


def _parse_share(value: object) -> float:
    if isinstance(value, str) and value.endswith("%"):
        return Quantity(largest=100)(value[:-1]) / 100
    return Quantity(largest=1)(value)


class Generator(OnNetwork):
    generate: Annotated[Pattern, BeforeValidator(_normalise_pattern)]
    type: Literal["dma", "dma_read", "memory_write", "memory_read"] = "dma"
    src: Names | None = None
    dst: Names | None = None
    nbytes: Bytes
    count: Count = 1
    gap_ns: Nanoseconds = 0.0
    arrivals: Literal["even", "poisson"] = "even"
    seed: Whole = 0
    hot: Names | None = None
    hot_share: Annotated[float, BeforeValidator(_parse_share)] = 0.5
    shift: Annotated[int, BeforeValidator(Quantity(whole=True, signed=True))] = 1
    max_bytes: Bytes | None = None
    factor: Count = 2
    posted: bool = False


@dataclass(frozen=True)
class GeneratedTransfers:
    """A generator's transactions, as columns. An end at the host has an empty name.

    Transactions to or from one of the interleaved `memories` take consecutive offsets, so small ones visit every node.
    """

    generator: Generator
    ids: list[str]
    src: Words
    dst: Words
    nbytes: Ints
    at_ns: Floats
    memories: frozenset[str]

    def after(self, first_row: int) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield (row, the ids that it waits for) for each row that waits. Rows count from `first_row`."""
        if self.generator.generate == "size_sweep":
            if self.generator.after:
                yield first_row, self.generator.after
            yield from zip(count(first_row + 1), zip(self.ids[:-1]))  # in series, so that each size is timed alone
        elif self.generator.after:
            yield from zip(count(first_row), repeat(self.generator.after, len(self.ids)))

    def keys(self, index: int) -> dict[str, Any]:
        """Return one transaction's keys as a workload would write them, except for `after`."""
        passed_on = {key: getattr(self.generator, key) for key in _PASSED_ON}
        if not self.memories.isdisjoint((self.src[index], self.dst[index])):
            passed_on["offset_bytes"] = index * int(self.nbytes[index]) % LARGEST
        named = {"id": self.ids[index], "src": self.src[index], "dst": self.dst[index]} | passed_on
        numbers = {"nbytes": int(self.nbytes[index]), "at_ns": float(self.at_ns[index])}
        if self.generator.issue_ns is not None:
            numbers["issue_ns"] = self.generator.issue_ns
        return {key: value for key, value in named.items() if value} | numbers

    def request(self, index: int) -> Request:
        return REQUEST_TYPES[self.generator.type].model_validate(self.keys(index))


class Traffic:
    """A generator bound to the nodes of a topology. `size` counts its transactions before any is generated."""

    def __init__(
        self, generator: Generator, written: Record, nodes: Collection[str], memories: Collection[str] = ()
    ) -> None:
        self._generator, self._written, self._nodes, self._memories = generator, written, nodes, frozenset(memories)
        for pattern, keys in PATTERN_KEYS.items():
            for key in keys:
                if key in generator.model_fields_set and pattern != generator.generate:
                    raise written.error(key, f"belongs to {pattern}, not to {generator.generate}; remove it")
        for key in ("measured_start_ns", "measured_end_ns"):
            if getattr(generator, key) is not None:
                raise written.error(key, "belongs to one transaction, not to a generator; remove it")
        if generator.posted and generator.type != "dma":
            raise written.error("posted", f"belongs to dma, not to {generator.type}; remove it")
        for key in ("network", "packet_bytes", "issue_ns"):
            if getattr(generator, key) is not None and generator.type not in ("dma", "dma_read"):
                raise written.error(key, f"belongs to dma and dma_read, not to {generator.type}; remove it")
        self._codes: dict[str, int] = {}  # node id -> its code, in order of first use
        self._sources = self._ends("src", from_host=generator.type == "memory_write")
        self._targets = self._ends("dst", from_host=generator.type == "memory_read")
        # A hot node is always a server: the source of a read, or the target of a write.
        self._reads = generator.type in ("dma_read", "memory_read")
        self._requesters, self._servers = (
            (self._targets, self._sources) if self._reads else (self._sources, self._targets)
        )
        self._hot = self._hot_nodes() if generator.generate == "hot_spot" else []
        self._names = list(self._codes)
        self._sizes = self._swept_sizes() if generator.generate == "size_sweep" else [generator.nbytes]
        self.size = generator.count * len(self._sizes) * self._pairs_in_a_round()

    def series(self, name: str, most: int | None = None) -> GeneratedTransfers:
        """Generate the transactions, or only the first `most`. Their ids are `name.0`, `name.1` and so on."""
        generator, size = self._generator, min(self.size, most or self.size)
        pair, step = np.divmod(np.arange(size), len(self._sizes))
        src, dst = self._pairs(int(pair[-1]) + 1)
        return GeneratedTransfers(
            generator,
            [f"{name}.{index}" for index in range(size)],
            Words(self._names, src[pair].astype(np.int32)),
            Words(self._names, dst[pair].astype(np.int32)),
            np.array(self._sizes)[step],
            generator.at_ns + self._offsets_ns(size),
            self._memories,
        )

    def _offsets_ns(self, size: int) -> Floats:
        gap_ns = self._generator.gap_ns
        if not gap_ns or (self._generator.arrivals == "even" and gap_ns.is_integer()):
            return np.arange(size, dtype=np.float64) * gap_ns
        # Arrivals have their own random stream, so that changing them does not change the pairs. Only random() is
        # guaranteed to give the same numbers in every Python version.
        draw = random.Random(self._generator.seed + 1).random
        poisson = self._generator.arrivals == "poisson"
        gaps = accumulate((-math.log(1 - draw()) if poisson else 1 for _ in range(size - 1)), initial=0.0)
        return np.fromiter((round(each * gap_ns, 6) for each in gaps), np.float64, size)

    def _ends(self, key: str, from_host: bool) -> list[int]:
        patterns = getattr(self._generator, key)
        if from_host:
            if patterns:
                raise self._written.error(key, f"a {self._generator.type} has the host at this end; remove {key}")
            return [self._codes.setdefault("", len(self._codes))]
        if not patterns:
            raise self._written.error(key, "is required: a node id, or a glob such as '*.pe_dma'")
        ends: dict[str, None] = {}
        for pattern in patterns:
            if not (matches := [pattern] if pattern in self._memories else matching(pattern, self._nodes)):
                raise self._written.error(key, f"no node matches {quoted(pattern)}" + suggestion(pattern, self._nodes))
            ends |= dict.fromkeys(matches)
        return [self._codes.setdefault(end, len(self._codes)) for end in ends]

    def _hot_nodes(self) -> list[int]:
        if not self._generator.hot:
            return [server for server in self._servers if [server] != self._requesters][:1]
        hot = self._ends("hot", from_host=False)
        if len(hot) == 1 and hot == self._requesters:
            raise self._written.error("hot", "is also the only node that could send to it; choose another hot node")
        return hot

    def _swept_sizes(self) -> list[int]:
        smallest, largest, factor = self._generator.nbytes, self._generator.max_bytes, self._generator.factor
        if largest is None or not 0 < smallest <= largest:
            raise self._written.error("max_bytes", "a size sweep runs from nbytes (at least 1) up to max_bytes")
        if factor < 2:
            raise self._written.error("factor", "must be at least 2")
        return [size for power in range(64) if (size := smallest * factor**power) <= largest]

    def _pairs_in_a_round(self) -> int:
        sources, targets, pattern = self._sources, self._targets, self._generator.generate
        shared = len(set(sources) & set(targets))
        if len(sources) == len(targets) == shared == 1:
            raise self._written.error("dst", "src and dst match only the same node; choose different nodes")
        if pattern in ("uniform", "hot_spot"):
            return 1
        if pattern not in ("transpose", "neighbour"):
            return len(sources) * len(targets) - shared
        if len(sources) != len(targets):
            sizes = f"src matches {len(sources)} nodes and dst {len(targets)}"
            cause = f"{pattern} needs equally many sources and destinations, but {sizes}"
            raise self._written.error("dst", cause)
        if pattern == "transpose" and math.isqrt(len(sources)) ** 2 != len(sources):
            raise self._written.error("src", f"transpose needs a square grid, but this matches {len(sources)} nodes")
        if not (pairs := len(self._round(len(sources))[0])):
            raise self._written.error("dst", f"this {pattern} pairs every node with itself, so it makes no traffic")
        return pairs

    def _pairs(self, wanted: int) -> tuple[Ints, Ints]:
        if self._generator.generate in ("uniform", "hot_spot"):
            requesters, servers = (
                np.fromiter(chain.from_iterable(self._random_pairs(wanted)), np.int64).reshape(-1, 2).T
            )
            return (servers, requesters) if self._reads else (requesters, servers)
        src, dst = self._round(wanted)
        return np.resize(src, wanted), np.resize(dst, wanted)

    def _round(self, wanted: int) -> tuple[Ints, Ints]:
        """Return the pairs of one round of the pattern. A long round may be cut short after `wanted` pairs."""
        sources, targets, pattern = np.array(self._sources), np.array(self._targets), self._generator.generate
        index = np.arange(len(sources))
        if pattern == "transpose":
            side = math.isqrt(len(sources))
            target = index % side * side + index // side
        elif pattern == "neighbour":
            target = index + self._generator.shift % len(targets)
        else:
            # Generate one spare pair per source, because a node's pair with itself is dropped.
            shift, index = np.divmod(np.arange(min(len(sources) * len(targets), wanted + len(sources))), len(sources))
            # All-to-all staggers the targets, as real exchanges do, so that the sources start at different targets.
            target = shift + index * (pattern == "all_to_all")
        src, dst = sources[index], targets[target % len(targets)]
        return src[src != dst], dst[src != dst]

    def _random_pairs(self, wanted: int) -> Iterator[tuple[int, int]]:
        draw, requesters = random.Random(self._generator.seed).random, self._requesters
        for _ in range(wanted):
            servers = self._hot if self._hot and draw() < self._generator.hot_share else self._servers
            requester = server = 0
            while requester == server:
                requester, server = requesters[int(draw() * len(requesters))], servers[int(draw() * len(servers))]
            yield requester, server
