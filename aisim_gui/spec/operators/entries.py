"""Reading operator files, and the entry type that operator files and model steps share."""

from dataclasses import dataclass, field
from typing import Any, get_args

from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Whole
from aisim_gui.spec.core.validation import FORMAT, Format, Name, Spec, records_in, validate
from aisim_gui.spec.operators.communication import P2P, Collective, CustomAllReduce, Nccl
from aisim_gui.spec.operators.dense import ContextAttention, Elementwise, Embedding, Gemm, GenerationAttention
from aisim_gui.spec.operators.experts import Moe, MoeCombine, MoeDispatch
from aisim_gui.spec.operators.latent import ContextMla, ContextMlaBlock, GenerationMla, GenerationMlaBlock, MlaBmm
from aisim_gui.spec.operators.recurrent import ContextConv, ContextScan, GenerationConv, GenerationScan
from aisim_gui.spec.operators.sparse import ContextDsaBlock, DsaIndexer, GenerationDsaBlock, SparseMla
from aisim_gui.spec.parallelism import OperatorRole

MAX_OPERATORS = 20_000

Operator = (
    Gemm
    | ContextAttention
    | GenerationAttention
    | Elementwise
    | Embedding
    | P2P
    | CustomAllReduce
    | Nccl
    | Moe
    | MoeDispatch
    | MoeCombine
    | ContextMla
    | GenerationMla
    | MlaBmm
    | ContextMlaBlock
    | GenerationMlaBlock
    | DsaIndexer
    | SparseMla
    | ContextDsaBlock
    | GenerationDsaBlock
    | ContextConv
    | GenerationConv
    | ContextScan
    | GenerationScan
)
AttentionBlock = ContextMlaBlock | GenerationMlaBlock | ContextDsaBlock | GenerationDsaBlock
OPERATORS: dict[str, type[Operator]] = {kind.model_fields["op"].default: kind for kind in get_args(Operator)}


def read_operator(record: Record) -> Operator:
    """Build the operator that the record's `op` names. Raises InputError."""
    op = record.get("op")
    if op is None:
        raise record.error("op", f"is required; choose from {', '.join(OPERATORS)}")
    if op in get_args(Collective):
        raise record.error("op", f"write a collective as op: nccl, collective: {op}")
    if not isinstance(op, str) or op not in OPERATORS:
        raise record.error("op", f"unknown operator {quoted(op)}" + suggestion(op, OPERATORS))
    return validate(OPERATORS[op], record)


@dataclass(frozen=True, slots=True)
class OperatorEntry:
    """An operator that runs `count` times.

    `written` gives the file and line for an error in pricing. Only the operators of a model step have a `placement`.
    """

    name: str
    operator: Operator
    count: int = 1
    written: Record = field(default_factory=Record, compare=False, repr=False)
    placement: OperatorRole | None = None


class _Label(Spec):
    name: Name | None = None
    count: Whole = 1


class _OperatorFile(Spec):
    format: Format = FORMAT
    name: Name | None = None
    description: str | None = None
    operators: Any


def read_operator_list(document: Record) -> list[OperatorEntry]:
    """Read the entries of an operator file. Raises InputError with the problems of all the entries."""
    validate(_OperatorFile, document)
    records = records_in(document, "operators")
    if not records:
        raise document.error("operators", "needs at least one operator, such as {op: gemm, m: 64, n: 4096, k: 4096}")
    if len(records) > MAX_OPERATORS:
        raise document.error("operators", f"has {len(records):,} entries, past the limit of {MAX_OPERATORS:,}")
    entries, problems = [], Problems()
    for record in records:
        with problems.gathered():
            entries.append(_read_entry(record))
    problems.raise_if_any()
    return entries


def _read_entry(record: Record) -> OperatorEntry:
    label = validate(_Label, record.holding(item for item in record.items() if item[0] in _Label.model_fields))
    operator = read_operator(record.holding(item for item in record.items() if item[0] not in _Label.model_fields))
    return OperatorEntry(label.name or operator.describe(), operator, label.count, record)
