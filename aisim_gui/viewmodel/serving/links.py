"""Opening a served step's collective, or a request's KV transfer, on the links of the system's graph."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aisim_gui.design.workload_source import SourcedWorkload
from aisim_gui.events import Event
from aisim_gui.experiments.operator_pricing import OperatorRow
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.viewmodel.serving.model import Level, ServingModel

# Layers repeat, so the first ones show all that the links do.
_LAYERS = 2
_MARGIN = 0.08
_EDITS_DIFFER = "the open design has edits that this run lacks; serve the edited system, or undo the edits"


def crosses_links(operator: OperatorRow) -> bool:
    return operator.moves_over == "link" and operator.bound is not None


class ServedLinks:
    """Makes a part of the served run the workload, and selects its transfers once they have run.

    `arrived` fires at that moment. `trail` is the breadcrumb that led there, for as long as that workload is open.
    """

    def __init__(
        self,
        serving: ServingModel,
        jobs: Jobs,
        document: Document,
        runs: RunController,
        files: FileStore,
        inputs: StudyInputs,
        selection: Selection,
    ) -> None:
        self.arrived, self.serving = Event(), serving
        self._jobs, self._document, self._runs, self._files = jobs, document, runs, files
        self._inputs, self._selection = inputs, selection
        self._opened: tuple[object, dict[Level, str]] = None, {}
        self._next: Callable[[], None] | None = None
        jobs.collected.connect(self._continue)

    @property
    def trail(self) -> dict[Level, str]:
        return self._opened[1] if self._opened[0] == self._workload() else {}

    def open_slowest(self) -> None:
        """Go down one level: to the request that waited longest, its longest step, or its slowest collective."""
        serving = self.serving
        if (served := serving.served) is None:
            return
        if serving.request is None:
            serving.open_request(int(np.argmax(served.requests.ttft_ms)))
        elif serving.step is None:
            steps = served.steps_of(serving.request)
            serving.open_step(int(steps[np.argmax(served.steps.step_ms[steps])]))
        elif serving.sheet and (collectives := list(filter(crosses_links, serving.sheet.operators))):
            self.open_operator(max(collectives, key=lambda each: each.share).name)

    def open_operator(self, name: str) -> None:
        """Open an operator of the open step."""
        if (served := self.serving.served) is None or self.serving.step is None:
            return
        source = served.step_source(self.serving.step)
        settings = source.settings.model_copy(update={"layers": _LAYERS})

        def ids() -> tuple[str, ...]:
            operators = step.operators if (step := self._document.draft.step) else ()
            return next((each.runs[0] for each in operators if each.name.partition("_")[2] == name), ())

        self._open(name, partial(self._files.open_step, source.request, settings, False, False), ids)

    def open_transfer(self) -> None:
        """Open the KV transfer of the open request, among the transfers that it contended with."""
        if (served := self.serving.served) is None or (request := self.serving.request) is None:
            return

        def ids() -> tuple[str, ...]:
            every = self._document.draft.workload.entries.ids()
            return tuple(name for name in every if name.startswith(f"request{request}."))

        self._open("KV transfer", partial(self._files.open_kv_transfer, served, request), ids)

    def _open(self, name: str, open_workload: Callable[[], None], ids: Callable[[], tuple[str, ...]]) -> None:
        system, trail = self.serving.system, self.serving.trail() | {Level.LINKS: name}
        if not system.edited and self.serving.operators.systems.is_open_with_edits(system.path):
            self._jobs.report([Problem("", 0, "", _EDITS_DIFFER)])
            return

        def load() -> None:
            before = self._workload()
            open_workload()
            self._when_idle(lambda: self._select(trail, ids()) if self._workload() != before else None)

        if system.design:
            self._inputs.open(system.design)
        self._when_idle(load)

    def _select(self, trail: dict[Level, str], ids: tuple[str, ...]) -> None:
        if not (ids and (run := self._runs.current)):
            return
        rows = [run.result.position_of[name] for name in ids]
        start_ns, end_ns = float(run.result.spans_ns[0][rows].min()), float(run.result.end_ns(rows).max())
        margin_ns = _MARGIN * (end_ns - start_ns)
        self._opened = self._workload(), trail
        self.arrived.announce()
        if len(ids) == 1:
            self._selection.select(transaction=ids[0])
        else:
            self._selection.select(several=(trail[Level.LINKS], ids))
        if margin_ns:
            window_ns = max(start_ns - margin_ns, 0.0), min(end_ns + margin_ns, run.result.makespan_ns)
            self._selection.set_window(window_ns)

    def _workload(self) -> object:
        """Identify the open workload. A step stays the same when it is priced again for an edited chip."""
        workload = self._document.draft.workload
        return workload.opening if isinstance(workload, SourcedWorkload) else workload

    def _when_idle(self, action: Callable[[], None]) -> None:
        self._next = action
        self._continue()

    def _continue(self) -> None:
        if self._next and not self._jobs.running:
            action, self._next = self._next, None
            action()
