"""Gathering rows while a run goes on, and turning them into the columns of a trace."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aisim_gui.engine.sharing import MaxMinSharing
from aisim_gui.engine.trace import Barriers, Cause, Delays, Legs, Loads, Trace, Transactions, Waits
from aisim_gui.fabric.route_table import Routes
from aisim_gui.fabric.routing import Route

# (position in the route, cause, place, ns)
Delay = tuple[int, Cause, int, float]


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one transaction went. `waits` holds (place, ns)."""

    id: str
    type: str
    entry: int
    nbytes: int
    start_ns: float
    end_ns: float
    total_ns: float
    formula_ns: float
    pe_exec_ns: float | None
    path: Route | None
    waits: list[tuple[int, float]]
    critical_legs: list[int]
    measured_span_ns: tuple[float | None, float | None]
    details: Mapping[str, str] | None


class Recorder:
    def __init__(self) -> None:
        self._legs: list[tuple[int, int, int, int, int, float, float, float, float, bool, bool]] = []
        self._delays: list[tuple[int, int, Cause, int, float]] = []
        self._routes: dict[tuple[int, ...], int] = {}
        self._barriers: list[tuple[int, int, int, float, float]] = []
        self._labels = {"": 0}

    def add_leg(
        self,
        transaction: int,
        places: tuple[int, ...],
        labels: tuple[str, str],
        nbytes: int,
        span_ns: tuple[float, float],
        work_ns: float,
        delays: list[Delay],
        *,
        continues: bool = False,
        computes: bool = False,
        head_ns: float | None = None,
    ) -> int:
        """`labels` is (role, PE). Returns the leg's number."""
        leg = len(self._legs)
        role, pe = (self._labels.setdefault(label, len(self._labels)) for label in labels)
        times_ns = *span_ns, work_ns, math.nan if head_ns is None else head_ns
        self._legs.append((transaction, self._route(places), role, pe, nbytes, *times_ns, continues, computes))
        self._delays += [(leg, *delay) for delay in delays]
        return leg

    def add_barrier(self, transaction: int, node: int, awaited: Mapping[int, Outcome]) -> None:
        began_ns = min(outcome.start_ns for outcome in awaited.values())
        formula_end_ns = max(outcome.start_ns + outcome.formula_ns for outcome in awaited.values())
        held_by = max(awaited, key=lambda parent: (awaited[parent].type != "barrier", awaited[parent].end_ns, parent))
        self._barriers.append((transaction, node, held_by, began_ns, formula_end_ns))

    def trace(self, outcomes: Sequence[Outcome], sharing: MaxMinSharing) -> Trace:
        rows = [
            (
                *(outcome.entry, outcome.nbytes, outcome.start_ns, outcome.total_ns, outcome.formula_ns),
                math.nan if outcome.pe_exec_ns is None else outcome.pe_exec_ns,
                self._route(outcome.path.places) if outcome.path else -1,
                *(math.nan if time_ns is None else time_ns for time_ns in outcome.measured_span_ns),
            )
            for outcome in outcomes
        ]
        waits = [(position, *wait) for position, outcome in enumerate(outcomes) for wait in outcome.waits]
        critical = np.zeros(len(self._legs), dtype=np.bool_)
        critical[[leg for outcome in outcomes for leg in outcome.critical_legs]] = True
        by_place = np.argsort(sharing.load_place, kind="stable")
        ids, types = [outcome.id for outcome in outcomes], [outcome.type for outcome in outcomes]
        details = {position: dict(outcome.details) for position, outcome in enumerate(outcomes) if outcome.details}
        return Trace(
            Transactions(ids, types, details, *_columns(rows, "qqddddqdd")),
            Waits(*_columns(waits, "qqd")),
            Legs(*_columns(self._legs, "qqqqqdddd??"), critical=critical),  # type: ignore[misc]
            Delays(*_columns(self._delays, "qqqqd")),
            Routes(
                np.cumsum([0, *map(len, self._routes)], dtype=np.int64),
                np.fromiter(itertools.chain.from_iterable(self._routes), dtype=np.int64),
            ),
            Loads(
                np.array(sharing.load_place, dtype=np.int64)[by_place],
                np.array(sharing.load_time_ns)[by_place],
                np.array(sharing.load_gbs)[by_place],
            ),
            list(self._labels),
            Barriers(*_columns(sorted(self._barriers), "qqqdd")),
        )

    def _route(self, places: tuple[int, ...]) -> int:
        return self._routes.setdefault(places, len(self._routes))


def _columns(rows: Sequence[tuple[Any, ...]], type_codes: str) -> list[Any]:
    columns = zip(*rows, strict=True) if rows else [()] * len(type_codes)
    return [np.array(column, dtype=code) for column, code in zip(columns, type_codes, strict=True)]
