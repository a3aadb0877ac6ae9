"""Mixture-of-experts operators: the experts' computation, and the exchange of tokens between GPUs."""

import math
import re
from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationInfo, field_validator

from aisim_gui.spec.core.errors import quoted
from aisim_gui.spec.core.units import Count, Whole, counted
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec, work_in
from aisim_gui.spec.quant import DISPATCH_QUANTS, MOE_QUANTS, DispatchQuant, MoeQuant

# DeepEP has high-throughput kernels for prefill, and low-latency kernels for decode.
ExchangeKernel = Literal["deepep_ht", "deepep_ll"]

_DISTRIBUTION = re.compile(r"balanced|uniform|power_law_\d+(\.\d+)?(_eplb)?")
# Above this exponent, every load equals the minimum load, and the powers overflow.
_MAX_EXPONENT = 50.0


def _check_distribution(name: str) -> str:
    if not _DISTRIBUTION.fullmatch(name):
        raise ValueError(f"unknown value {quoted(name)}; tables have balanced, power_law_1.01 and power_law_1.2")
    return name


Distribution = Annotated[str, AfterValidator(_check_distribution)]


class _Routed(OperatorSpec):
    tokens: Whole
    hidden: Count
    experts: Count
    topk: Count
    moe_ep: Count = 1

    @field_validator("topk", "moe_ep")
    @classmethod
    def _check_within_experts(cls, value: int, info: ValidationInfo) -> int:
        if value > info.data.get("experts", value):
            raise ValueError(f"must not be more than experts ({info.data['experts']}), found {value}")
        return value


class Moe(_Routed):
    """One GPU's share of the experts. `tokens`, `inter` and `experts` are totals for the whole group."""

    op: Literal["moe"] = "moe"
    inter: Count
    moe_tp: Count = 1
    quant: MoeQuant = "bfloat16"
    distribution: Distribution = "power_law_1.2"
    gated: bool = True

    @property
    def _routed_tokens(self) -> float:
        """The tokens routed to this GPU. The minimum is 1, because the step waits for a GPU that gets a token."""
        return max(1.0, self.tokens * self.topk / self.moe_ep) if self.tokens else 0.0

    @property
    def _matrices(self) -> int:
        """An expert has an up and a down matrix, and may have a gate."""
        return 2 + self.gated

    @property
    def _expert_elements(self) -> float:
        return self._matrices * self.hidden * self.inter / self.moe_tp

    @property
    def visited_experts(self) -> float:
        """The number of this GPU's experts that get a token. Only their weights are read."""
        if not self.tokens:
            return 0.0
        limit = min(self.experts // self.moe_ep, math.floor(self._routed_tokens))
        share = _visited_share(self.distribution, self.tokens, self.topk, self.experts)
        # One token visits `topk` different experts.
        return min(limit, max(share * self.experts / self.moe_ep, self.topk / self.moe_ep, 1))

    def compute_work(self) -> ComputeWork:
        return work_in(MOE_QUANTS[self.quant], 2 * self._routed_tokens * self._expert_elements)

    def moved_bytes(self) -> float:
        routed = math.floor(self._routed_tokens)
        activations = routed * (2 * self.hidden + self._matrices * self.inter / self.moe_tp)
        weights = self._expert_elements * self.visited_experts
        return MOE_QUANTS[self.quant].element_bytes * (activations + weights)

    def weight_bytes(self) -> float:
        return MOE_QUANTS[self.quant].element_bytes * self._expert_elements * self.experts / self.moe_ep

    def describe(self) -> str:
        shape = f"{self.tokens}×{self.hidden}×{self.inter}, top {self.topk} of {self.experts}"
        gate = "" if self.gated else ", no gate"
        return f"moe {shape}{gate}, tp {self.moe_tp}, ep {self.moe_ep}, {self.quant}, {self.distribution}"


def _visited_share(distribution: str, tokens: int, topk: int, experts: int) -> float:
    """Return the expected fraction of the experts that get at least one token."""
    if distribution == "balanced":
        return 1.0
    if distribution == "uniform":
        return 1 - (1 - topk / experts) ** tokens
    # The experts' loads follow a bounded power law, scaled so that they sum to tokens × topk. An expert whose load
    # rounds to 0 gets no token.
    exponent = min(float(distribution.split("_")[2]), _MAX_EXPONENT)
    min_load, max_load = (1.0, max(0.8 * tokens, 2.0)) if tokens * topk > experts else (0.01, 2.0)

    def integral(power: float, start: float) -> float:
        if power == -1:
            return math.log(max_load / start)
        return float(max_load ** (power + 1) - start ** (power + 1)) / (power + 1)

    mean_load = integral(1 - exponent, min_load) / integral(-exponent, min_load)
    half_a_token = 0.5 * mean_load * experts / (tokens * topk)
    return integral(-exponent, min(max(half_a_token, min_load), max_load)) / integral(-exponent, min_load)


class MoeExchange(_Routed):
    """An all-to-all among `moe_ep` GPUs. Each GPU has `tokens` tokens, which choose their experts uniformly."""

    communicates = True

    op: str
    moe_ep: Count
    kernel: ExchangeKernel = "deepep_ht"

    @property
    @abstractmethod
    def element_bytes(self) -> float: ...

    def bytes_leaving(self, gpus: int) -> float:
        """Return the bytes that one GPU sends outside its own block of `gpus` GPUs, such as its node."""
        own_share = min(1.0, gpus / self.moe_ep)
        if self.kernel == "deepep_ll":
            copies = self.topk * (1 - own_share)
        else:
            # A token is sent once to each block that holds any of its experts.
            copies = (1 / own_share - 1) * (1 - (1 - own_share) ** self.topk)
        return copies * self.tokens * self.hidden * self.element_bytes

    def moved_bytes(self) -> float:
        return self.bytes_leaving(1)

    def describe(self) -> str:
        shape = f"{self.tokens}×{self.hidden}, top {self.topk} of {self.experts}"
        return f"{self.op} {shape} on {counted(self.moe_ep, 'GPU')}, {self.kernel}"


class MoeDispatch(MoeExchange):
    op: Literal["moe_dispatch"] = "moe_dispatch"
    dtype: DispatchQuant = "bfloat16"

    @property
    def element_bytes(self) -> float:
        return DISPATCH_QUANTS[self.dtype].element_bytes

    def describe(self) -> str:
        return f"{super().describe()}, {self.dtype}"


class MoeCombine(MoeExchange):
    op: Literal["moe_combine"] = "moe_combine"

    @property
    def element_bytes(self) -> float:
        return ACTIVATION_BYTES
