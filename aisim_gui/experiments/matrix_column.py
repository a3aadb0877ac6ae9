"""The job that prices one system's column of the matrix."""

from dataclasses import dataclass
from pathlib import Path

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.operator_query import OperatorQuery, Stage
from aisim_gui.operators import Pricer
from aisim_gui.operators.matrix.column import Column, Refusal, list_column, step_column
from aisim_gui.operators.step.throughput import PHASES
from aisim_gui.operators.tables.input_files import files_behind
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.files.stamps import Stamp, stamps_of
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import read_operator_list
from aisim_gui.spec.system import load_system, with_system_overrides


@dataclass(frozen=True)
class PricedColumn:
    """A system's column in each stage. `subject` says what was priced, and `stamps` identifies the files read."""

    subject: str
    stages: dict[Stage, Column]
    stamps: dict[Path, Stamp]


def price_column(name: str, query: OperatorQuery, edited: OpenSystem | None) -> PricedColumn:
    """Price the query's system, or `edited` in its place.

    A mistake in the system refuses only its column. Raises InputError for a mistake that all the columns share.
    """
    stamps = stamps_of(query.files)
    if query.subject.kind == "operators":
        entries = read_operator_list(read_document(query.subject.path))
        subject = f"{query.subject.path.stem}, {counted(len(entries), 'operator')}"
    else:
        model, request = load_model(query.subject.path), query.request()
        tokens = counted(request.isl, "token") + f" ({request.prefix:,} cached)" * bool(request.prefix)
        subject = f"{model.name}, {request.batch:,} × {tokens} on {counted(request.gpus, 'GPU')}"

    def refused(error: InputError) -> PricedColumn:
        column = Column(name, failure=Refusal.of(error, "cannot be read"))
        return PricedColumn(subject, dict.fromkeys(PHASES, column), stamps)

    try:
        system = edited.read() if edited else load_system(query.system)
    except InputError as error:
        return refused(error)
    system = with_system_overrides(system, query.overrides)
    try:
        pricer = Pricer.of(query.pricing(), system)
        stamps |= stamps_of(files_behind(system, *query.tables or ()))
    except InputError as error:
        return refused(error)
    if query.subject.kind == "operators":
        return PricedColumn(subject, dict.fromkeys(PHASES, list_column(name, pricer, entries)), stamps)
    return PricedColumn(subject, {phase: step_column(name, pricer, model, request, phase) for phase in PHASES}, stamps)
