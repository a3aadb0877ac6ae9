"""One interface for reductions on either backend, and measurements of its dispatch overhead."""

import statistics
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aisim_gui.kernels import cpu
from aisim_gui.kernels.bindings import FLOAT32, REDUCTIONS, bind
from aisim_gui.kernels.cases import inputs_for
from aisim_gui.kernels.gpu_device import GpuFailedError, gpu_device, has_gpu_device
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_time

LOOKUP_BUDGET_NS = 10_000
CPU_REDUCTION_BUDGET_NS = 500_000
MAX_BUDGETED_ELEMENTS = 1024


@dataclass(frozen=True)
class Reduced:
    """The result of a reduction.

    `encoder_latency_ns` is the time of the whole call on the CPU. On wgpu it is the time to encode and submit the
    passes.
    """

    value: float
    encoder_latency_ns: int
    used_real_gpu: bool


class Dispatcher:
    """A runner of reductions on one backend.

    `auto` uses wgpu if it has a hardware adapter. It falls back to the CPU if there is none, or once the GPU fails.
    """

    def __init__(self, backend: str = "auto") -> None:
        self._may_fall_back = backend == "auto"
        if backend == "auto":
            backend = "wgpu" if has_gpu_device() and gpu_device().is_hardware else "cpu"
        self._use(backend)

    def _use(self, backend: str) -> None:
        bind("sum", FLOAT32, backend)
        self.backend, self._device = backend, gpu_device() if backend == "wgpu" else None
        self.device_label = self._device.label if self._device else cpu.device_label()

    def reduce(self, operator: str, data: ArrayLike) -> Reduced:
        began_ns, device = time.perf_counter_ns(), self._device
        kernel, values = bind(operator, FLOAT32, self.backend), np.asarray(data, dtype=np.float32)
        if operator not in REDUCTIONS:
            raise InputError(Problem("", 0, operator, f"is not a reduction; choose from {', '.join(REDUCTIONS)}"))
        if not values.size and operator in ("max", "min"):
            raise InputError(Problem("", 0, operator, "needs at least one element"))
        if device is None or not values.size:
            return Reduced(kernel(values) if values.size else 0.0, time.perf_counter_ns() - began_ns, False)
        encoded_ns = device.encoded_ns
        try:
            return Reduced(kernel(values), device.encoded_ns - encoded_ns, device.is_hardware)
        except GpuFailedError:
            if not self._may_fall_back:
                raise
        self._use("cpu")
        self.device_label += f", as {device.label} failed"
        return self.reduce(operator, values)


@dataclass(frozen=True)
class Overhead:
    """A measured overhead and its budget, which it may equal. wgpu has no budget, since the driver sets its cost."""

    label: str
    measured_ns: float
    budget_ns: float | None

    @property
    def failure(self) -> str | None:
        if self.budget_ns is None or self.measured_ns <= self.budget_ns:
            return None
        return (
            f"{self.label} took {format_time(self.measured_ns, 7)}, over its budget of {format_time(self.budget_ns, 7)}"
        )


@dataclass(frozen=True)
class DispatchReport:
    """The dispatch overheads of one backend. Each is the median over `calls` calls."""

    backend: str
    device_label: str
    used_real_gpu: bool
    elements: int
    calls: int
    lookup: Overhead
    reductions: dict[str, tuple[float, Overhead]]

    @property
    def overheads(self) -> list[Overhead]:
        return [self.lookup, *(overhead for _, overhead in self.reductions.values())]

    @property
    def launch_overhead_ns(self) -> float:
        return statistics.median(overhead.measured_ns for _, overhead in self.reductions.values())


def measure_dispatch(backend: str = "auto", elements: int = MAX_BUDGETED_ELEMENTS, calls: int = 201) -> DispatchReport:
    dispatcher = Dispatcher(backend)
    first_backend, report = dispatcher.backend, _measure(dispatcher, elements, calls)
    # Measure again after a fallback, or the report would mix the times of two backends.
    return report if dispatcher.backend == first_backend else _measure(dispatcher, elements, calls)


def _measure(dispatcher: Dispatcher, elements: int, calls: int) -> DispatchReport:
    (data,), lookups_ns = inputs_for("sum", (elements,)), []
    for _ in range(calls):
        began_ns = time.perf_counter_ns()
        bind("sum", FLOAT32, dispatcher.backend)
        lookups_ns.append(time.perf_counter_ns() - began_ns)
    has_budget, reductions = dispatcher.backend == "cpu" and elements <= MAX_BUDGETED_ELEMENTS, {}
    for operator in REDUCTIONS:
        results = [dispatcher.reduce(operator, data) for _ in range(calls)]
        median_ns = statistics.median(each.encoder_latency_ns for each in results)
        overhead = Overhead(
            f"{dispatcher.backend} {operator}", median_ns, CPU_REDUCTION_BUDGET_NS if has_budget else None
        )
        reductions[str(operator)] = results[0].value, overhead
    lookup = Overhead("table lookup", statistics.median(lookups_ns), LOOKUP_BUDGET_NS)
    return DispatchReport(
        dispatcher.backend, dispatcher.device_label, results[0].used_real_gpu, elements, calls, lookup, reductions
    )
