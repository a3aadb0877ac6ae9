"""The kernels of a recurrent layer, which keeps a state of fixed size in place of a KV cache."""

from abc import abstractmethod
from typing import Literal

from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec

# Gated DeltaNet, Kimi delta attention and Mamba-2.
Rule = Literal["gdn", "kda", "mamba2"]
StateType = Literal["float32", "bfloat16"]

STATE_BYTES: dict[StateType, int] = {"float32": 4, "bfloat16": 2}
# Products with the state for each token. Every rule updates it and reads it out. A delta rule also looks the key up.
_PRODUCTS: dict[Rule, int] = {"gdn": 3, "kda": 3, "mamba2": 2}


class _Sequences(OperatorSpec):
    op: str
    batch: Whole

    @property
    @abstractmethod
    def new_tokens(self) -> int: ...


class _Conv(_Sequences):
    """A causal convolution of each channel over the last `width` tokens."""

    channels: Count
    width: Count = 4

    def moved_bytes(self) -> float:
        return 2.0 * ACTIVATION_BYTES * self.batch * self.channels * (self.new_tokens + self.width - 1)

    def describe(self) -> str:
        return f"{self.op} {self.batch}×{self.new_tokens}, {self.channels} channels, width {self.width}"


class ContextConv(_Conv):
    op: Literal["context_conv"] = "context_conv"
    seq: Count

    @property
    def new_tokens(self) -> int:
        return self.seq


class GenerationConv(_Conv):
    op: Literal["generation_conv"] = "generation_conv"

    @property
    def new_tokens(self) -> int:
        return 1


class _Scan(_Sequences):
    """The recurrence. Each head has a state of `key_dim` × `value_dim`, and `heads_per_key` heads share a key."""

    rule: Rule = "gdn"
    heads: Count
    heads_per_key: Count = 1
    key_dim: Count = 128
    value_dim: Count = 128
    state: StateType = "float32"

    def compute_work(self) -> ComputeWork:
        elements = self.batch * self.heads * self.key_dim * self.value_dim
        return [("bfloat16", 2.0 * _PRODUCTS[self.rule] * elements * self.new_tokens)]

    def moved_bytes(self) -> float:
        streamed = ACTIVATION_BYTES * self.new_tokens * (self.key_dim / self.heads_per_key + self.value_dim)
        return 2 * self.batch * self.heads * (streamed + STATE_BYTES[self.state] * self.key_dim * self.value_dim)

    def describe(self) -> str:
        heads = f"{self.heads} heads of {self.key_dim}×{self.value_dim}"
        return f"{self.op} {self.rule} {self.batch}×{self.new_tokens}, {heads}"


class ContextScan(_Scan):
    op: Literal["context_scan"] = "context_scan"
    seq: Count

    @property
    def new_tokens(self) -> int:
        return self.seq


class GenerationScan(_Scan):
    op: Literal["generation_scan"] = "generation_scan"

    @property
    def new_tokens(self) -> int:
        return 1
