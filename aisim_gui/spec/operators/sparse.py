"""DeepSeek sparse attention (DSA): latent attention in which an indexer chooses the keys that each query attends to."""

from typing import Literal

from aisim_gui.spec.core.units import Count, Whole
from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork, OperatorSpec
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.spec.operators.latent import CACHED_DIM, KV_RANK, PLAIN_DIM, ROTATED_DIM, MlaBlock, MlaBmm, bmm_quant
from aisim_gui.spec.quant import KV_QUANTS, KvQuant

# An index key is cached in fp8, with one float32 scale.
INDEX_SCALE_BYTES = 4
_SCORE_BYTES = 4


class _Queries(OperatorSpec):
    """A kernel for `seq` new tokens that follow `prefix` cached tokens. In decode, `seq` is 1."""

    op: str
    batch: Whole
    seq: Count
    prefix: Whole = 0
    heads: Count

    def _pairs(self, limit: int) -> int:
        """Count a sequence's pairs of a query and a key, if a query sees at most `limit` keys."""

        def up_to(length: int) -> int:
            short = min(length, limit)
            return short * (short + 1) // 2 + (length - short) * limit

        return up_to(self.prefix + self.seq) - up_to(self.prefix)

    def describe(self) -> str:
        prefix = f", prefix {self.prefix}" if self.prefix else ""
        return f"{self.op} {self.batch}×{self.seq}, {self.heads} heads{prefix}"


class DsaIndexer(_Queries):
    """Scoring every earlier token for each query, and choosing the best."""

    op: Literal["dsa_indexer"] = "dsa_indexer"
    head_dim: Count = 128

    def compute_work(self) -> ComputeWork:
        """Count the FLOPs as bfloat16. Only some devices compute directly on the fp8 keys."""
        return [("bfloat16", 2.0 * self.batch * self.heads * self.head_dim * self._pairs(self.prefix + self.seq))]

    def moved_bytes(self) -> float:
        length = self.prefix + self.seq
        keys, queries = length * (self.head_dim + INDEX_SCALE_BYTES), self.seq * self.heads * self.head_dim
        return float(self.batch * (keys + queries + 2 * _SCORE_BYTES * self._pairs(length)))


class SparseMla(_Queries):
    """The kernel in which each query attends to `topk` tokens of the compressed cache."""

    op: Literal["sparse_mla"] = "sparse_mla"
    topk: Count = 2048
    kv_quant: KvQuant = "bfloat16"

    def compute_work(self) -> ComputeWork:
        return [("bfloat16", 2.0 * (CACHED_DIM + KV_RANK) * self.batch * self.heads * self._pairs(self.topk))]

    def moved_bytes(self) -> float:
        keys = min(self.prefix + self.seq, self.seq * self.topk)
        own = ACTIVATION_BYTES * (CACHED_DIM + KV_RANK) * self.heads * self.seq
        return self.batch * (own + CACHED_DIM * keys * KV_QUANTS[self.kv_quant].element_bytes)


SparsePart = Gemm | MlaBmm | DsaIndexer | SparseMla


class DsaBlock(MlaBlock):
    """A layer's whole sparse attention. With `index_heads` of 0, it uses the keys that an earlier layer chose."""

    key_dim: Count = PLAIN_DIM
    value_dim: Count = PLAIN_DIM
    index_heads: Whole = 64
    index_dim: Count = 128
    topk: Count = 2048

    def describe(self) -> str:
        return f"{super().describe()}, top {self.topk}" + ", no indexer" * (not self.index_heads)

    def _parts(self, seq: int, prefix: int) -> dict[str, SparsePart]:
        tokens, heads, quant = self.batch * seq, self.heads, bmm_quant(self.quant)
        indexer: dict[str, SparsePart] = {}
        if self.index_heads:
            indexer = {
                "index_q_gemm": self._gemm(tokens, self.index_heads * self.index_dim, self.q_rank),
                "index_k_gemm": self._gemm(tokens, self.index_dim + self.index_heads, self.hidden),
                "indexer": DsaIndexer(
                    batch=self.batch, seq=seq, prefix=prefix, heads=self.index_heads, head_dim=self.index_dim
                ),
            }
        bmm = MlaBmm.model_construct(tokens=tokens, heads=heads, quant=quant, dim=self.key_dim)
        return {
            "down_gemm": self._gemm(tokens, self.q_rank + CACHED_DIM, self.hidden),
            "q_up_gemm": self._gemm(tokens, heads * (self.key_dim + ROTATED_DIM), self.q_rank),
            **indexer,
            "bmm_pre": bmm,
            "attention": SparseMla(
                batch=self.batch, seq=seq, prefix=prefix, heads=heads, topk=self.topk, kv_quant=self.kv_quant
            ),
            "bmm_post": bmm.model_copy(update={"side": "post", "dim": self.value_dim}),
            "proj_gemm": self._gemm(tokens, self.hidden, heads * self.value_dim),
        }


class ContextDsaBlock(DsaBlock):
    op: Literal["context_dsa_block"] = "context_dsa_block"
    prefix: Whole = 0

    def parts(self) -> dict[str, SparsePart]:
        return self._parts(self.seq, self.prefix)

    def describe(self) -> str:
        return super().describe() + (f", prefix {self.prefix}" if self.prefix else "")


class GenerationDsaBlock(DsaBlock):
    op: Literal["generation_dsa_block"] = "generation_dsa_block"

    def parts(self) -> dict[str, SparsePart]:
        return self._parts(1, self.seq - 1)
