"""The state of the Fabric panel's curves of latency against offered load, one for each engine."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from aisim_gui.events import Event
from aisim_gui.experiments.curve_steps import CurveSoFar, extend_curve
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.results import LoadPoint
from aisim_gui.experiments.load.sample_workload import sample_workload
from aisim_gui.experiments.load.traffic import Payloads
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import read_text
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.spec.topology.traffic import PATTERNS, Pattern, parse_pattern
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.document import Document
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection

ENGINES: tuple[EngineName, ...] = get_args(EngineName)
THIS_RUN = "workload"
_EFFORT = 0.15


class LoadCurvesModel:
    """Measures the curves in a worker, one point in each job, and only while `is_shown`.

    `choice` is THIS_RUN, a pattern's name, a Noxim table, or "" for the default. `refusals` says why an engine has no
    curve. `opened` is the point that was last added as a workload.
    """

    def __init__(
        self, jobs: Jobs, document: Document, runs: RunController, inputs: StudyInputs, selection: Selection
    ) -> None:
        self.changed = Event()
        self.choice: str | Source = ""
        self.curves: dict[EngineName, CurveSoFar] = {}
        self.refusals: dict[EngineName, str] = {}
        self.opened: LoadPoint | None = None
        self._jobs, self._runs, self._inputs, self._selection = jobs, runs, inputs, selection
        self._document = document
        self._measuring, self._sampling = jobs.new_slot(), jobs.new_slot()
        self._is_shown = False
        self._tests: dict[EngineName, LoadTest] = {}
        self._subject: object = None  # the design and the traffic of the tests
        # The last sample of a run's transfers, and that run's workload. The two have the same curves.
        self._sample: tuple[Workload, Workload] | None = None
        runs.result_changed.connect(self._update)

    @property
    def busy(self) -> bool:
        return self._measuring.job is not None

    @property
    def own_pattern(self) -> str | None:
        """The chip's `system.traffic`."""
        return self._runs.chip.topology.routers.traffic if self._runs.chip else None

    @property
    def traffic(self) -> str | Source:
        """The choice, with the default resolved."""
        return self.choice or self.own_pattern or THIS_RUN

    def choose(self, traffic: str | Source) -> None:
        """Set the choice. The chip's own pattern, and any name that is unknown, stand for the default."""
        is_known = isinstance(traffic, Source) or traffic in (THIS_RUN, *PATTERNS)
        self.choice = traffic if is_known and traffic != self.own_pattern else ""
        self._update()

    def choose_table(self, path: Path) -> None:
        try:
            self.choose(Source(read_text(path), str(path)))
        except InputError as error:
            self._jobs.report(error.problems)

    def set_shown(self, is_shown: bool) -> None:
        """Pause or resume the measuring. The points so far are kept."""
        self._is_shown = is_shown
        if not is_shown:
            self._measuring.stop()
        self._update()

    def open_point(self, engine: EngineName, point: LoadPoint) -> None:
        """Select the links of a deadlocked point, or else add the point's load as a workload, on its engine."""
        if point.deadlock and self._runs.chip:
            self._selection.select_parts(self._runs.chip, point.deadlock)
        elif test := self._tests.get(engine):
            job = self._jobs.runner.submit(sample_workload, test, point.rate, shared=[test])
            self._sampling.follow(job, partial(self._add_workload, engine, point), self._jobs.report)

    def _add_workload(self, engine: EngineName, point: LoadPoint, sample: tuple[str, str]) -> None:
        original, self.opened = self._sampled_workload(), point
        try:
            self._inputs.new_workload(*sample)
        except InputError as error:
            self._jobs.report(error.problems)
            return
        if original and self.traffic == THIS_RUN:
            self._sample = self._document.draft.workload, original
        if engine != self._document.engine:
            self._document.set_engine(engine)
        self.changed.announce()

    def _sampled_workload(self) -> Workload | None:
        workload = self._runs.latest.revision.workload if self._runs.latest else None
        return self._sample[1] if self._sample and workload is self._sample[0] else workload

    def _update(self) -> None:
        chip, traffic = self._runs.chip, self.traffic
        # The curves are the same whichever engine the window runs.
        subject = chip and (chip.design.with_engine("flows"), traffic, traffic == THIS_RUN and self._sampled_workload())
        if subject != self._subject:
            self._measuring.stop()
            self._sampling.stop()
            self._subject, self._tests, self.curves, self.refusals, self.opened = subject, {}, {}, {}, None
        if self._is_shown and chip and not self._tests and (offered := self._offered()):
            self._tests = {engine: LoadTest(chip.topology, engine, offered, effort=_EFFORT) for engine in ENGINES}
        self._measure_next()

    def _offered(self) -> Pattern | Source | Payloads | None:
        if isinstance(traffic := self.traffic, Source):
            return traffic
        if traffic != THIS_RUN:
            return parse_pattern(traffic)
        payloads = Payloads.of_result(self._runs.result) if self._runs.result else None
        return payloads if payloads and len(payloads.source) else None

    def _measure_next(self) -> None:
        for engine, test in self._tests.items():
            so_far = self.curves.get(engine)
            if self._is_shown and not self.busy and engine not in self.refusals and not (so_far and so_far.is_complete):
                job = self._jobs.runner.submit(extend_curve, test, so_far.trials if so_far else {}, shared=[test])
                self._measuring.follow(job, partial(self._store, engine), partial(self._refuse, engine))
                break
        self.changed.announce()

    def _store(self, engine: EngineName, so_far: CurveSoFar) -> None:
        self.curves[engine] = so_far
        self._measure_next()

    def _refuse(self, engine: EngineName, problems: Sequence[Problem]) -> None:
        first = problems[0]
        where = f"{Path(first.file).name}:{first.line}: " if first.line else ""
        self.refusals[engine] = where + (f"{first.key}: " if first.key not in ("", "traffic") else "") + first.cause
        self._measure_next()
