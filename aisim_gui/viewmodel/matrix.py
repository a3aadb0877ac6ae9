"""The state of the Matrix panel: the shared query, priced on each chosen system in turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.events import Event
from aisim_gui.experiments.matrix_column import PricedColumn, price_column
from aisim_gui.experiments.operator_query import OperatorQuery
from aisim_gui.operators import Matrix
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.files.stamps import Stamp, any_changed, stamps_of
from aisim_gui.study.jobs import Jobs
from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.viewmodel.systems import SystemChoice

_Request = tuple[OperatorQuery, OpenSystem | None]


class MatrixModel:
    """Prices only the columns whose inputs have changed. `priced` fires as each one arrives, or on a mistake."""

    def __init__(self, jobs: Jobs, operators: OperatorsModel) -> None:
        self.priced, self.operators = Event(), operators
        self.shown: list[SystemChoice] = []
        self.problems: tuple[Problem, ...] = ()
        self.subject = ""
        self._jobs, self._slot = jobs, jobs.new_slot()
        self._wanted: dict[str, _Request] = {}
        # A column's request is None once a file behind it has changed.
        self._done: dict[str, tuple[_Request | None, PricedColumn]] = {}
        self._faulty: dict[Path, Stamp] = {}

    @property
    def pending(self) -> list[str]:
        """The systems on show whose columns are missing or out of date."""
        return [name for name, request in self._wanted.items() if self._done.get(name, (None,))[0] != request]

    def matrix(self, with_stale: bool = False) -> Matrix:
        """Return the columns that are up to date or, `with_stale`, the latest column of each system."""
        stage, skipped = self.operators.stage, () if with_stale else self.pending
        names = (name for name in self._wanted if name in self._done and name not in skipped)
        columns = tuple(self._done[name][1].stages[stage] for name in names)
        return Matrix(columns, stage if self.operators.query.subject.kind == "model" else None)

    def refresh(self) -> bool:
        """Catch up with the query, the study's designs and the files on disk. Returns whether any has changed."""
        operators, was_shown = self.operators, self.shown
        chosen = (each for each in operators.choices() if each.name not in operators.query.left_out)
        self.shown = sorted(chosen, key=lambda each: each.origin == "bundled")  # the user's own need no scrolling
        wanted = {each.name: (_for_pricing(operators.query_for(each)), each.edited) for each in self.shown}
        edited = [name for name, (request, priced) in self._done.items() if request and any_changed(priced.stamps)]
        if wanted == self._wanted and self.shown == was_shown and not edited and not any_changed(self._faulty):
            return False
        self._wanted, self.problems, self._faulty = wanted, (), {}
        for name in edited:
            self._done[name] = None, self._done[name][1]
        self._slot.drop()
        self._price_next()
        return True

    def show_system(self, name: str, is_shown: bool) -> None:
        others = tuple(each for each in self.operators.query.left_out if each != name)
        self.operators.change(left_out=others if is_shown else (*others, name))

    def _price_next(self) -> None:
        if name := next(iter(self.pending), None):
            request = self._wanted[name]
            job = self._jobs.runner.submit(price_column, name, *request)
            self._slot.follow(job, partial(self._store_column, name, request), partial(self._store_problems, request))

    def _store_column(self, name: str, request: _Request, priced: PricedColumn) -> None:
        self._done[name], self.subject = (request, priced), priced.subject
        self._price_next()
        self.priced.announce()

    def _store_problems(self, request: _Request, problems: Sequence[Problem]) -> None:
        self.problems, self._faulty = tuple(problems), stamps_of(request[0].files)
        self.priced.announce()


def _for_pricing(query: OperatorQuery) -> OperatorQuery:
    """Clear the fields that do not change a price."""
    return replace(query, view="operators", design=None, as_filed=False, system_files=(), left_out=(), other_tables=())
