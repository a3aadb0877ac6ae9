"""The times of a trace's kernels on another GPU."""

import re

import numpy as np

from aisim_gui.design.replay.gpus import Gpu
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.profile import GemmShape, Kind, Profile
from aisim_gui.spec.workload.replay import Origin

# Even an empty kernel takes about this long, on any GPU.
FIXED_NS = 2000.0
_DOES_MATH = re.compile(
    r"gemm|matmul|conv(?!ert)|[wd]grad|fprop|winograd|attention|attn|flash|fmha|cutlass|xmma|nvjet|^Cijk|scudnn",
    re.IGNORECASE,
)


def kernel_times_ns(profile: Profile, recorded_on: Gpu, target: Gpu) -> tuple[Floats, Ints]:
    """Return each row's time and its `Origin`. Only kernels, and copies within a GPU, differ from the record."""
    rows = profile.operations
    time_ns, origin = rows["duration_ns"].copy(), np.full(len(rows), Origin.RECORDED, dtype=np.int64)
    own = np.flatnonzero(profile.rows_of(Kind.KERNEL, Kind.MEMORY))
    does_math = np.array([bool(_DOES_MATH.search(name)) for name in profile.names])[rows["name"][own]]
    ratio = np.where(does_math, recorded_on.flops / target.flops, recorded_on.bytes_per_s / target.bytes_per_s)
    origin[own] = np.where(does_math, Origin.PEAK_FLOPS, Origin.MEMORY_BANDWIDTH)
    time_ns[own] = _scaled_ns(time_ns[own], ratio)
    gemms = own[rows["detail"][own] >= 0]
    gemms = gemms[np.argsort(rows["detail"][gemms], kind="stable")]
    shapes, firsts = np.unique(rows["detail"][gemms], return_index=True)
    for number, same in zip(shapes.tolist(), np.split(gemms, firsts[1:]), strict=False):
        time_ns[same], origin[same] = _repriced_ns(
            profile.gemms[number], rows["duration_ns"][same], recorded_on, target
        )
    return time_ns, origin


def _repriced_ns(shape: GemmShape, recorded_ns: Floats, recorded_on: Gpu, target: Gpu) -> tuple[Floats, Origin]:
    """Scale a GEMM by the ratio of its two prices, which keeps whatever made this kernel slower than the table's."""
    if shape.batch == 1 and shape.element_bytes <= 2 and (after_ns := target.gemm_ns(shape)):
        before_ns = recorded_on.gemm_ns(shape)
        return recorded_ns * after_ns / before_ns if before_ns else np.full(len(recorded_ns), after_ns), Origin.TABLES
    return _scaled_ns(recorded_ns, _roofline_s(target, shape) / _roofline_s(recorded_on, shape)), Origin.ROOFLINE


def _scaled_ns(time_ns: Floats, ratio: Floats | float) -> Floats:
    fixed_ns = np.minimum(time_ns, FIXED_NS)
    return fixed_ns + (time_ns - fixed_ns) * ratio


def _roofline_s(gpu: Gpu, shape: GemmShape) -> float:
    """The rate of arithmetic is taken to halve as the elements double in width."""
    m, n, k = shape.m, shape.n, shape.k
    return shape.element_bytes * max(m * n * k / gpu.flops, (m * n + m * k + n * k) / gpu.bytes_per_s)
