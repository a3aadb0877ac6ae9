"""`Matrix`: operators against systems, with the best system in each row."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from aisim_gui.operators.breakdown import PricedOperator
from aisim_gui.operators.cost import Cost
from aisim_gui.operators.matrix.column import Column, Refusal, RowKey, list_column, step_column
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.throughput import PHASES, Phase
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.files.names import distinct_names
from aisim_gui.spec.model_config import ModelConfig
from aisim_gui.spec.operators import Operator, OperatorEntry
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import System, load_system

SystemLike = Pricer | System | str | Path

_RATES = "tokens_per_s", "tokens_per_s_per_gpu", "tokens_per_s_per_user", "pipelined_tokens_per_s"
CSV_COLUMNS = (
    *("phase", "operator", "system", "latency_ms", "low_ms", "high_ms", "source", "basis", "best", "refusal"),
    *_RATES,
    *("memory_bytes", "fits"),
)


@dataclass(frozen=True, slots=True)
class MatrixRow:
    """One operator. `cells` maps each system that runs it to a price or a refusal. `best` names the fastest systems."""

    key: RowKey
    cells: dict[str, PricedOperator | Refusal]
    best: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.key[0]


@dataclass(frozen=True)
class Matrix:
    """`phase` is None for a list of operators. The columns have distinct names."""

    columns: tuple[Column, ...]
    phase: Phase | None = None

    @cached_property
    def ranking(self) -> tuple[Column, ...]:
        """The systems that can run all the operators, the fastest first."""
        able = (column for column in self.columns if not column.refusal)
        return tuple(sorted(able, key=lambda column: column.total.latency_ms if column.total else 0))

    @cached_property
    def best(self) -> tuple[str, ...]:
        """The systems with the least total time. There are none if all the systems tie."""
        return self._fastest({column.system: column.total.latency_ms for column in self.ranking if column.total})

    @cached_property
    def rows(self) -> tuple[MatrixRow, ...]:
        """The operators in execution order. Systems may differ in their operators, as in how they reach experts."""
        return tuple(map(self._row, _merged([list(column.cells) for column in self.columns])))

    def as_json(self) -> dict[str, object]:
        def cell_json(cell: PricedOperator | Refusal | None) -> object:
            return {"refusal": asdict(cell)} if isinstance(cell, Refusal) else cell and cell.as_json()

        operators = [
            {"name": row.name, "best": row.best, "cells": [cell_json(row.cells.get(c.system)) for c in self.columns]}
            for row in self.rows
        ]
        return {"best": self.best, "systems": [column.as_json() for column in self.columns], "operators": operators}

    def csv_rows(self) -> Iterator[list[object]]:
        """Yield each system's total, whose operator is empty, and then each cell. None stands for an unknown value."""
        for column in self.columns:
            rates = (getattr(column.throughput, key, None) for key in _RATES)
            held = (column.memory.total_bytes, column.memory.fits) if column.memory else (None, None)
            reason = column.refusal.reason if column.refusal else None
            is_best = column.system in self.best
            yield [self.phase, None, column.system, *_cost_fields(column.total), is_best, reason, *rates, *held]
        for row in self.rows:
            for system, cell in row.cells.items():
                cost, reason = (None, cell.reason) if isinstance(cell, Refusal) else (cell.cost, None)
                fields = [self.phase, row.name, system, *_cost_fields(cost), system in row.best, reason]
                yield fields + [None] * (len(CSV_COLUMNS) - len(fields))

    def may_win(self, column: Column) -> bool:
        """Whether a system competes in each row. A list's operators are independent, but a step's are not."""
        return not (self.phase and column.refusal)

    def _row(self, key: RowKey) -> MatrixRow:
        cells = {column.system: column.cells[key] for column in self.columns if key in column.cells}
        times_ms = {
            column.system: cell.cost.latency_ms
            for column in self.columns
            if isinstance(cell := cells.get(column.system), PricedOperator) and self.may_win(column)
        }
        # A system that runs the operator less often does that work in other rows, so this row has no fair winner.
        counts = {getattr(cells.get(column.system), "count", None) for column in self.ranking}
        return MatrixRow(key, cells, self._fastest(times_ms) if len(counts) <= 1 else ())

    def _fastest(self, times_ms: Mapping[str, float]) -> tuple[str, ...]:
        least_ms = min(times_ms.values(), default=0.0)
        best = tuple(system for system, time_ms in times_ms.items() if math.isclose(time_ms, least_ms, rel_tol=1e-9))
        is_no_contest = len(self.columns) == 1 or 1 < len(best) == len(times_ms)
        return () if is_no_contest else best


def price_matrix(
    systems: Iterable[SystemLike] | Mapping[str, SystemLike],
    subject: ModelConfig | Iterable[Operator | OperatorEntry],
    settings: StepSettings | None = None,
    phase: Phase = "prefill",
) -> Matrix:
    """Price one phase of a model's step, or a list of operators, on each system. A mapping names the systems.

    Raises InputError for a system that cannot be read, or a parallel split that the model does not allow.
    """
    given = [systems] if isinstance(systems, SystemLike) else systems
    pricers = list(map(_pricer, given.values() if isinstance(given, Mapping) else given))
    names = list(given) if isinstance(given, Mapping) else distinct_names([each.system.path for each in pricers])
    named = zip(names, pricers, strict=True)
    if not isinstance(subject, ModelConfig):
        entries = [
            each if isinstance(each, OperatorEntry) else OperatorEntry(each.describe(), each) for each in subject
        ]
        return Matrix(tuple(list_column(name, pricer, entries) for name, pricer in named))
    if settings is None:
        raise InputError(Problem("", 0, "settings", "a model needs them, such as StepSettings(batch=8, isl=2048)"))
    if phase not in PHASES:
        raise InputError(Problem("", 0, "phase", f"unknown phase {quoted(phase)}" + suggestion(phase, PHASES)))
    return Matrix(tuple(step_column(name, pricer, subject, settings, phase) for name, pricer in named), phase)


def _pricer(system: SystemLike) -> Pricer:
    if isinstance(system, Pricer):
        return system
    return Pricer(system if isinstance(system, System) else load_system(system))


def _cost_fields(cost: Cost | None) -> tuple[object, ...]:
    if cost is None:
        return (None,) * 5
    ends_ms = (cost.latency_ms * cost.band.low, cost.latency_ms * cost.band.high) if cost.band else (None, None)
    return cost.latency_ms, *ends_ms, cost.source, cost.basis


def _merged(orders: Sequence[Sequence[RowKey]]) -> list[RowKey]:
    """Merge lists of keys. A key that is new goes after its predecessor in its own list."""
    following: dict[RowKey | None, RowKey | None] = {None: None}
    for keys in orders:
        for before, key in zip((None, *keys), keys, strict=False):
            if key not in following:
                following[key], following[before] = following[before], key
    merged, at = [], following[None]
    while at is not None:
        merged.append(at)
        at = following[at]
    return merged
