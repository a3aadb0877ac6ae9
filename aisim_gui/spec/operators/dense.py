"""The kernels of a dense transformer."""

from typing import Literal

from pydantic import ValidationInfo, field_validator

from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec, work_in
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, KV_QUANTS, FmhaQuant, GemmQuant, KvQuant


class Gemm(OperatorSpec):
    """`m` tokens of width `k` become width `n`. `low_precision_input`: the kernel before has quantised them."""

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
    def _no_more_than_heads(cls, kv_heads: int, info: ValidationInfo) -> int:
        if kv_heads > info.data.get("heads", kv_heads):
            raise ValueError(f"must not be more than heads ({info.data['heads']}), found {kv_heads}")
        return kv_heads

    def _bytes(self, queries: int, keys: int) -> float:
        """Queries in and results out, and the keys and values that they attend to."""
        cached = self.kv_heads * keys * KV_QUANTS[self.kv_quant].element_bytes
        return 2.0 * self.batch * self.head_dim * (self.heads * queries * ACTIVATION_BYTES + cached)

    def _shape(self) -> str:
        window = f", window {self.window}" if self.window else ""
        return f"{self.batch}×{self.seq}, {self.heads}/{self.kv_heads} heads of {self.head_dim}{window}"


class ContextAttention(_Attention):
    """The causal prefill kernel: `seq` new tokens after `prefix` cached ones."""

    op: Literal["context_attention"] = "context_attention"
    prefix: Whole = 0
    fmha_quant: FmhaQuant = "bfloat16"

    def compute_work(self) -> ComputeWork:
        length = self.prefix + self.seq
        pairs = self.seq * self.window if 0 < self.window < length else (length**2 - self.prefix**2) / 2
        return work_in(FMHA_QUANTS[self.fmha_quant], 4 * self.batch * self.heads * self.head_dim * pairs)

    def moved_bytes(self) -> float:
        return self._bytes(self.seq, self.prefix + self.seq)

    def describe(self) -> str:
        prefix = f", prefix {self.prefix}" if self.prefix else ""
        return f"context_attention {self._shape()}{prefix}, {self.fmha_quant}, KV {self.kv_quant}"


class GenerationAttention(_Attention):
    """The decode kernel: one new token, the last of a context of `seq`."""

    op: Literal["generation_attention"] = "generation_attention"

    @property
    def attended_tokens(self) -> int:
        return min(self.seq - 1, self.window or self.seq)

    def compute_work(self) -> ComputeWork:
        """In bfloat16 whatever the cache holds: computing on an fp8 cache directly is up to the device."""
        return [("bfloat16", 4.0 * self.batch * self.heads * self.head_dim * self.attended_tokens)]

    def moved_bytes(self) -> float:
        return self._bytes(1, self.attended_tokens)

    def describe(self) -> str:
        return f"generation_attention {self._shape()}, KV {self.kv_quant}"


class Elementwise(OperatorSpec):
    """Reads `dim_in` and writes `dim_out` 16-bit values for each token."""

    op: Literal["elementwise"] = "elementwise"
    tokens: Whole
    dim_in: Whole
    dim_out: Whole

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * (self.dim_in + self.dim_out))

    def describe(self) -> str:
        return f"elementwise {self.tokens}×({self.dim_in} in, {self.dim_out} out)"


class Activations(OperatorSpec):
    """Moves `hidden` 16-bit values for each token, once."""

    op: str
    tokens: Whole
    hidden: Count

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * self.hidden)

    def describe(self) -> str:
        return f"{self.op} {self.tokens}×{self.hidden}"


class Embedding(Activations):
    op: Literal["embedding"] = "embedding"
