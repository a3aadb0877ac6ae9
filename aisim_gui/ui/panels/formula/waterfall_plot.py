"""The waterfall chart: one transaction's time hop by hop, with its actual and formula totals below."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.explanations.waterfall import Stage, Steps, WaterfallStep, folded, steps_of
from aisim_gui.analysis.indexes.grouping import members
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.columns import Floats, rows_of
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.panels.result_text import against_formula, format_slowdown, segment_tip
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_MAX_STEPS = 12  # even in a tall panel, more rows are hard for an audience to read
_STAGE_PREFIXES = {Stage.DRAIN: "drain at ", Stage.SHARING: "sharing ", Stage.COMPUTE: "compute at "}
_STALL_PREFIXES: dict[int, str] = {
    Cause.SOURCE_QUEUE: "source: ",
    Cause.VC: "VC: ",
    Cause.SWITCH: "switch: ",
    Cause.CREDIT: "credit: ",
    Cause.PACE: "at the pace of ",
    Cause.ROUNDING: "rounding: ",
}


class WaterfallPlot(RowPlot):
    """A row for each of `steps`, and then rows for the actual and formula times.

    Short hops are folded into shared rows, so that the chart fits its height.
    """

    result: Result
    steps: Steps

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), row_px=16, label_share=0.42)
        self.bottom.title = "Time since its start"
        self.transaction = 0
        self.phase_ns: Floats = np.zeros(len(Phase))
        self._selection = selection
        self._folds = True

    def set_transaction(self, result: Result, transaction: int) -> None:
        self.result, self.transaction = result, transaction
        self._every_step = steps_of(result, transaction)
        self.phase_ns = self._every_step.segments.time_by_phase_ns()
        if result.is_barrier[transaction]:
            self.set_message("No transfer held this barrier up, so there are no hops to show.")
            return
        if not self._every_step:
            self.set_message(
                "This transaction took no time, so it has no hops.\nInject a transfer, or give a launch a tensor."
            )
            return
        self.set_ranges(x=(0, self.phase_ns.sum() * 1.02))
        self.set_message("")
        self._fold()

    def show_every_hop(self, every: bool) -> None:
        self._folds = not every
        self._fold()

    def fit_to_view(self) -> None:
        super().fit_to_view()
        if self.row_count:
            self._fold()

    def _fold(self) -> None:
        max_steps = min(max(self.rows_per_page - 2, 3), _MAX_STEPS)
        self.steps = folded(self._every_step, max_steps) if self._folds else self._every_step
        self.set_rows(len(self.steps) + 2)
        at_place = np.flatnonzero(self.steps.segments.place == self._selection.place)
        rows = np.searchsorted(self.steps.offsets, at_place, "right") - 1
        self.chosen_row = next(iter(rows[self.steps.count[rows] == 1].tolist()), None)

    def label_of(self, row: int) -> RowLabel:
        table, fabric = self.result.trace.transactions, self.result.fabric
        if row == len(self.steps):
            slowdown = format_slowdown(self.result.slowdowns[self.transaction])
            return RowLabel(f"Actual · {slowdown}", format_time(table.total_ns[self.transaction]), strong=True)
        if row > len(self.steps):
            return RowLabel("Formula", format_time(table.formula_ns[self.transaction]), strong=True)
        step = self.steps[row]
        if step.count == 1:
            text = self._name_of(step)
        elif step.stage is Stage.HEAD:
            end = step.place if fabric.is_node(step.place) else fabric.hops[step.place].end
            text = f"{step.count} hops to {fabric.names[end]}"
        elif step.stage is Stage.SHARING:
            text = f"{step.count} other stalls" if self.result.trace.routers else f"sharing at {step.count} places"
        else:
            text = f"{step.count} shorter steps"
        return RowLabel(text, format_time(step.length_ns))

    def figure_heading(self) -> tuple[str, str]:
        name = self.result.trace.transactions.id[self.transaction]
        return f"{name}, hop by hop", f"It took {against_formula(self.result, self.transaction)}"

    def figure_data(self) -> FigureData:
        segments, names = self._every_step.segments, self.result.fabric.names
        return ("at", "phase", "start_ns", "length_ns"), (
            (names[place], Phase(phase).name.lower(), *times_ns)
            for place, phase, *times_ns in rows_of(
                segments.place, segments.phase, segments.start_ns, segments.length_ns
            )
        )

    def _name_of(self, step: WaterfallStep) -> str:
        cause = int(self.steps.segments.cause[step.rows.start])
        name = _STALL_PREFIXES.get(cause, _STAGE_PREFIXES.get(step.stage, "")) + self.result.fabric.label(step.place)
        leg = self.steps.segments.leg[step.rows.start]
        if step.stage is Stage.DRAIN and cause != Cause.PACE and self.result.timing.narrowest_window[leg] >= 0:
            name = "drain, by bytes in flight"
        elif cause == Cause.OUTSTANDING:
            name = "sharing bytes in flight"
        waited = step.stage is not Stage.SHARING and self.steps.segments.time_by_phase_ns(step.rows)[Phase.WAITING]
        return f"{name}, with a wait" if waited else name

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        theme, steps, table = self.theme, self.steps, self.result.trace.transactions
        count, inset_px = len(self.steps), round(self.row_px / 6)
        tops = frame.y.pixels(np.arange(count + 2)) + inset_px
        bar_px = self.row_px - 2 * inset_px
        formula_px = frame.x.pixel(table.formula_ns[self.transaction])
        frame.fill(0, tops[count] - inset_px, frame.width, tops[count] - inset_px + 1, theme.border)
        frame.line((round(formula_px), 0), (round(formula_px), tops[-1]), theme.ghost, dashed=True)
        shown = np.arange(self.rows_in_view().start, min(self.rows_in_view().stop, count))
        ends = frame.x.pixels(steps.edges_ns[steps.offsets[shown + 1]])
        frame.fill(ends - 1, tops[shown], ends, tops[shown + 1] + bar_px, theme.muted)

        step, rows = members(steps.offsets[shown], steps.offsets[shown + 1])
        top, (left, right) = tops[shown[step]], (frame.x.pixels(steps.edges_ns[edge]) for edge in (rows, rows + 1))
        summed = frame.x.pixels(np.cumsum([0, *self.phase_ns]))
        for phase in Phase:
            if self.phase_ns[phase]:
                each = np.flatnonzero(steps.segments.phase[rows] == phase)
                # Of the segments that start in the same pixel, draw only the last, which reaches furthest.
                each = each[np.diff(np.floor(left[each]) + step[each] * frame.width, append=-1) != 0]
                frame.fill(left[each], top[each], right[each], top[each] + bar_px, theme.phases[phase])
                frame.fill(summed[phase], tops[count], summed[phase + 1], tops[count] + bar_px, theme.phases[phase])
        frame.fill(0, tops[-1], formula_px, tops[-1] + bar_px, theme.ghost)
        lost = f"+{format_time(table.total_ns[self.transaction] - table.formula_ns[self.transaction])} lost"
        if summed[-1] - formula_px > frame.text_width(lost) + 8:
            frame.text((formula_px + summed[-1] - frame.text_width(lost)) / 2, tops[-1] + bar_px / 2, lost, theme.text)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        if row >= len(self.steps):
            name = self.result.trace.transactions.id[self.transaction]
            return tooltip(name, f"Took {against_formula(self.result, self.transaction)}", *_phase_lines(self.phase_ns))
        if (segment := self._segment_at(point, self.steps[row])) is not None:
            return segment_tip(self.result, self.steps.segments, segment)
        step, label = self.steps[row], self.label_of(row)
        hint = f"Click “Every hop” to show all {counted(step.count, 'step')}" if step.count > 1 else ""
        return tooltip(
            f"{label.text} · {label.note}", *_phase_lines(self.steps.segments.time_by_phase_ns(step.rows)), hint
        )

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is None:
            return
        if row >= len(self.steps):
            self._selection.select(transaction=self.result.trace.transactions.id[self.transaction])
            return
        segments, step = self.steps.segments, self.steps[row]
        if (segment := self._segment_at(point, step)) is None:
            segment = step.rows.start + int(segments.length_ns[step.rows].argmax())
        self._selection.select(place=int(segments.place[segment]))

    def _segment_at(self, point: QPointF, step: WaterfallStep) -> int | None:
        segment = int(np.searchsorted(self.steps.edges_ns, self.x_scale.value(point.x()))) - 1
        return segment if step.rows.start <= segment < step.rows.stop else None


def _phase_lines(phase_ns: Floats) -> list[str]:
    return [f"{phase.name.lower()} {format_time(phase_ns[phase])}" for phase in Phase if phase_ns[phase]]
