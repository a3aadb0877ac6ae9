"""Trading a launch's simulated time against its measured numerical error, over its possible mappings."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from aisim_gui.design.chip import Chip
from aisim_gui.engine.planning.mapped_launch import mapped_kernel
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.pes import Pes
from aisim_gui.experiments.simulation import prepare
from aisim_gui.fabric.routing.router import Router
from aisim_gui.kernels.cases import inputs_for
from aisim_gui.kernels.claims import errors_of
from aisim_gui.kernels.execution import BLOCK, execute
from aisim_gui.kernels.references import reference
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.mapping import MAX_SPLIT, Kernel, Mapped, Mapping, NumberFormat, kernel_of, launch_keys, mapping_of
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload
from aisim_gui.workers.worker_process import advance, begin

MAX_PRODUCTS, MAX_ELEMENTS, MAX_SUMMED = 2**33, 2**26, 2**20
# The worst error varies by about 10% by chance, so a slower mapping must gain more than that.
_WORTH_MORE_TIME = 0.9
_FORMATS: tuple[NumberFormat, ...] = get_args(NumberFormat)


@dataclass(frozen=True)
class Executed:
    """The numerical errors of one mapping. They are None if it has a `fault`, such as an overflow."""

    mapping: Mapping
    pes: int
    max_absolute: float | None
    max_relative: float | None
    fault: str | None

    @property
    def title(self) -> str:
        mapping, split = self.mapping, self.mapping.split_k or 1
        order = f", {mapping.order}" * (split > 3)
        return f"{mapping.input} → {mapping.accumulator}" + f", k in {split}{order}" * (split > 1)


@dataclass(frozen=True)
class TradeOff:
    """A mapping with its latency alone on the chip. `is_best` marks the Pareto front of latency and error."""

    executed: Executed
    latency_ns: float
    is_best: bool = False


@dataclass(frozen=True)
class TradeOffs:
    kernel: Kernel
    points: list[TradeOff]
    left_out: tuple[str, ...]  # formats for which the chip gives no rate


class Bench:
    """A kernel's inputs and exact result, on which its mappings are tried."""

    def __init__(self, kernel: Kernel, written: Record) -> None:
        shape = kernel.shape
        sizes = [math.prod(pair) for pair in itertools.combinations(shape, 2)] if kernel.m else [math.prod(shape)]
        if math.prod(shape) > MAX_PRODUCTS or max(sizes) > MAX_ELEMENTS or shape[-1] > MAX_SUMMED:
            limits = f"{MAX_PRODUCTS:,} products, {MAX_ELEMENTS:,} elements in a tensor and {MAX_SUMMED:,} in one sum"
            raise written.error("operator", f"is too large to execute; the limits are {limits}")
        self._inputs = inputs_for(kernel.op, shape)
        self._expected = reference(kernel.op, *self._inputs)

    def execute(self, mapped: Mapped) -> Executed:
        found = errors_of(execute(mapped, *self._inputs), self._expected)
        mapping = mapped.mapping.model_copy(update={"split_k": len(mapped.parts)})
        pes = len(mapped.groups) * len(mapped.parts)
        return (
            Executed(mapping, pes, None, None, found)
            if isinstance(found, str)
            else Executed(mapping, pes, *found, None)
        )


def mapped_on(router: Router, launch: Record) -> Mapped:
    """Map a launch onto the chip's PEs. Raises InputError."""
    return mapped_kernel(Pes(router, NodeLookup(router.fabric)), launch)[0]


def trade_offs(chip: Chip, keys: dict[str, Any]) -> TradeOffs:
    """Try every number format, split and summation order for the launch with these keys. Raises InputError."""
    launch, router = as_record(keys, ""), chip.planner.router
    kernel, given = kernel_of(launch), mapping_of(launch)
    bench, points, left_out = Bench(kernel, launch), [], dict[str, Problem]()
    begin("Executing each mapping")
    mappings = list(_mappings(given, kernel, router, launch))
    for done, mapping in enumerate(mappings):
        advance(done / len(mappings))
        written = as_record({"transactions": [launch_keys(kernel, mapping)]}, "")
        try:
            latency_ns = prepare(router, read_workload(written), with_loads=False).run().makespan_ns
        except InputError as error:
            if not error.problems[0].key.endswith("_flops"):
                raise
            left_out[mapping.input] = error.problems[0]
            continue
        points.append(TradeOff(bench.execute(mapped_on(router, written["transactions"][0])), latency_ns))
    if not points:
        raise InputError(*left_out.values())
    return TradeOffs(kernel, with_best_marked(points), tuple(left_out))


def with_best_marked(points: Sequence[TradeOff]) -> list[TradeOff]:
    """Sort the points by latency, and mark those on the Pareto front."""

    def error(point: TradeOff) -> float:
        return math.inf if point.executed.max_relative is None else point.executed.max_relative

    marked, least = [], math.inf
    for point in sorted(points, key=lambda point: (round(point.latency_ns, 6), error(point))):
        marked.append(replace(point, is_best=error(point) < _WORTH_MORE_TIME * least))
        least = error(point) if marked[-1].is_best else least
    return marked


def _mappings(given: Mapping, kernel: Kernel, router: Router, launch: Record) -> Iterator[Mapping]:
    pes = len(Pes(router, NodeLookup(router.fabric)).of_mapping(given, launch))
    limit = min(pes, MAX_SPLIT, max(kernel.depth // BLOCK, 1))
    splits = sorted({2**power for power in range(limit.bit_length())} | {given.split_k or 1})
    for number_format, accumulator, split in itertools.product(_FORMATS, _FORMATS, splits):
        for order in ("tree", "linear") if split > 3 else ("tree",):  # the orders agree for up to three parts
            yield given.model_copy(
                update={"input": number_format, "accumulator": accumulator, "split_k": split, "order": order}
            )
