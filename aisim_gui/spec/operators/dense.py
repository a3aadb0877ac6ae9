"""The kernels of a dense transformer."""

from typing import Literal

from pydantic import ValidationInfo, field_validator

from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec, work_in
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, KV_QUANTS, FmhaQuant, GemmQuant, KvQuant


class Gemm(OperatorSpec):
    """A matrix product that maps `m` tokens of width `k` to width `n`.

    `low_precision_input` means that the previous kernel has already quantised the input.
    """

    op: Literal["gemm"] = "gemm"
    quant: GemmQuant = "bfloat16"
    m: Whole
    n: Count
    k: Count
    low_precision_input: bool = False

    def compute_work(self) -> ComputeWork:
        return work_in(GEMM_QUANTS[self.quant], 2 * self.m * self.n * self.k)

    def moved_bytes(self) -> float:
        elements = self.m * self.n + self.m * self.k + self.n * self.k
        return GEMM_QUANTS[self.quant].element_bytes * elements if self.m else 0.0

    def weight_bytes(self) -> float:
        return GEMM_QUANTS[self.quant].element_bytes * self.n * self.k

    def describe(self) -> str:
        return f"gemm {self.m}×{self.n}×{self.k} {self.quant}"


class _Attention(OperatorSpec):
    batch: Whole
    seq: Count
    heads: Count
    kv_heads: Count
    head_dim: Count
    window: Whole = 0
    kv_quant: KvQuant = "bfloat16"

    @field_validator("kv_heads")
    @classmethod
    def _check_kv_heads(cls, kv_heads: int, info: ValidationInfo) -> int:
        if kv_heads > info.data.get("heads", kv_heads):
            raise ValueError(f"must not be more than heads ({info.data['heads']}), found {kv_heads}")
        return kv_heads

    def _attention_bytes(self, queries: int, keys: int) -> float:
        """Count the bytes of the queries, the results, and the keys and values that the queries attend to."""
        cached = self.kv_heads * keys * KV_QUANTS[self.kv_quant].element_bytes
        return 2.0 * self.batch * self.head_dim * (self.heads * queries * ACTIVATION_BYTES + cached)

    def _describe_shape(self) -> str:
        window = f", window {self.window}" if self.window else ""
        return f"{self.batch}×{self.seq}, {self.heads}/{self.kv_heads} heads of {self.head_dim}{window}"


class ContextAttention(_Attention):
    """The causal prefill kernel, for `seq` new tokens that follow `prefix` cached tokens."""

    op: Literal["context_attention"] = "context_attention"
    prefix: Whole = 0
    fmha_quant: FmhaQuant = "bfloat16"

    def compute_work(self) -> ComputeWork:
        length = self.prefix + self.seq
        pairs = self.seq * self.window if 0 < self.window < length else (length**2 - self.prefix**2) / 2
        return work_in(FMHA_QUANTS[self.fmha_quant], 4 * self.batch * self.heads * self.head_dim * pairs)

    def moved_bytes(self) -> float:
        return self._attention_bytes(self.seq, self.prefix + self.seq)

    def describe(self) -> str:
        prefix = f", prefix {self.prefix}" if self.prefix else ""
        return f"context_attention {self._describe_shape()}{prefix}, {self.fmha_quant}, KV {self.kv_quant}"


class GenerationAttention(_Attention):
    """The decode kernel, for one new token that is the last of a context of `seq` tokens."""

    op: Literal["generation_attention"] = "generation_attention"

    @property
    def attended_tokens(self) -> int:
        return min(self.seq - 1, self.window or self.seq)

    def compute_work(self) -> ComputeWork:
        """Count the FLOPs as bfloat16 for any cache format. Only some devices compute directly on an fp8 cache."""
        return [("bfloat16", 4.0 * self.batch * self.heads * self.head_dim * self.attended_tokens)]

    def moved_bytes(self) -> float:
        return self._attention_bytes(1, self.attended_tokens)

    def describe(self) -> str:
        return f"generation_attention {self._describe_shape()}, KV {self.kv_quant}"


class Elementwise(OperatorSpec):
    """A kernel that reads `dim_in` and writes `dim_out` 16-bit values per token."""

    op: Literal["elementwise"] = "elementwise"
    tokens: Whole
    dim_in: Whole
    dim_out: Whole

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * (self.dim_in + self.dim_out))

    def describe(self) -> str:
        return f"elementwise {self.tokens}×({self.dim_in} in, {self.dim_out} out)"


class Activations(OperatorSpec):
    """The base of the operators that move `hidden` 16-bit values per token, once."""

    op: str
    tokens: Whole
    hidden: Count

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * self.hidden)

    def describe(self) -> str:
        return f"{self.op} {self.tokens}×{self.hidden}"


class Embedding(Activations):
    op: Literal["embedding"] = "embedding"
