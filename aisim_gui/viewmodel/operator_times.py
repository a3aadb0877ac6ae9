"""The four times that the Operators panel shows, the die that they are simulated on, and opening an operator there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from aisim_gui.design.design import Design
from aisim_gui.events import Event
from aisim_gui.experiments.chart_data import Chart
from aisim_gui.experiments.operator_comparison import TimesAnswer, TimesQuery, four_times
from aisim_gui.experiments.operator_pricing import Answer, OperatorRow
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import dump_yaml, read_bytes
from aisim_gui.spec.workload.entry_data import plain_values
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import MAX_NAME_LENGTH, StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.storage.views import Views
from aisim_gui.viewmodel.operators import OperatorsModel


class TimesModel:
    """Finds the four times in a worker, once the prices are current. `changed` fires when they may be out of date.

    `show_run` brings the open run forward.
    """

    def __init__(
        self, jobs: Jobs, prices: OperatorsModel, inputs: StudyInputs, files: FileStore, show_run: Callable[[], object]
    ) -> None:
        self.changed = Event()
        self.is_wanted = False
        self.answer: TimesAnswer | None = None
        self.problems: tuple[Problem, ...] = ()
        self._jobs, self._slot, self._prices = jobs, jobs.new_slot(), prices
        self._inputs, self._files, self._show_run = inputs, files, show_run
        self._die: Path | str | None = None
        self._asked: TimesQuery | None = None
        self._priced: Answer | None = None
        inputs.changed.connect(self.changed.announce)

    @property
    def die(self) -> Path | str | None:
        """The chosen file or design. None is the system's own die, which also replaces a design that is gone."""
        return None if isinstance(self._die, str) and self._die not in self._designs() else self._die

    @property
    def progress(self) -> str:
        """What the job is doing, if there is one."""
        job = self._slot.job
        return f"{job.doing}… {job.fraction:.0%}".removesuffix(" 0%") if job else ""

    def choices(self) -> dict[Path | str | None, str]:
        """Name the dies on offer: the system's own, the study's designs that have PEs, and the bundled chips."""
        choices: dict[Path | str | None, str] = {None: "the system's die"}
        choices.update((name, f"{name} (design)") for name in self._designs())
        choices.update((path, path.stem) for path in _bundled_dies())
        return choices

    def choose_die(self, die: Path | str | None) -> None:
        self._die = die
        self.changed.announce()

    def want(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        self.changed.announce()

    def save_view(self) -> dict[str, Any]:
        die = self.die
        return {
            "shows_times": self.is_wanted,
            "times_design": die if isinstance(die, str) else "",
            "times_bundled_die": die.stem if isinstance(die, Path) else "",
        }

    def restore_view(self, views: Views) -> None:
        self._die = views.times_design or bundled("topology").get(views.times_bundled_die)
        self.want(views.shows_times)

    def update(self, sized: str | None = None) -> None:
        """Find the times for the present prices, unless they are known. `sized` is as in TimesQuery."""
        prices = self._prices
        asked = TimesQuery(prices.query, prices.edited_system, prices.stage, self.die, self._designs(), sized)
        if not prices.is_current:
            self.forget()
        elif asked != self._asked or prices.answer is not self._priced:
            self.answer, self.problems, self._asked, self._priced = None, (), asked, prices.answer
            self._slot.follow(self._jobs.runner.submit(four_times, asked), self._store_answer, self._store_problems)

    def forget(self) -> None:
        self.answer, self.problems, self._asked = None, (), None
        self._slot.drop()

    def added_to(self, chart: Chart) -> Chart:
        """Add the other three times to the charts of an operator's measurements."""
        if not (isinstance(chart, tuple) and self.answer and self.answer.against_size):
            return chart
        pairs = zip(chart, self.answer.against_size, strict=True)
        # The ring has a label of its own, so it gives up its place in the legend.
        return tuple(
            replace(curves, series=(*more, *curves.series[:-1], replace(curves.series[-1], name="")))
            for curves, more in pairs
        )

    def can_open(self, operator: OperatorRow) -> bool:
        return bool(self.answer and self.answer.launches and self.answer.launches[operator.position])

    def open_on_die(self, operator: OperatorRow) -> None:
        """Add one run of an operator to the study as a workload, and open it on the die."""
        if not (self.answer and (die := self.answer.die) and (launch := self.answer.launches[operator.position])):
            return
        name = "".join(each if each.isalnum() else "_" for each in operator.name)[: MAX_NAME_LENGTH // 2]
        text = dump_yaml({"format": 1, "transactions": [plain_values({"id": name, **launch})]})
        try:
            if isinstance(die, str):
                self._inputs.open(die)
                self._inputs.new_workload(name, text)
            else:
                self._files.open([die, self._files.tracker.temporary_file(f"{name}.yaml", text.encode())], joins=True)
        except InputError as error:
            self._jobs.report(error.problems)
            return
        self._show_run()

    def _designs(self) -> dict[str, Design]:
        """The designs with PEs. The open one comes first, so that it stands in for its file before any copy."""
        designs = sorted(self._inputs.designs.items(), key=lambda item: item[0] != self._inputs.design_name)
        return {name: design for name, design in designs if _has_pes(design.content)}

    def _store_answer(self, answer: TimesAnswer) -> None:
        self.answer = answer
        self.changed.announce()

    def _store_problems(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        self.changed.announce()


def _has_pes(topology: bytes) -> bool:
    """Tell from a file's text, since the window has no time to build every chip."""
    return b"pe_compute" in topology


@cache
def _bundled_dies() -> list[Path]:
    return [path for path in bundled("topology").values() if _has_pes(read_bytes(path))]
