"""The settings for pricing operators or a model step."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, ValidationInfo, field_validator

from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.quant import GEMM_QUANTS, MOE_QUANTS, FmhaQuant, GemmQuant, KvQuant, MoeQuant

Mode = Literal["sol", "empirical", "silicon", "hybrid"]
MODES: tuple[Mode, ...] = get_args(Mode)
MoeComm = Literal["collectives", "alltoall"]

# Even with a model's widths at their limit, this keeps a step's sizes within what an operator accepts.
MAX_STEP_TOKENS = 10**10
MAX_WAYS = 10**5

Ways = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=MAX_WAYS))]
Length = Annotated[int, BeforeValidator(Quantity(whole=True, positive=True, largest=1e8))]


class PricingSettings(Spec):
    """The system and the tables that price an operator. An override looks like `gpu:mem_bw=4.8e12`."""

    system: Path
    mode: Mode = "hybrid"
    backend: str | None = None
    backend_version: str | None = None
    overrides: tuple[str, ...] = ()
    measurements: tuple[Path, ...] = ()


class DeploymentSettings(Spec):
    """How a model is split over GPUs and quantised, and how its server uses their memory.

    `step_tokens` is the most tokens in one step, and `memory_fraction` is the backend's own setting of that name. A
    setting that is None is derived from the model, the backend and the other settings.
    """

    tp: Ways = 1
    pp: Ways = 1
    dp: Ways = 1
    moe_tp: Ways | None = None
    moe_ep: Ways | None = None
    moe_comm: MoeComm | None = None
    quant: GemmQuant | None = None
    moe_quant: MoeQuant | None = None
    kv_quant: KvQuant | None = None
    fmha_quant: FmhaQuant | None = None
    step_tokens: Length | None = None
    memory_fraction: Annotated[float, BeforeValidator(Quantity(positive=True, largest=1))] | None = None

    @field_validator("quant", mode="before")
    @classmethod
    def _reject_expert_only_mode(cls, quant: object) -> object:
        if str(quant) in MOE_QUANTS.keys() - GEMM_QUANTS.keys():
            raise ValueError(f"{quant} is a mode for experts only; give it as moe_quant (--moe-quant)")
        return quant

    @property
    def gpus(self) -> int:
        return self.tp * self.pp * self.dp


class StepSettings(DeploymentSettings):
    """A deployment, and the batch of its step.

    Each of the `dp` replicas has `batch` sequences. A sequence has `isl` input tokens, of which `prefix` are cached.
    `osl` is the output length, which only sizes the KV cache. In a server's prefill step, `decodes` other requests
    each add a token, and their mean length is `decode_context`.
    """

    batch: Length
    isl: Length
    prefix: Annotated[int, BeforeValidator(Quantity(whole=True))] = 0
    osl: Length = 2
    decodes: Annotated[int, BeforeValidator(Quantity(whole=True, largest=1e8))] = 0
    decode_context: Length = 1

    @field_validator("isl")
    @classmethod
    def _check_token_limit(cls, isl: int, info: ValidationInfo) -> int:
        if isl * info.data.get("batch", 1) * info.data.get("dp", 1) > MAX_STEP_TOKENS:
            raise ValueError(f"batch × isl × dp is past the limit of {MAX_STEP_TOKENS:,} tokens")
        return isl

    @field_validator("prefix")
    @classmethod
    def _check_prefix(cls, prefix: int, info: ValidationInfo) -> int:
        if prefix >= info.data.get("isl", prefix + 1):
            raise ValueError(f"is part of the input, so it must be less than isl ({info.data['isl']}), found {prefix}")
        return prefix


class StepRequest(StepSettings, PricingSettings):
    """Everything needed to price a model step. `system` and `model` are paths or bundled names."""

    model: Path


class GraphSettings(Spec):
    """The settings for simulating a step on a topology.

    Without `layers`, the run includes as many layers as are quick to simulate.
    """

    phase: Literal["prefill", "decode"] = "prefill"
    overlap: bool = False
    layers: Ways | None = None
