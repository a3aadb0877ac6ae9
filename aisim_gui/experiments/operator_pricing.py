"""The job that prices an operator query, and the tables and charts that it returns."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.chart_data import Chart
from aisim_gui.experiments.operator_query import NEEDS_A_MODEL, OperatorQuery, Stage, View
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.files.stamps import Stamp, stamps_of
from aisim_gui.spec.step_settings import Mode
from aisim_gui.spec.system import load_system, with_system_overrides

if TYPE_CHECKING:
    from aisim_gui.experiments.operator_charts import Asking
    from aisim_gui.operators import (
        Basis,
        Bound,
        Breakdown,
        Cost,
        Memory,
        ModelStep,
        PricedOperator,
        Pricer,
        Source,
        Throughput,
    )
    from aisim_gui.operators.evidence import Band

_STAGES: tuple[Stage, ...] = ("prefill", "decode")


@dataclass(frozen=True, slots=True)
class OperatorRow:
    """One priced operator.

    `cost`, `math_ms` and `mem_ms` are totals over its `count` runs. `share` is its fraction of the sheet's time.
    """

    position: int
    name: str
    description: str
    count: int
    cost: "Cost"
    each_ms: float
    share: float
    math_ms: float
    mem_ms: float
    moves_over: Literal["memory", "link"]
    bound: "Bound | None"

    def share_of_time(self, part_ms: float) -> float:
        return part_ms / self.cost.latency_ms if part_ms else 0.0


@dataclass(frozen=True, slots=True)
class Sheet:
    """The priced operators of one stage in execution order, and their totals. Only a model step has `throughput`."""

    title: str
    operators: tuple[OperatorRow, ...]
    total: "Cost"
    share_by_source: "dict[Source, float]"
    share_by_basis: "dict[Basis, float]"
    energy_is_complete: bool
    known_band: "tuple[Band, float] | None"
    throughput: "Throughput | None" = None

    def share_by_bound(self) -> "dict[Bound, float]":
        """Return the fraction of the total latency that each limit bounds, largest first."""
        shares: dict[Bound, float] = {}
        for row in self.operators:
            if row.bound:
                shares[row.bound] = shares.get(row.bound, 0.0) + row.share
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


@dataclass(frozen=True, slots=True)
class Answer:
    """The result of pricing a query: a sheet and charts for each stage.

    An operator list has no stages, so both stages have the same sheet. `charts` belong to `view`. They are keyed by
    operator if the view shows one operator at a time, and otherwise by "". `versions` lists the available tables, and
    `stamps` identifies the files that were read.
    """

    subject: str
    setting: str
    sheets: dict[Stage, Sheet]
    warnings: tuple[str, ...] = ()
    memory: "Memory | None" = None
    view: View = "operators"
    charts: dict[Stage, dict[str, Chart]] = field(default_factory=dict)
    versions: tuple[tuple[str, str], ...] = ()
    stamps: dict[Path, Stamp] = field(default_factory=dict, compare=False)


def price(query: OperatorQuery, open_system: OpenSystem | None = None) -> Answer:
    """Price a query, reading its files again. Raises InputError.

    If the query names the open system's file, `open_system` is used instead, so that unsaved edits count.
    """
    # Imported here, so that the window starts without the pricing modules.
    from aisim_gui.operators import price_model
    from aisim_gui.operators.tables.catalog import backends_and_versions
    from aisim_gui.operators.tables.input_files import files_behind
    from aisim_gui.spec.files.documents import read_document
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.operators import read_operator_list

    path, pricer = query.subject.path, pricer_for(query, open_system)
    stamps = stamps_of(files_behind(pricer.system, *query.tables or ()))
    setting = f"{'edited ' * bool(pricer.system.unedited)}{pricer.system.name}"
    if query.subject.kind == "operators":
        entries = read_operator_list(read_document(path))
        breakdown = pricer.price_all(entries)
        sheet = sheet_of(counted(len(entries), "operator"), breakdown)
        answer = Answer(path.stem, f"{setting}, {query.mode} mode", dict.fromkeys(_STAGES, sheet), breakdown.warnings)
        charts = dict.fromkeys(_STAGES, _charts(query, pricer, breakdown))
    else:
        model = load_model(path)

        @lru_cache
        def step_of(**changes: Any) -> "ModelStep":
            return price_model(pricer, model, query.request(**changes))

        answer = _model_answer(step_of(), setting, query.mode)
        charts = {stage: _step_charts(query, pricer, step_of, stage) for stage in _STAGES}
    warnings = tuple(dict.fromkeys((*pricer.doubts, *answer.warnings)))
    versions = tuple(backends_and_versions(pricer.system))
    return replace(answer, warnings=warnings, view=query.view, charts=charts, versions=versions, stamps=stamps)


def pricer_for(query: OperatorQuery, open_system: OpenSystem | None) -> "Pricer":
    from aisim_gui.operators import Pricer

    is_open = open_system is not None and query.system.absolute() == open_system.path
    system = open_system.read() if open_system and is_open else load_system(query.system)
    return Pricer.of(query.pricing(), with_system_overrides(system, query.overrides))


def _model_answer(step: "ModelStep", system: str, mode: Mode) -> Answer:
    settings = step.plan.settings
    tokens = f"{settings.batch:,} × {counted(settings.isl, 'token')}"
    sheets: dict[Stage, Sheet] = {
        "prefill": sheet_of(f"Prefill of {tokens}", step.prefill, "context_"),
        "decode": sheet_of(f"Decode step after {tokens}", step.decode, "generation_"),
    }
    sheets = {stage: replace(sheet, throughput=step.throughput(stage)) for stage, sheet in sheets.items()}
    modes = dict.fromkeys((*step.plan.weights.gemm_modes, *step.plan.weights.expert_modes))
    setting = f"{settings.gpus:,} × {system}, {' and '.join(modes)}, {mode} mode"
    return Answer(step.plan.model.name, setting, sheets, step.warnings, step.memory)


def _charts(query: OperatorQuery, pricer: "Pricer", breakdown: "Breakdown") -> dict[str, Chart]:
    from aisim_gui.experiments import operator_charts

    match query.view:
        case "operators" | "graph":
            return {}
        case "measured":
            return operator_charts.measured_around(pricer, breakdown)
        case "roofline":
            return {"": operator_charts.roofline(pricer, breakdown)}
    return {"": NEEDS_A_MODEL}


def _step_charts(query: OperatorQuery, pricer: "Pricer", step_of: "Asking", stage: Stage) -> dict[str, Chart]:
    from aisim_gui.experiments import operator_charts

    match query.view:
        case "layers":
            return {"": operator_charts.by_layer(getattr(step_of(), stage))}
        case "memory":
            return {"": operator_charts.memory(step_of, query.request())}
        case "scaling":
            return {"": operator_charts.scaling(step_of, query.request(), stage)}
    return _charts(query, pricer, getattr(step_of(), stage))


def sheet_of(title: str, breakdown: "Breakdown", prefix: str = "") -> Sheet:
    total_ms = breakdown.total.latency_ms
    operators = tuple(
        operator_row(position, priced, total_ms, prefix) for position, priced in enumerate(breakdown.operators)
    )
    shares = breakdown.share_by_source(), breakdown.share_by_basis()
    return Sheet(title, operators, breakdown.total, *shares, breakdown.energy_is_complete, breakdown.known_band)


def operator_row(position: int, priced: "PricedOperator", total_ms: float, prefix: str = "") -> OperatorRow:
    cost = priced.cost
    return OperatorRow(
        position=position,
        name=priced.name.removeprefix(prefix),
        description=priced.operator.describe(),
        count=priced.count,
        cost=cost,
        each_ms=cost.latency_ms / priced.count if priced.count else 0.0,
        share=cost.latency_ms / total_ms if total_ms else 0.0,
        math_ms=cost.sol.math_ms if cost.sol else 0.0,
        mem_ms=cost.sol.mem_ms if cost.sol else 0.0,
        moves_over="link" if priced.operator.communicates else "memory",
        bound=priced.bound,
    )
