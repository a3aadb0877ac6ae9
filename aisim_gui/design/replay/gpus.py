"""The GPU that a trace was recorded on, found by its name."""

import re
from dataclasses import dataclass
from functools import cached_property

from aisim_gui.operators import Pricer
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.spec.profile import GemmShape
from aisim_gui.spec.system import System, load_system

# The first model that a name contains decides. A model has a bundled system, or else its maker's peak figures: dense
# 16-bit TFLOPS, and GB/s of memory. An MI250 shows each of its two dies as a GPU.
MODELS: dict[str, str | tuple[float, float]] = {
    "GB200": "gb200",
    "B200": "b200_sxm",
    "H200": "h200_sxm",
    "H100 PCIe": (756, 2000),
    "H100 NVL": (835, 3900),
    "H100": "h100_sxm",
    "H800": "h100_sxm",
    "A100": "a100_sxm",
    "A800": "a100_sxm",
    "V100": (125, 900),
    "L40S": (362, 864),
    "L4": (121, 300),
    "A10": (125, 600),
    "T4": (65, 320),
    "MI325X": (1307, 6000),
    "MI300X": (1307, 5300),
    "MI250X": (191.5, 1638),
    "MI250": (181, 1638),
}


@dataclass(frozen=True)
class Gpu:
    name: str
    flops: float
    bytes_per_s: float
    system: System | None = None

    @classmethod
    def of(cls, system: System) -> "Gpu | None":
        flops = system.gpu.bfloat16_tc_flops
        return cls(system.name, flops, system.gpu.mem_bw, system) if flops else None

    def gemm_ns(self, shape: GemmShape) -> float | None:
        """Price one GEMM of 8-bit or 16-bit numbers, if this GPU has a system that can."""
        if self._pricer is None or (shape.element_bytes == 1 and not self._pricer.system.gpu.fp8_tc_flops):
            return None
        gemm = Gemm(quant="fp8" if shape.element_bytes == 1 else "bfloat16", m=shape.m, n=shape.n, k=shape.k)
        return self._pricer.price(gemm).latency_ms * 1e6

    @cached_property
    def _pricer(self) -> Pricer | None:
        return Pricer(self.system) if self.system else None


def model_in(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name)
    return next((model for model in MODELS if re.search(rf"\b{model}\b", words, re.IGNORECASE)), None)


def gpu_named(name: str) -> Gpu | None:
    if (model := model_in(name)) is None:
        return None
    known = MODELS[model]
    return Gpu.of(load_system(known)) if isinstance(known, str) else Gpu(model, known[0] * 1e12, known[1] * 1e9)
