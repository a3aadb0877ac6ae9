"""Write the made-up PyTorch profiler trace that the tour opens: 16 ranks of data-parallel training on A100s.

Each layer's gradients are all-reduced while the backward pass goes on. One rank's kernels are a little slow.
"""

import gzip
import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1] / "resources" / "examples" / "training_trace"
RANKS, STEPS, LAYERS = 16, 2, 6
SLOW_RANK, SLOWDOWN = 11, 1.12
TOKENS, WIDTH = 4096, 4096
GEMM_US, NORM_US, OPTIMISER_US, ALL_REDUCE_US, COPY_US = 560, 60, 900, 1500, 1100
CALL_US, PYTHON_US, LATENCY_US, LOADER_US = 6, 25, 2, 1200
COMPUTE, NCCL, MAIN, BACKWARD = 7, 20, 1, 2
GRADIENTS = 4 * WIDTH * WIDTH

Event = dict[str, Any]


class Rank:
    """One process. It keeps the time of its host, and the time at which each stream is free."""

    def __init__(self, number: int) -> None:
        self.number, self.thread, self.host_us = number, MAIN, 0.0
        self.free_us = {COMPUTE: 0.0, NCCL: 0.0}
        self.events: list[Event] = []
        self._correlations = count(1)

    def span(self, category: str, name: str, start_us: float, end_us: float, stream: int = 0, **args: Any) -> Event:
        place = {"pid": 0, "tid": stream} if stream else {"pid": 100, "tid": self.thread}
        times = {"ts": round(start_us, 3), "dur": round(end_us - start_us, 3)}
        self.events.append({"ph": "X", "cat": category, "name": name, **place, **times, "args": args})
        return self.events[-1]

    def call(self, name: str, until_us: float = 0.0) -> int:
        start_us, correlation = self.host_us + PYTHON_US, next(self._correlations)
        self.host_us = max(start_us, until_us) + CALL_US
        self.span("cuda_runtime", name, start_us, self.host_us, correlation=correlation)
        return correlation

    def launch(self, name: str, time_us: float, stream: int = COMPUTE, category: str = "kernel", **args: Any) -> Event:
        correlation = self.call("cudaLaunchKernel" if category == "kernel" else "cudaMemcpyAsync")
        start_us = max(self.host_us, self.free_us[stream]) + LATENCY_US
        self.free_us[stream] = start_us + time_us
        return self.span(category, name, start_us, start_us + time_us, stream, correlation=correlation, **args)

    def kernel(self, name: str, time_us: float) -> None:
        self.launch(name, time_us * (SLOWDOWN if self.number == SLOW_RANK else 1))

    def gemm(self) -> None:
        start_us = self.host_us + 1
        self.kernel("ampere_bf16_s16816gemm_256x128", GEMM_US)
        shapes = {"Input Dims": [[TOKENS, WIDTH], [WIDTH, WIDTH]], "Input type": ["c10::BFloat16"] * 2}
        self.span("cpu_op", "aten::mm", start_us, self.host_us, **shapes)

    def wait(self, stream: int) -> None:
        """Make a stream wait for the other."""
        self.call("cudaStreamWaitEvent")
        self.free_us[stream] = max(self.free_us.values())


def all_reduce(ranks: list[Rank]) -> None:
    """Each rank's kernel starts when that rank is ready, and they all end together."""
    sizes = {"In msg nelems": GRADIENTS, "Out msg nelems": GRADIENTS, "dtype": "BFloat16"}
    described = {"Collective name": "allreduce", "Process Group Name": "0", **sizes}
    kernels = []
    for rank in ranks:
        rank.wait(NCCL)
        kernels.append(rank.launch("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 0, NCCL, **described))
    end_us = max(kernel["ts"] for kernel in kernels) + ALL_REDUCE_US
    for rank, kernel in zip(ranks, kernels, strict=True):
        kernel["dur"], rank.free_us[NCCL] = round(end_us - kernel["ts"], 3), end_us


def step(ranks: list[Rank], number: int) -> None:
    starts_us = [rank.host_us for rank in ranks]
    for rank in ranks:
        rank.host_us += LOADER_US
        rank.launch("Memcpy HtoD (Pinned -> Device)", COPY_US, category="gpu_memcpy", bytes=2 * TOKENS * WIDTH)
        for _ in range(LAYERS):
            rank.gemm()
            rank.kernel("layer_norm_kernel", NORM_US)
        rank.thread = BACKWARD
    for _ in range(LAYERS):
        for rank in ranks:
            rank.kernel("layer_norm_backward_kernel", 2 * NORM_US)
            rank.gemm()
            rank.gemm()
        all_reduce(ranks)
    for rank, start_us in zip(ranks, starts_us, strict=True):
        rank.thread = MAIN
        rank.wait(COMPUTE)
        rank.kernel("fused_adam_kernel", OPTIMISER_US)
        rank.call("cudaStreamSynchronize", rank.free_us[COMPUTE])
        rank.span("user_annotation", f"ProfilerStep#{number}", start_us, rank.host_us)


def traces(world_size: int = RANKS, steps: int = STEPS) -> Iterator[dict[str, Any]]:
    ranks = [Rank(number) for number in range(world_size)]
    for number in range(1, steps + 1):
        step(ranks, number)
    group = {"pg_name": "0", "ranks": list(range(world_size))}
    for rank in ranks:
        yield {
            "schemaVersion": 1,
            "deviceProperties": [{"id": 0, "name": "NVIDIA A100-SXM4-80GB"}],
            "distributedInfo": {"rank": rank.number, "world_size": world_size, "pg_config": [group]},
            "traceEvents": rank.events,
        }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for position, trace in enumerate(traces()):
        (FOLDER / f"rank{position}.json.gz").write_bytes(gzip.compress(json.dumps(trace).encode(), mtime=0))
