"""Quantisation modes. A mode gives the size of an element, and which of a chip's peak rates applies to it."""

from dataclasses import dataclass
from typing import Literal, get_args

from aisim_gui.spec.compute import ComputeType


@dataclass(frozen=True, slots=True)
class Quant:
    """A quantisation mode. `compute_type` is None for a mode that is only stored or sent."""

    element_bytes: float
    compute_type: ComputeType | None = None


GemmQuant = Literal[
    "bfloat16",
    "int8_wo",
    "int4_wo",
    "fp8",
    "fp8_static",
    "fp8_block",
    "fp8_ootb",
    "sq",
    "nvfp4",
    "nvfp4_wo",
    "w4a16_nvfp4",
]
MoeQuant = Literal[
    "bfloat16",
    "int8_wo",
    "int4_wo",
    "fp8",
    "fp8_block",
    "sq",
    "nvfp4",
    "nvfp4_wo",
    "w4a16_nvfp4",
    "w4afp8",
    "w4a8_mxfp4_mxfp8",
    "w4a8_mxfp4_mxfp8_trtllm",
    "w4a16_mxfp4",
    "w4a16_mxfp4_cutlass",
]
DispatchQuant = Literal["bfloat16", "fp8", "nvfp4"]
FmhaQuant = Literal["bfloat16", "float16", "fp8", "fp8_block"]
KvQuant = Literal["bfloat16", "int8", "fp8"]
CommQuant = Literal["half", "int8", "fp8"]

# Sixteen 4-bit values share one 8-bit scale.
_NVFP4_BYTES = 9 / 16

GEMM_QUANTS: dict[GemmQuant, Quant] = {
    "bfloat16": Quant(2, "bfloat16"),
    "int8_wo": Quant(1, "bfloat16"),
    "int4_wo": Quant(0.5, "bfloat16"),
    "fp8": Quant(1, "fp8"),
    "fp8_static": Quant(1, "fp8"),
    "fp8_block": Quant(1, "fp8"),
    "fp8_ootb": Quant(1, "fp8"),
    "sq": Quant(1, "int8"),
    "nvfp4": Quant(_NVFP4_BYTES, "fp4"),
    "nvfp4_wo": Quant(_NVFP4_BYTES, "bfloat16"),
    "w4a16_nvfp4": Quant(_NVFP4_BYTES, "bfloat16"),
}
MOE_QUANTS: dict[MoeQuant, Quant] = {
    **{mode: GEMM_QUANTS[mode] for mode in get_args(MoeQuant) if mode in GEMM_QUANTS},
    "w4afp8": Quant(0.5, "fp8"),
    "w4a8_mxfp4_mxfp8": Quant(0.5, "fp8"),
    "w4a8_mxfp4_mxfp8_trtllm": Quant(0.5, "fp8"),
    "w4a16_mxfp4": Quant(0.5, "bfloat16"),
    "w4a16_mxfp4_cutlass": Quant(0.5, "bfloat16"),
}
DISPATCH_QUANTS: dict[DispatchQuant, Quant] = {"bfloat16": Quant(2), "fp8": Quant(1), "nvfp4": Quant(_NVFP4_BYTES)}
FMHA_QUANTS: dict[FmhaQuant, Quant] = {
    "bfloat16": Quant(2, "bfloat16"),
    "float16": Quant(2, "bfloat16"),
    "fp8": Quant(1, "fp8"),
    "fp8_block": Quant(1, "fp8"),
}
KV_QUANTS: dict[KvQuant, Quant] = {"bfloat16": Quant(2), "int8": Quant(1), "fp8": Quant(1)}
COMM_QUANTS: dict[CommQuant, Quant] = {"half": Quant(2), "int8": Quant(1), "fp8": Quant(1)}
