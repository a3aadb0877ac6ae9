"""Multi-head latent attention (MLA), with the head sizes of DeepSeek-V3."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Literal

from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec, work_in
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, KV_QUANTS, FmhaQuant, GemmQuant, KvQuant

KV_RANK = 512
# A query or key head has a plain part and a rotary (RoPE) part. A value head is as wide as the plain part.
PLAIN_DIM = 128
ROTATED_DIM = 64
CACHED_DIM = KV_RANK + ROTATED_DIM
_KEY_AND_VALUE_DIM = 2 * PLAIN_DIM + ROTATED_DIM


class _Latent(OperatorSpec):
    op: str
    batch: Whole
    seq: Count
    heads: Count
    kv_quant: KvQuant = "bfloat16"

    def describe(self) -> str:
        return f"{self.op} {self.batch}×{self.seq}, {self.heads} heads, KV {self.kv_quant}"


class _Prefill(_Latent):
    prefix: Whole = 0
    fmha_quant: FmhaQuant = "bfloat16"

    def describe(self) -> str:
        return f"{super().describe()}, {self.fmha_quant}" + (f", prefix {self.prefix}" if self.prefix else "")


class ContextMla(_Prefill):
    """The causal prefill kernel, on keys and values that have been expanded for each head."""

    op: Literal["context_mla"] = "context_mla"

    def compute_work(self) -> ComputeWork:
        twice_the_pairs = (self.prefix + self.seq) ** 2 - self.prefix**2
        return work_in(FMHA_QUANTS[self.fmha_quant], _KEY_AND_VALUE_DIM * self.batch * self.heads * twice_the_pairs)

    def moved_bytes(self) -> float:
        cached = KV_QUANTS[self.kv_quant].element_bytes * (self.prefix + self.seq)
        return _KEY_AND_VALUE_DIM * self.batch * self.heads * (cached + ACTIVATION_BYTES * self.seq)


class GenerationMla(_Latent):
    """The decode kernel, in which all heads attend to one shared, compressed KV cache."""

    op: Literal["generation_mla"] = "generation_mla"

    def compute_work(self) -> ComputeWork:
        return [("bfloat16", 2.0 * (CACHED_DIM + KV_RANK) * self.batch * self.heads * self.seq)]

    def moved_bytes(self) -> float:
        cached = CACHED_DIM * (self.seq - 1) * KV_QUANTS[self.kv_quant].element_bytes
        return self.batch * (ACTIVATION_BYTES * (CACHED_DIM + KV_RANK) * self.heads + cached)


class MlaBmm(OperatorSpec):
    """A batched matrix product in decode.

    `pre` projects each head's query into the latent space of the cache, and `post` projects its result back. Outside
    that space, a head is `dim` wide.
    """

    op: Literal["mla_bmm"] = "mla_bmm"
    tokens: Whole
    heads: Count
    quant: GemmQuant = "bfloat16"
    side: Literal["pre", "post"] = "pre"
    dim: Count = PLAIN_DIM

    def compute_work(self) -> ComputeWork:
        return work_in(GEMM_QUANTS[self.quant], 2 * self.dim * KV_RANK * self.tokens * self.heads)

    def moved_bytes(self) -> float:
        activations = GEMM_QUANTS[self.quant].element_bytes * self.heads * (self.dim + KV_RANK) * self.tokens
        return activations + self.weight_bytes() if self.tokens else 0.0

    def weight_bytes(self) -> float:
        return GEMM_QUANTS[self.quant].element_bytes * self.heads * self.dim * KV_RANK

    def describe(self) -> str:
        return f"mla_bmm {self.side} {self.tokens}×{self.heads} heads {self.quant}"


Part = Gemm | ContextMla | GenerationMla | MlaBmm


def bmm_quant(quant: GemmQuant) -> GemmQuant:
    """Return the mode of the batched products in a block whose projections have this mode."""
    return "fp8" if GEMM_QUANTS[quant].compute_type in ("fp8", "fp4") else "bfloat16"


class MlaBlock(_Latent):
    """A layer's whole attention, including its projections. Backends fuse these kernels and measure them together."""

    quant: GemmQuant = "bfloat16"
    hidden: Count = 7168
    q_rank: Count = 1536

    @abstractmethod
    def parts(self) -> Mapping[str, OperatorSpec]:
        """Return the kernels by name, in the order in which they run."""

    def compute_work(self) -> ComputeWork:
        return [work for part in self.parts().values() for work in part.compute_work()]

    def moved_bytes(self) -> float:
        return sum(part.moved_bytes() for part in self.parts().values())

    def weight_bytes(self) -> float:
        return sum(part.weight_bytes() for part in self.parts().values())

    def describe(self) -> str:
        return f"{super().describe()}, GEMM {self.quant}"

    def _with_projections(self, tokens: int, core: dict[str, Part]) -> dict[str, Part]:
        return {
            "down_gemm": self._gemm(tokens, self.q_rank + CACHED_DIM, self.hidden),
            "q_up_gemm": self._gemm(tokens, self.heads * (PLAIN_DIM + ROTATED_DIM), self.q_rank),
            **core,
            "proj_gemm": self._gemm(tokens, self.hidden, self.heads * PLAIN_DIM),
        }

    def _gemm(self, m: int, n: int, k: int) -> Gemm:
        # Skip validation, because a product of two sizes may exceed the limit on values that users write.
        return Gemm.model_construct(quant=self.quant, m=m, n=n, k=k)


class ContextMlaBlock(MlaBlock, _Prefill):
    op: Literal["context_mla_block"] = "context_mla_block"

    def parts(self) -> dict[str, Part]:
        core: dict[str, Part] = {
            # A cached prefix is compressed too, so it is expanded again.
            "kv_up_gemm": self._gemm(self.batch * (self.prefix + self.seq), 2 * self.heads * PLAIN_DIM, KV_RANK),
            "attention": ContextMla.model_construct(**self.model_dump(include=set(ContextMla.model_fields) - {"op"})),
        }
        return self._with_projections(self.batch * self.seq, core)


class GenerationMlaBlock(MlaBlock):
    op: Literal["generation_mla_block"] = "generation_mla_block"

    def parts(self) -> dict[str, Part]:
        quant = bmm_quant(self.quant)
        core: dict[str, Part] = {
            "bmm_pre": MlaBmm(tokens=self.batch, heads=self.heads, quant=quant, side="pre"),
            "attention": GenerationMla(batch=self.batch, seq=self.seq, heads=self.heads, kv_quant=self.kv_quant),
            "bmm_post": MlaBmm(tokens=self.batch, heads=self.heads, quant=quant, side="post"),
        }
        return self._with_projections(self.batch, core)
