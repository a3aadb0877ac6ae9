"""The query that the Operators and Matrix panels share, its prices, and the model step that runs on the chip."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

from aisim_gui.design.editable_parameters import system_edits
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.workload_source import follows_chip
from aisim_gui.events import Event
from aisim_gui.experiments.chart_data import Bar, BarPart, Bars, Chart, Ink
from aisim_gui.experiments.operator_comparison import INKS
from aisim_gui.experiments.operator_pricing import Answer, price
from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput, Stage
from aisim_gui.llm.step_run import StepRun, StepTimes
from aisim_gui.llm.step_source import step_source_of
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.stamps import Stamp, any_changed, stamps_of
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.viewmodel.systems import StudySystems, SystemChoice

NS_PER_MS = 1e6
_LEGEND: tuple[tuple[str, Ink], ...] = ("SOL", 0), ("table", 1), ("simulated", "simulated")
_NO_STEP_MESSAGE = (
    "Press a Run button above to compare each operator's speed-of-light, table and simulated times.\n"
    "On a chip with PEs, each operator is tiled over them, and its time follows your edits of the chip."
)


def format_ms(time_ms: float, digits: int = 3) -> str:
    return format_time(time_ms * NS_PER_MS, digits)


def example_query() -> OperatorQuery:
    return OperatorQuery(bundled("system")["h100_sxm"], PricingInput("model", bundled("model")["Llama-3.1-70B"]))


def _users_files(paths: Sequence[Path]) -> tuple[Path, ...]:
    shipped = set(bundled("system").values())
    return tuple(dict.fromkeys(path.absolute() for path in paths if path.absolute() not in shipped))


class OperatorsModel:
    """Holds the query and the stage on show. It prices the query in a worker, and holds the last good answer.

    `changed` fires when the query, or the system that it names, has changed. `priced` fires when a job ends.
    """

    def __init__(self, jobs: Jobs, systems: StudySystems) -> None:
        self.changed, self.stage_changed, self.priced = Event(), Event(), Event()
        self.query, self.systems = example_query(), systems
        self.stage: Stage = "prefill"
        self.operator: tuple[str, int] | None = None  # the chosen operator's name, and its number among namesakes
        self.answer: Answer | None = None
        self.problems: tuple[Problem, ...] = ()
        self.needs_pricing = True
        self._jobs, self._slot = jobs, jobs.new_slot()
        self._priced_on: OpenSystem | None = None
        self._stamps: dict[Path, Stamp] = {}
        systems.changed.connect(self._follow_systems)

    @property
    def busy(self) -> bool:
        return self._slot.job is not None

    @property
    def is_current(self) -> bool:
        """Whether the answer belongs to the query, and to the files as they were last checked."""
        return not (self.needs_pricing or self.busy or self.problems)

    @property
    def edited_system(self) -> OpenSystem | None:
        """The design whose edits apply to the query's system, or None if its file is priced as it is."""
        query = self.query
        if query.design and (named := self.systems.named(query.design)):
            return named
        system = self.systems.open
        return system if system and not query.as_filed and system.path == query.system.absolute() else None

    def choices(self) -> list[SystemChoice]:
        return self.systems.choices((*self.query.system_files, self.query.system))

    def chosen(self, choices: Sequence[SystemChoice]) -> SystemChoice:
        """Find the query's system among the `choices`."""
        edited, path = self.edited_system, self.query.system.absolute()
        designs = [each for each in choices if edited and each.edited == edited]
        files = (each for each in choices if each.path == path and not each.edited)
        return next(iter([*(each for each in designs if each.design == self.query.design), *designs, *files]))

    def query_for(self, choice: SystemChoice) -> OperatorQuery:
        """Return the query as it would be for another system."""
        hides_edits = not choice.edited and self.systems.is_open_with_edits(choice.path)
        return self._with(system=choice.path, design=choice.design, as_filed=hides_edits)

    def choose(self, choice: SystemChoice, **fields: Any) -> None:
        query = self.query_for(choice)
        self.change(system=query.system, design=query.design, as_filed=query.as_filed, **fields)

    def show_stage(self, stage: Stage) -> None:
        if stage != self.stage:
            self.stage = stage
            self.stage_changed.announce()

    def check_files(self) -> bool:
        """Mark the answer out of date if a file behind it has changed on disk. Returns whether one has."""
        if self.needs_pricing or not any_changed(self._stamps):
            return False
        self.change()
        return True

    def change(self, **fields: Any) -> None:
        """Change fields of the query. Equal values also need pricing, since a file may have been edited."""
        self.query, self.needs_pricing = self._with(**fields), True
        self._slot.drop()
        self.changed.announce()

    def restore(self, query: OperatorQuery) -> None:
        self.change(**{name: getattr(query, name) for name in query.__slots__})

    def add_system_files(self, *paths: Path) -> None:
        self.change(system_files=_users_files((*self.query.system_files, *paths)))

    def start(self) -> None:
        if self.needs_pricing:
            self.needs_pricing = False
            self._stamps, self._priced_on = stamps_of(self.query.files), self.edited_system
            self._slot.follow(
                self._jobs.runner.submit(price, self.query, self._priced_on), self._store_answer, self._store_problems
            )

    def _with(self, **fields: Any) -> OperatorQuery:
        if (system := fields.get("system")) is not None:
            listed = _users_files((*self.query.system_files, system))
            own = self.query.tables_for(system)
            fields = {"design": None, "as_filed": False, "system_files": listed} | own | fields
        return replace(self.query, **fields)

    def _follow_systems(self) -> None:
        if not self.needs_pricing and self.edited_system != self._priced_on:
            self.change()

    def _store_answer(self, answer: Answer) -> None:
        self.answer, self.problems, self._stamps = answer, (), answer.stamps | self._stamps
        self.priced.announce()

    def _store_problems(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        self._stamps = stamps_of(Path(each.file) for each in problems if each.file) | self._stamps
        self.priced.announce()


class GraphStep:
    """Runs the priced model step as the workload. `changed` fires when `chart` may have changed."""

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, files: FileStore) -> None:
        self.changed = Event()
        self._jobs, self._document, self._runs, self._files = jobs, document, runs, files
        for event in (runs.result_changed, document.workload_changed):
            event.connect(self.changed.announce)

    @property
    def has_chip(self) -> bool:
        return self._runs.chip is not None

    @property
    def stage(self) -> Stage:
        """The stage of the open step. It is prefill if the workload is not a step."""
        step = self._document.draft.step
        return "decode" if step and step.title.endswith("decode") else "prefill"

    @property
    def warnings(self) -> tuple[str, ...] | None:
        """The warnings of a step on a die, which replace those of the system. None if there is no such step."""
        step = self._document.draft.step
        return step.warnings if step and step.is_on_die else None

    def request_for(self, model: OperatorsModel) -> StepRequest | None:
        """Turn the query into a step, with the edits of the open system. Reports any problem, and returns None."""
        chip, edited = self._runs.chip, model.edited_system
        try:
            if edited and edited != model.systems.open:
                cause = f"the design {quoted(model.query.design)} is not open; open it, and run the step again"
                raise InputError(Problem("", 0, "", cause))
            edits = system_edits(chip) if chip and edited else ()
            return model.query.request(overrides=(*edits, *model.query.overrides))
        except InputError as error:
            self._jobs.report(error.problems)
            return None

    def run(self, request: StepRequest, settings: GraphSettings, on_open_chip: bool, background: bool) -> None:
        self._files.open_step(request, settings, on_open_chip, background)

    def differs_from(self, query: OperatorQuery, stage: Stage) -> bool:
        """Whether the open step has other settings than these. Edits of the chip itself do not count."""
        if (source := step_source_of(self._document.draft.workload)) is None:
            return False
        try:
            request = query.request(overrides=source.request.overrides)
        except InputError:
            return True
        asked = request.model_copy(update={"system": source.request.system}) if source.on_own_system else request
        return asked != source.request or stage != source.settings.phase

    def chart(self) -> Chart:
        """Chart the speed-of-light, table and simulated time of each operator, or say why there is no chart."""
        runs, step = self._runs, self._document.draft.step
        if step is None or runs.result is None or runs.chip is None:
            return _NO_STEP_MESSAGE
        if not runs.current:
            return "The step has not run to its end yet."
        times, bars = step.times(runs.result.trace.transactions, runs.result.position_of), []
        caveat = "" if follows_chip(self._document.draft.workload) else "kernel times come from the saved workload"
        title = f"{step.title} on {runs.chip.topology.name}: {format_ms(times.total_ms)} simulated"
        if step.is_on_die:
            return _four_times_chart(title, step, times)
        for operator, simulated_ms in zip(step.operators, times.operators_ms, strict=True):
            if simulated_ms is not None:
                times_ms = operator.sol_ms, operator.table_ms, simulated_ms
                parts = tuple(BarPart(*named, time_ms) for named, time_ms in zip(_LEGEND, times_ms, strict=True))
                bars.append(
                    Bar(operator.name.partition("_")[2], "", parts, " · ".join(map(format_ms, times_ms)), operator.ids)
                )
        sol, table = (format_ms(sum(getattr(each, key) for each in step.operators)) for key in ("sol_ms", "table_ms"))
        ends_ms = step.table_range_ms
        likely = f" (likely {' to '.join(map(format_ms, ends_ms))})" if ends_ms and ends_ms[0] < ends_ms[1] else ""
        remarks = f"SOL {sol} · table {table}{likely}", step.remark, caveat
        return Bars(title, " · ".join(filter(None, remarks)), "ms", tuple(bars), _LEGEND, side_by_side=True)


def _four_times_chart(title: str, step: StepRun, times: StepTimes) -> Bars:
    operators, whole = step.four_times(times)
    legend = tuple((name, ink) for (name, ink), total in zip(INKS.items(), whole, strict=True) if total.latency_ms)
    bars = []
    for operator, own in zip(step.operators, operators, strict=True):
        if own.simulated.latency_ms is not None:
            known = [
                (*named, each.latency_ms) for named, each in zip(INKS.items(), own, strict=True) if each.latency_ms
            ]
            remark = " · ".join(
                each.describe(3) or "–" for each, total in zip(own, whole, strict=True) if total.latency_ms
            )
            bars.append(Bar(operator.name.partition("_")[2], "", tuple(starmap(BarPart, known)), remark, operator.ids))
    totals = (f"{name} {total.describe(3)}" for name, total in zip(INKS, whole[:-1], strict=False) if total.latency_ms)
    return Bars(title, " · ".join(filter(None, (*totals, step.remark))), "ms", tuple(bars), legend, side_by_side=True)
