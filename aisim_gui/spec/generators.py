"""Traffic patterns: one workload entry that stands for many transactions."""

import math
import random
from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from aisim_gui.spec.documents import Record
from aisim_gui.spec.errors import quoted, suggestion
from aisim_gui.spec.link_patterns import Names
from aisim_gui.spec.requests import OnNetwork
from aisim_gui.spec.topology import matching
from aisim_gui.spec.units import Bytes, Count, Nanoseconds, Quantity, Whole

Pattern = Literal["burst", "uniform", "hot_spot", "transpose", "neighbour", "all_to_all", "size_sweep"]
_Pair = tuple[str | None, str | None]

# The keys that only some patterns take.
PATTERN_KEYS: dict[Pattern, tuple[str, ...]] = {
    "burst": (),
    "uniform": (),
    "hot_spot": ("hot", "hot_share"),
    "transpose": (),
    "neighbour": ("shift",),
    "all_to_all": (),
    "size_sweep": ("max_bytes", "factor"),
}


def _spelt_our_way(pattern: object) -> object:
    if not isinstance(pattern, str):
        return pattern
    name = pattern.lower().replace("-", "_").replace(" ", "_")
    return {"neighbor": "neighbour", "hotspot": "hot_spot", "alltoall": "all_to_all"}.get(name, name)


def _share(value: object) -> float:
    if isinstance(value, str) and value.endswith("%"):
        return Quantity(largest=100)(value[:-1]) / 100
    return Quantity(largest=1)(value)


class Generator(OnNetwork):
    generate: Annotated[Pattern, BeforeValidator(_spelt_our_way)]
    type: Literal["dma", "dma_read", "memory_write", "memory_read"] = "dma"
    src: Names | None = None
    dst: Names | None = None
    nbytes: Bytes
    count: Count = 1
    gap_ns: Nanoseconds = 0.0
    arrivals: Literal["even", "poisson"] = "even"
    seed: Whole = 0
    hot: Names | None = None
    hot_share: Annotated[float, BeforeValidator(_share)] = 0.5
    shift: Annotated[int, BeforeValidator(Quantity(whole=True, signed=True))] = 1
    max_bytes: Bytes | None = None
    factor: Count = 2


class Traffic:
    """A generator applied to the nodes of a topology. `size` is known before anything is made."""

    def __init__(self, generator: Generator, written: Record, nodes: Collection[str]) -> None:
        self._generator, self._written, self._nodes = generator, written, nodes
        for pattern, keys in PATTERN_KEYS.items():
            for key in keys:
                if key in generator.model_fields_set and pattern != generator.generate:
                    raise written.error(key, f"belongs to {pattern}, not to {generator.generate}")
        for key in ("measured_start_ns", "measured_end_ns"):
            if getattr(generator, key) is not None:
                raise written.error(key, "belongs to one transaction, not to a generator")
        for key in ("network", "packet_bytes"):
            if getattr(generator, key) is not None and generator.type not in ("dma", "dma_read"):
                raise written.error(key, f"belongs to dma and dma_read, not to {generator.type}")
        self._sources = self._ends("src", from_host=generator.type == "memory_write")
        self._targets = self._ends("dst", from_host=generator.type == "memory_read")
        # The hot node is the one that serves: a read's source, a write's target.
        self._reads = generator.type in ("dma_read", "memory_read")
        self._askers, self._servers = (self._targets, self._sources) if self._reads else (self._sources, self._targets)
        self._hot = self._hot_nodes() if generator.generate == "hot_spot" else []
        self._sizes = self._swept_sizes() if generator.generate == "size_sweep" else [generator.nbytes]
        self.size = generator.count * len(self._sizes) * self._pairs_in_a_round()

    def transactions(self, name: str) -> Iterator[dict[str, Any]]:
        """The keys of each transaction, with ids `name.0`, `name.1` and so on."""
        generator = self._generator
        # Separate streams, so that changing the arrivals leaves the pairs as they were.
        pairs, clock = self._pairs(random.Random(generator.seed)), random.Random(generator.seed + 1)
        passed_on = {
            key: value for key in ("delay_ns", "network", "packet_bytes") if (value := getattr(generator, key))
        }
        gaps, after, index = 0.0, generator.after, 0
        for src, dst in pairs:
            for nbytes in self._sizes:
                ends = {key: node for key, node in (("src", src), ("dst", dst)) if node is not None}
                yield {
                    "id": f"{name}.{index}",
                    "type": generator.type,
                    **ends,
                    "nbytes": nbytes,
                    "at_ns": generator.at_ns + round(gaps * generator.gap_ns, 6),
                    "after": after,
                    **passed_on,
                }
                if generator.generate == "size_sweep":
                    after = (f"{name}.{index}",)  # one at a time, so that each size is timed alone
                index += 1
                # Only random() is promised to give the same numbers in every Python version.
                gaps += -math.log(1 - clock.random()) if generator.arrivals == "poisson" else 1

    def _ends(self, key: str, from_host: bool) -> list[str | None]:
        patterns = getattr(self._generator, key)
        if from_host:
            if patterns:
                raise self._written.error(key, f"a {self._generator.type} has the host at this end")
            return [None]
        if not patterns:
            raise self._written.error(key, "is required: a node id, or a glob such as '*.pe_dma'")
        ends: dict[str | None, None] = {}
        for pattern in patterns:
            if not (matches := matching(pattern, self._nodes)):
                raise self._written.error(key, f"no node matches {quoted(pattern)}" + suggestion(pattern, self._nodes))
            ends |= dict.fromkeys(matches)
        return list(ends)

    def _hot_nodes(self) -> list[str | None]:
        if not self._generator.hot:
            return [server for server in self._servers if [server] != self._askers][:1]
        hot = self._ends("hot", from_host=False)
        if len(hot) == 1 and hot == self._askers:
            raise self._written.error("hot", "is also the only node that could send to it")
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
            raise self._written.error("dst", "src and dst match only the same node")
        if pattern in ("uniform", "hot_spot"):
            return 1
        if pattern not in ("transpose", "neighbour"):
            return len(sources) * len(targets) - shared
        if len(sources) != len(targets):
            cause = f"{pattern} needs as many of each, but src matches {len(sources)} nodes and dst {len(targets)}"
            raise self._written.error("dst", cause)
        if pattern == "transpose" and math.isqrt(len(sources)) ** 2 != len(sources):
            raise self._written.error("src", f"transpose needs a square grid, but this matches {len(sources)} nodes")
        if not (pairs := sum(src != dst for src, dst in self._round())):
            raise self._written.error("dst", f"this {pattern} pairs every node with itself, so it makes no traffic")
        return pairs

    def _pairs(self, chance: random.Random) -> Iterator[_Pair]:
        generator = self._generator
        if generator.generate in ("uniform", "hot_spot"):
            yield from self._random_pairs(chance)
            return
        for _ in range(generator.count):
            yield from ((src, dst) for src, dst in self._round() if src != dst)

    def _round(self) -> Iterator[_Pair]:
        sources, targets, pattern = self._sources, self._targets, self._generator.generate
        if pattern == "transpose":
            side = math.isqrt(len(sources))
            return ((src, targets[index % side * side + index // side]) for index, src in enumerate(sources))
        # All-to-all staggers the targets, as real exchanges do, so that no target is everyone's first.
        shifts = [self._generator.shift] if pattern == "neighbour" else range(len(targets))
        stagger = pattern in ("neighbour", "all_to_all")
        return (
            (src, targets[(index * stagger + shift) % len(targets)])
            for shift in shifts
            for index, src in enumerate(sources)
        )

    def _random_pairs(self, chance: random.Random) -> Iterator[_Pair]:
        for _ in range(self._generator.count):
            choices = self._hot if self._hot and chance.random() < self._generator.hot_share else self._servers
            asker = server = None
            while asker == server:
                asker, server = (nodes[int(chance.random() * len(nodes))] for nodes in (self._askers, choices))
            yield (server, asker) if self._reads else (asker, server)
