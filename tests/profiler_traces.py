"""Small PyTorch and Chakra traces, written event by event. Times are in microseconds."""

import gzip
import json
from itertools import count

from aisim_gui import Study

# Two GPUs on one link of 1 GB/s, so a kB takes 1 µs. Their host feeds each at 2 GB/s.
PAIR = """
name: pair
nodes: {host: {kind: cpu}, gpu0: {kind: gpu}, gpu1: {kind: gpu}}
links:
  - {src: gpu0, dst: gpu1, bw_gbs: 1}
  - {src: host, dst: gpu0, bw_gbs: 2}
  - {src: host, dst: gpu1, bw_gbs: 2}
"""


class Kineto:
    def __init__(self, rank=0, world_size=1, gpu="", origin_us=1_700_000_000_000_000, **top):
        self.top = {"deviceProperties": [{"id": 0, "name": gpu}], **top}
        self.top["distributedInfo"] = {"rank": rank, "world_size": world_size}
        self.events, self.thread, self._origin_us, self._ids = [], 1, origin_us, count(1)

    def span(self, category, name, start, end, tid=None, **args):
        place = {"pid": 9, "tid": self.thread} if tid is None else {"pid": 0, "tid": tid}
        times = {"ts": self._origin_us + start, "dur": end - start}
        self.events.insert(0, {"ph": "X", "cat": category, "name": name, **place, **times, "args": args})

    def call(self, name, start, end):
        self.span("cuda_runtime", name, start, end, correlation=(correlation := next(self._ids)))
        return correlation

    def kernel(self, launched, start, end, stream=7, name="add", **args):
        """Add a kernel whose launch lasts from `launched` for 1 µs."""
        correlation = self.call("cudaLaunchKernel", launched, launched + 1)
        self.span("kernel", name, start, end, stream, correlation=correlation, **args)

    def copy(self, name, called, span, nbytes):
        correlation = self.call("cudaMemcpyAsync", *called)
        self.span("gpu_memcpy", name, *span, 7, correlation=correlation, bytes=nbytes)

    def collective(self, launched, start, end, nbytes, kind="allreduce", stream=20, **args):
        sizes = {"In msg nelems": nbytes // 4, "Out msg nelems": nbytes // 4, "dtype": "Float"}
        self.kernel(launched, start, end, stream, "ncclDevKernel_Generic", **{"Collective name": kind, **sizes, **args})

    def write(self, path):
        path.parent.mkdir(exist_ok=True)
        content = json.dumps({"schemaVersion": 1, **self.top, "traceEvents": self.events}, indent=1).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path


def overlapped_step(rank=0, first_kernel_us=100, **top):
    """One rank of two. An all-reduce of 50 kB follows the first kernel, beside a second kernel of 80 µs.

    The first kernel runs from 1. Rank 1's takes 140 µs, so the all-reduce runs from 141 to 241. A last kernel of 10 µs
    waits for it, and the host for that, to end at 253.
    """
    trace, first_end = Kineto(rank, 2, **top), 1 + first_kernel_us
    trace.span("user_annotation", "ProfilerStep#3", 0, 253)
    trace.kernel(0, 1, first_end, name="first")
    trace.call("cudaStreamWaitEvent", 2, 3)
    trace.collective(4, first_end, 241, 50_000)
    trace.kernel(6, first_end, first_end + 80, name="second")
    trace.call("cudaStreamWaitEvent", 8, 9)
    trace.kernel(10, 241, 251, name="last")
    trace.call("cudaDeviceSynchronize", 12, 253)
    return trace


def two_ranks(folder, prefix="", **top):
    overlapped_step(0, **top).write(folder / f"{prefix}a.json")
    overlapped_step(1, 140, **top).write(folder / f"{prefix}b.json.gz")
    return folder


def study_of(trace, *changes, chip=None, gpus=None, **keys):
    """Open a trace, by default on PAIR. `keys` are those of its entry."""
    if chip is None:
        (chip := trace.parent / "pair.yaml").write_text(PAIR)
    study = Study(chip, trace, gpus=gpus)
    if changes := [*changes, *(f"workload:trace:{key}={value}" for key, value in keys.items())]:
        study.set(*changes)
    return study


def makespan_us(trace, *changes, **keys):
    return round(study_of(trace, *changes, **keys).makespan_ns / 1000, 6)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    value = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def chakra_node(number, kind, name="node", time_us=0, after=(), inputs="", packed=True, **attributes):
    waits = _field(5, b"".join(map(_varint, after))) if packed else b"".join(_field(5, each) for each in after)
    own = (_field(1, key) + _field(29 if isinstance(value, str) else 9, value) for key, value in attributes.items())
    head = _field(1, number) + _field(2, name) + _field(3, kind) + waits + _field(7, time_us)
    return head + _field(8, _field(1, inputs)) + b"".join(_field(10, each) for each in own)


def write_chakra(path, *nodes):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(_varint(len(each)) + each for each in (_field(1, "0.0.4"), *nodes)))
    return path
