"""Operators as users write them, and the work that each one is: FLOPs and bytes, on one device."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import ValidationInfo, field_validator

from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.errors import Problems, quoted, suggestion
from aisim_gui.spec.quant import (
    COMM_QUANTS,
    FMHA_QUANTS,
    GEMM_QUANTS,
    KV_QUANTS,
    CommQuant,
    FmhaQuant,
    GemmQuant,
    KvQuant,
    Quant,
)
from aisim_gui.spec.record import Record
from aisim_gui.spec.units import Count, Whole, counted, format_bytes
from aisim_gui.spec.validation import FORMAT, Format, Name, Spec, records_in, validate

Mode = Literal["sol", "empirical", "silicon", "hybrid"]
MODES: tuple[Mode, ...] = get_args(Mode)
Collective = Literal["all_reduce", "all_gather", "reduce_scatter", "alltoall"]
ComputeWork = list[tuple[ComputeType, float]]

ACTIVATION_BYTES = 2
MAX_OPERATORS = 20_000
_NOT_PRICED = ("moe", "moe_dispatch", "moe_combine", "context_mla", "generation_mla", "mla_bmm")


class _Operator(Spec):
    def compute_work(self) -> ComputeWork:
        """FLOPs by compute type. Empty for an operator that only moves bytes."""
        return []

    @abstractmethod
    def moved_bytes(self) -> float:
        """The least that one device must move: through its memory, or for communication over its link."""

    @abstractmethod
    def describe(self) -> str:
        """One line for people."""


def _work(quant: Quant, flops: float) -> ComputeWork:
    return [(quant.compute_type, float(flops))] if quant.compute_type else []


class Gemm(_Operator):
    """`m` tokens of width `k` become width `n`."""

    op: Literal["gemm"] = "gemm"
    quant: GemmQuant = "bfloat16"
    m: Whole
    n: Count
    k: Count

    def compute_work(self) -> ComputeWork:
        return _work(GEMM_QUANTS[self.quant], 2 * self.m * self.n * self.k)

    def moved_bytes(self) -> float:
        elements = self.m * self.n + self.m * self.k + self.n * self.k
        return GEMM_QUANTS[self.quant].element_bytes * elements if self.m else 0.0

    def describe(self) -> str:
        return f"gemm {self.m}×{self.n}×{self.k} {self.quant}"


class _Attention(_Operator):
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
        return _work(FMHA_QUANTS[self.fmha_quant], 4 * self.batch * self.heads * self.head_dim * pairs)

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


class Elementwise(_Operator):
    """Reads `dim_in` and writes `dim_out` 16-bit values for each token."""

    op: Literal["elementwise"] = "elementwise"
    tokens: Whole
    dim_in: Whole
    dim_out: Whole

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * (self.dim_in + self.dim_out))

    def describe(self) -> str:
        return f"elementwise {self.tokens}×({self.dim_in} in, {self.dim_out} out)"


class _Activations(_Operator):
    op: str
    tokens: Whole
    hidden: Count

    def moved_bytes(self) -> float:
        return float(ACTIVATION_BYTES * self.tokens * self.hidden)

    def describe(self) -> str:
        return f"{self.op} {self.tokens}×{self.hidden}"


class Embedding(_Activations):
    op: Literal["embedding"] = "embedding"


class P2P(_Activations):
    """Activations handed from one pipeline stage to the next."""

    op: Literal["p2p"] = "p2p"


def _share_sent(gpus: int) -> float:
    """Of a buffer spread over the group, the part that is on the other GPUs."""
    return (gpus - 1) / gpus


class CustomAllReduce(_Operator):
    """An inference backend's own all-reduce of 16-bit elements."""

    op: Literal["custom_allreduce"] = "custom_allreduce"
    gpus: Count
    elements: Whole

    def moved_bytes(self) -> float:
        return 2 * ACTIVATION_BYTES * self.elements * _share_sent(self.gpus)

    def describe(self) -> str:
        return f"custom_allreduce {format_bytes(ACTIVATION_BYTES * self.elements)} on {counted(self.gpus, 'GPU')}"


class Nccl(_Operator):
    """A collective of NCCL or oneCCL. `elements` counts the whole buffer."""

    op: Literal["nccl"] = "nccl"
    collective: Collective
    gpus: Count
    elements: Whole
    dtype: CommQuant = "half"

    @property
    def buffer_bytes(self) -> float:
        return COMM_QUANTS[self.dtype].element_bytes * self.elements

    def moved_bytes(self) -> float:
        passes = 2 if self.collective == "all_reduce" else 1
        return passes * self.buffer_bytes * _share_sent(self.gpus)

    def describe(self) -> str:
        return f"nccl {self.collective} {format_bytes(self.buffer_bytes)} on {counted(self.gpus, 'GPU')}"


Operator = Gemm | ContextAttention | GenerationAttention | Elementwise | Embedding | P2P | CustomAllReduce | Nccl
OPERATORS: dict[str, type[Operator]] = {kind.model_fields["op"].default: kind for kind in get_args(Operator)}


def read_operator(record: Record) -> Operator:
    """The operator that the record's `op` names. Raises InputError."""
    op = record.get("op")
    if op is None:
        raise record.error("op", f"is required; choose from {', '.join(OPERATORS)}")
    if op in _NOT_PRICED:
        raise record.error("op", f"{op} is not supported yet; choose from {', '.join(OPERATORS)}")
    if op in get_args(Collective):
        raise record.error("op", f"write a collective as op: nccl, collective: {op}")
    if not isinstance(op, str) or op not in OPERATORS:
        raise record.error("op", f"unknown operator {quoted(op)}" + suggestion(op, OPERATORS))
    return validate(OPERATORS[op], record)


@dataclass(frozen=True, slots=True)
class OperatorEntry:
    """An operator that runs `count` times. `written` is where to point when it cannot be priced."""

    name: str
    operator: Operator
    count: int = 1
    written: Record = field(default_factory=Record, compare=False, repr=False)


class _Label(Spec):
    name: Name | None = None
    count: Whole = 1


class _OperatorFile(Spec):
    format: Format = FORMAT
    name: Name | None = None
    description: str | None = None
    operators: Any


def read_operator_list(document: Record) -> list[OperatorEntry]:
    """The entries of an operator file. Raises InputError with the problems of all of them."""
    validate(_OperatorFile, document)
    records = records_in(document, "operators")
    if not records:
        raise document.error("operators", "needs at least one operator, such as {op: gemm, m: 64, n: 4096, k: 4096}")
    if len(records) > MAX_OPERATORS:
        raise document.error("operators", f"has {len(records):,} entries, past the limit of {MAX_OPERATORS:,}")
    entries, problems = [], Problems()
    for record in records:
        with problems.gathered():
            entries.append(_entry(record))
    problems.raise_if_any()
    return entries


def _entry(record: Record) -> OperatorEntry:
    label = validate(_Label, record.holding(item for item in record.items() if item[0] in _Label.model_fields))
    operator = read_operator(record.holding(item for item in record.items() if item[0] not in _Label.model_fields))
    return OperatorEntry(label.name or operator.describe(), operator, label.count, record)
