"""Joins the Operators panel to the session: running its step, and lighting an operator's transfers."""

from aisim_gui.design.editable_parameters import system_edits
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.workload_source import follows_chip, step_source_of
from aisim_gui.experiments.chart_data import Bar, BarPart, Bars, Figure, Ink
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.step_settings import GraphSettings
from aisim_gui.study.session import Session
from aisim_gui.ui.panels.operators.panel import OperatorsPanel
from aisim_gui.ui.panels.operators.wording import format_ms

_LEGEND: tuple[tuple[str, Ink], ...] = ("SOL", 0), ("table", 1), ("simulated", "simulated")
_INVITATION = (
    "Run this step on the graph, to see each operator's speed of light, table time and simulated time side by side.\n"
    "On a chip with PEs, the operators are sharded over them and priced from that chip's own figures."
)


class GraphLink:
    def __init__(self, panel: OperatorsPanel, session: Session) -> None:
        self._panel, self._session = panel, session
        panel.views.run_wanted.connect(self.run)
        panel.bar_chosen.connect(self._light)
        for event in (session.runs.result_changed, session.document.workload_changed):
            event.connect(self._show)
        session.runs.chip_changed.connect(self._follow_system)
        session.selection.changed.connect(self._follow_selection)
        self._follow_system()
        self._show()

    def run(self, on_open_chip: bool) -> None:
        panel, views = self._panel, self._panel.views
        try:
            chip, question = self._session.runs.chip, panel.study.question
            edits = system_edits(chip) if chip and panel.study.open_system else ()
            request = question.request(overrides=(*edits, *question.overrides))
        except InputError as error:
            self._session.jobs.report(error.problems)
            return
        settings = GraphSettings(phase=panel.controls.stage, overlap=views.overlap.isChecked())
        views.buttons["graph"].click()
        self._session.files.open_step(request, settings, on_open_chip, views.background.isChecked())

    def _follow_system(self) -> None:
        self._panel.follow(OpenSystem.of(self._session.runs.chip))

    def _light(self, bar: Bar | None) -> None:
        self._session.selection.select(several=(bar.label, bar.ids) if bar and bar.ids else None)

    def _follow_selection(self) -> None:
        operator = self._session.selection.several
        self._panel.mark_bar(operator[0] if operator else None)

    def _show(self) -> None:
        step_source = step_source_of(self._session.document.draft.workload)
        self._panel.show_run(self._session.runs.chip is not None, self._figure(), step_source)

    def _figure(self) -> Figure:
        session, step = self._session, self._session.document.draft.step
        if step is None or session.runs.result is None or session.runs.chip is None:
            return _INVITATION
        if not session.runs.current:
            return "The step has not run to its end yet."
        times, bars = step.times(session.runs.result.trace.transactions, session.runs.result.position_of), []
        for operator, simulated_ms in zip(step.operators, times.operators_ms, strict=True):
            if simulated_ms is not None:
                times_ms = operator.sol_ms, operator.table_ms, simulated_ms
                parts = tuple(BarPart(*named, time_ms) for named, time_ms in zip(_LEGEND, times_ms, strict=True))
                bars.append(
                    Bar(operator.name.partition("_")[2], "", parts, " · ".join(map(format_ms, times_ms)), operator.ids)
                )
        sol, table = (format_ms(sum(getattr(each, key) for each in step.operators)) for key in ("sol_ms", "table_ms"))
        age = "" if follows_chip(session.document.draft.workload) else "kernel times are as stored"
        ends_ms = step.table_range_ms
        likely = f" (likely {' to '.join(map(format_ms, ends_ms))})" if ends_ms and ends_ms[0] < ends_ms[1] else ""
        remarks = f"SOL {sol} · table {table}{likely}", step.remark, age
        title = f"{step.title} on {session.runs.chip.topology.name}: {format_ms(times.total_ms)} simulated"
        return Bars(title, " · ".join(filter(None, remarks)), "ms", tuple(bars), _LEGEND, side_by_side=True)
