"""The blocks that a model's layers are made of: their sizes, their weight matrices and what they cache."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, ValidationInfo, field_validator

from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.operators import ACTIVATION_BYTES
from aisim_gui.spec.operators.experts import Distribution
from aisim_gui.spec.operators.latent import CACHED_DIM, KV_RANK, PLAIN_DIM, ROTATED_DIM
from aisim_gui.spec.operators.recurrent import STATE_BYTES, Rule, StateType
from aisim_gui.spec.operators.sparse import INDEX_SCALE_BYTES
from aisim_gui.spec.parallelism import shard
from aisim_gui.spec.quant import GemmQuant, MoeQuant

WIDTH, WIDTH_OR_ZERO = Quantity(whole=True, positive=True, largest=1e7), Quantity(whole=True, largest=1e7)
Width = Annotated[int, BeforeValidator(WIDTH)]
WidthOrZero = Annotated[int, BeforeValidator(WIDTH_OR_ZERO)]


@dataclass(frozen=True, slots=True)
class Projection:
    """Weight matrices that share an input `k` wide, and so run as one GEMM. `widths` has each one's output width."""

    k: int
    widths: dict[str, int]


@dataclass(frozen=True, slots=True)
class Cache:
    """What a block keeps on one GPU for a request: `token_bytes` for each token in its window, and `state_bytes`."""

    token_bytes: float = 0.0
    window: int = 0
    state_bytes: float = 0.0


class BlockSpec(Spec):
    """A block. Its matrices are in the mode `quant`, except those that `quants` names."""

    type: str
    quant: GemmQuant = "bfloat16"
    quants: dict[str, GemmQuant] = {}  # noqa: RUF012 (pydantic copies a default)

    def __hash__(self) -> int:
        return hash(tuple(frozenset(each.items()) if isinstance(each, dict) else each for each in vars(self).values()))

    @abstractmethod
    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        """Return one of `tp` GPUs' share of the matrices, by the name of their GEMM."""

    @property
    def matrices(self) -> list[str]:
        return [name for projection in self.projections(1).values() for name in projection.widths]

    def mode_of(self, matrix: str) -> GemmQuant:
        return self.quants.get(matrix, self.quant)

    def parameters(self, hidden: int, active: bool = False) -> int:
        """Count the weights, or with `active` only those that one token uses."""
        return sum(each.k * sum(each.widths.values()) for each in self.projections(hidden).values())


class MixerSpec(BlockSpec):
    """A block that mixes a token with earlier ones. Tensor parallelism divides its `heads`."""

    heads: Width

    @abstractmethod
    def cache(self, tp: int, element_bytes: float) -> Cache: ...


def _check_divides_heads(shared: int, info: ValidationInfo) -> int:
    if info.data.get("heads", shared) % shared:
        raise ValueError(f"must divide heads ({info.data['heads']}), found {shared}")
    return shared


class Attention(MixerSpec):
    """Multi-head or grouped-query attention.

    A token sees the last `window` tokens or, if `chunked`, the earlier tokens of its own chunk of that length.
    `qk_norm` normalises the queries and keys of each head, or of all the layer's heads together.
    """

    type: Literal["attention"] = "attention"
    kv_heads: Width
    head_dim: Width
    value_dim: Width | None = None
    window: WidthOrZero = 0
    chunked: bool = False
    qk_norm: Literal["none", "per_head", "per_layer"] = "none"
    output_gate: bool = False
    keys_are_values: bool = False

    _check_kv_heads = field_validator("kv_heads")(_check_divides_heads)

    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        heads, kv_heads, value_dim = self.heads // tp, shard(self.kv_heads, tp), self.value_dim or self.head_dim
        widths = {"q_proj": heads * (self.head_dim + value_dim * self.output_gate), "k_proj": kv_heads * self.head_dim}
        widths |= {} if self.keys_are_values else {"v_proj": kv_heads * value_dim}
        return {"qkv_gemm": Projection(hidden, widths), "proj_gemm": Projection(heads * value_dim, {"o_proj": hidden})}

    def cache(self, tp: int, element_bytes: float) -> Cache:
        elements = shard(self.kv_heads, tp) * (self.head_dim + (self.value_dim or self.head_dim))
        return Cache(elements * element_bytes, self.window)


class LatentAttention(MixerSpec):
    """Multi-head latent attention (MLA).

    With `topk`, a token attends only to that many tokens. An indexer of `index_heads` chooses them or, if there is
    none, the last layer that has one.
    """

    type: Literal["latent_attention"] = "latent_attention"
    q_rank: Width
    topk: WidthOrZero = 0
    index_heads: WidthOrZero = 0
    index_dim: Width = 128
    key_dim: Width = PLAIN_DIM
    value_dim: Width = PLAIN_DIM
    output_gate: bool = False

    @field_validator("index_heads", "key_dim", "value_dim")
    @classmethod
    def _check_needs_topk(cls, size: int, info: ValidationInfo) -> int:
        if size != (usual := cls.model_fields[str(info.field_name)].default) and info.data.get("topk") == 0:
            raise ValueError(f"must be {usual} for aisim to price latent attention without topk, found {size}")
        return size

    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        heads = self.heads // tp
        indexer = {
            "index_q_gemm": Projection(self.q_rank, {"indexer.wq_b": self.index_heads * self.index_dim}),
            "index_k_gemm": Projection(hidden, {"indexer.wk": self.index_dim + self.index_heads}),
        }
        return {
            **({"gate_gemm": Projection(hidden, {"g_proj": heads * self.value_dim})} if self.output_gate else {}),
            "down_gemm": Projection(hidden, {"q_a_proj": self.q_rank, "kv_a_proj_with_mqa": CACHED_DIM}),
            "q_up_gemm": Projection(self.q_rank, {"q_b_proj": heads * (self.key_dim + ROTATED_DIM)}),
            **(indexer if self.index_heads else {}),
            "kv_up_gemm": Projection(KV_RANK, {"kv_b_proj": heads * (self.key_dim + self.value_dim)}),
            "proj_gemm": Projection(heads * self.value_dim, {"o_proj": hidden}),
        }

    def cache(self, tp: int, element_bytes: float) -> Cache:
        return Cache(CACHED_DIM * element_bytes + (self.index_dim + INDEX_SCALE_BYTES) * bool(self.index_heads))


class Recurrent(MixerSpec):
    """Linear attention or a state-space block. Each head keeps a state of `key_dim` × `value_dim`.

    In Mamba-2's terms, `key_heads` is the number of groups and `key_dim` the state size.
    """

    type: Literal["recurrent"] = "recurrent"
    rule: Rule
    key_heads: Width
    key_dim: Width
    value_dim: Width
    conv_width: Width = 4
    state: StateType = "float32"

    _check_key_heads = field_validator("key_heads")(_check_divides_heads)

    def channels(self, tp: int) -> int:
        """Return one GPU's width of queries, keys and values, which all pass through the convolution."""
        return 2 * shard(self.key_heads, tp) * self.key_dim + self.heads // tp * self.value_dim

    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        heads, keys = self.heads // tp, shard(self.key_heads, tp) * self.key_dim
        values = heads * self.value_dim
        if self.rule == "kda":
            # Each key channel has its own decay, from a product of two thin matrices.
            widths = {"q_proj": keys, "k_proj": keys, "v_proj": values, "g_proj": values, "b_proj": heads}
            return {
                "in_gemm": Projection(hidden, widths | {"f_a_proj": self.key_dim}),
                "decay_gemm": Projection(self.key_dim, {"f_b_proj": keys}),
                "out_gemm": Projection(values, {"o_proj": hidden}),
            }
        widths = {"in_proj": self.channels(tp) + values + heads}
        if self.rule == "gdn":
            widths = {"in_proj_qkv": self.channels(tp), "in_proj_z": values, "in_proj_b": heads, "in_proj_a": heads}
        return {"in_gemm": Projection(hidden, widths), "out_gemm": Projection(values, {"out_proj": hidden})}

    def cache(self, tp: int, element_bytes: float) -> Cache:
        scan_bytes = self.heads // tp * self.key_dim * self.value_dim * STATE_BYTES[self.state]
        return Cache(state_bytes=scan_bytes + self.channels(tp) * (self.conv_width - 1) * ACTIVATION_BYTES)


def _ffn_projections(hidden: int, width: int, gated: bool) -> tuple[Projection, Projection]:
    widths = dict.fromkeys(("gate_proj", "up_proj") if gated else ("up_proj",), width)
    return Projection(hidden, widths), Projection(width, {"down_proj": hidden})


class Ffn(BlockSpec):
    """A dense feed-forward network. A `gated` one has three matrices, and any other two."""

    type: Literal["ffn"] = "ffn"
    width: Width
    gated: bool = True

    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        first, second = _ffn_projections(hidden, shard(self.width, tp), self.gated)
        return {"gate_ffn1_gemm": first, "ffn2_gemm": second}


class Experts(BlockSpec):
    """A mixture of `count` experts, each `width` wide. A token visits `topk`, and a shared expert `shared_width` wide.

    With `latent`, tokens are projected to that width before they reach the routed experts, and back afterwards.
    `moe_quant` is the routed experts' mode, which otherwise follows `quant`.
    """

    type: Literal["experts"] = "experts"
    count: Width
    topk: Width
    width: Width
    shared_width: WidthOrZero = 0
    latent: WidthOrZero = 0
    gated: bool = True
    distribution: Distribution = "power_law_1.2"
    moe_quant: MoeQuant | None = None

    @field_validator("topk")
    @classmethod
    def _check_topk(cls, topk: int, info: ValidationInfo) -> int:
        if topk > info.data.get("count", topk):
            raise ValueError(f"must not be more than the {info.data['count']} experts, found {topk}")
        return topk

    def projections(self, hidden: int, tp: int = 1) -> dict[str, Projection]:
        """Return the matrices other than the router's and the routed experts'."""
        projections = {}
        if self.shared_width:
            first, second = _ffn_projections(hidden, shard(self.shared_width, tp), self.gated)
            projections = {"shared_gate_up_gemm": first, "shared_ffn2_gemm": second}
        if self.latent:
            projections["latent_down_gemm"] = Projection(hidden, {"fc1_latent_proj": self.latent})
            projections["latent_up_gemm"] = Projection(self.latent, {"fc2_latent_proj": hidden})
        return projections

    def parameters(self, hidden: int, active: bool = False) -> int:
        each = (2 + self.gated) * (self.latent or hidden) * self.width
        return super().parameters(hidden) + hidden * self.count + each * (self.topk if active else self.count)


Mixer = Attention | LatentAttention | Recurrent
FeedForward = Ffn | Experts
Block = Mixer | FeedForward
BLOCKS: dict[str, type[Block]] = {kind.model_fields["type"].default: kind for kind in get_args(Block)}
