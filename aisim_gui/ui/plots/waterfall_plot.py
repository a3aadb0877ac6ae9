"""One transaction as a staircase of its hops, which adds up to its actual time beside its formula."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.result import Result
from aisim_gui.analysis.segments import Phase
from aisim_gui.analysis.waterfall import Stage, Step, folded, steps_of, time_by_phase_ns
from aisim_gui.spec.columns import Floats
from aisim_gui.spec.units import counted, format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.plots.axes import TimeAxis
from aisim_gui.ui.plots.frame import Frame
from aisim_gui.ui.plots.rows import RowLabel, RowPlot
from aisim_gui.ui.plots.wording import against_formula, format_slowdown, segment_tip
from aisim_gui.ui.theme import Theme
from aisim_gui.ui.widgets import tooltip

_MOST_STEPS = 12  # as many as a room can take in, however tall the panel
_STAGE_WORDS = {Stage.DRAIN: "drain at ", Stage.SHARING: "sharing ", Stage.COMPUTE: "compute at "}


class WaterfallPlot(RowPlot):
    """A row for each of `steps`, then the actual time and the formula. Short hops fold together to fit the height."""

    result: Result

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), row_px=16, label_share=0.42)
        self.transaction = 0
        self.steps: list[Step] = []
        self.phase_ns: Floats = np.zeros(len(Phase))
        self._selection = selection
        self._every_step: list[Step] = []
        self._folds = True

    def set_transaction(self, result: Result, transaction: int) -> None:
        self.result, self.transaction = result, transaction
        self._every_step = steps_of(result, transaction)
        self.phase_ns = time_by_phase_ns(result, [row for step in self._every_step for row in step.segments])
        if result.is_barrier[transaction]:
            self.set_message("No transfer held this barrier up, so there are no hops to show.")
            return
        if not self._every_step:
            self.set_message("This took no time, so it has no hops.\nInject a transfer, or give a launch a tensor.")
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
        most = min(max(self.rows_per_page - 2, 3), _MOST_STEPS)
        self.steps = folded(self._every_step, most) if self._folds else self._every_step
        self.set_rows(len(self.steps) + 2)
        self.chosen_row = next((row for row, step in enumerate(self.steps) if self._is_selected(step)), None)

    def _is_selected(self, step: Step) -> bool:
        return step.count == 1 and self._selection.place in self.result.segments.place[list(step.segments)].tolist()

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
        else:
            text = f"sharing at {step.count} places" if step.stage is Stage.SHARING else f"{step.count} shorter steps"
        return RowLabel(text, format_time(step.length_ns))

    def _name_of(self, step: Step) -> str:
        name = _STAGE_WORDS.get(step.stage or Stage.HEAD, "") + self.result.fabric.label(step.place)
        held_up = step.stage is not Stage.SHARING and time_by_phase_ns(self.result, step.segments)[Phase.WAITING]
        return f"{name}, with a wait" if held_up else name

    def draw_rows(self, frame: Frame) -> None:
        theme, segments, table = self.theme, self.result.segments, self.result.trace.transactions
        count, inset_px = len(self.steps), round(self.row_px / 6)
        tops = frame.y.pixels(np.arange(count + 2)) + inset_px
        bar_px = self.row_px - 2 * inset_px
        formula_px = frame.x.pixel(table.formula_ns[self.transaction])
        frame.fill(0, tops[count] - inset_px, frame.width, tops[count] - inset_px + 1, theme.border)
        frame.line((round(formula_px), 0), (round(formula_px), tops[-1]), theme.ghost, dashed=True)
        ends = frame.x.pixels([step.start_ns + step.length_ns for step in self.steps])
        frame.fill(ends - 1, tops[:count], ends, tops[1:-1] + bar_px, theme.muted)

        rows = np.array([row for step in self.steps for row in step.segments], dtype=np.int64)
        top = np.repeat(tops[:count], [len(step.segments) for step in self.steps])
        edges = frame.x.pixels(np.cumsum([0, *segments.length_ns[rows]]))
        summed = frame.x.pixels(np.cumsum([0, *self.phase_ns]))
        for phase in Phase:
            if self.phase_ns[phase]:
                each = segments.phase[rows] == phase
                frame.fill(edges[:-1][each], top[each], edges[1:][each], top[each] + bar_px, theme.phases[phase])
                frame.fill(summed[phase], tops[count], summed[phase + 1], tops[count] + bar_px, theme.phases[phase])
        frame.fill(0, tops[-1], formula_px, tops[-1] + bar_px, theme.ghost)
        lost = f"+{format_time(table.total_ns[self.transaction] - table.formula_ns[self.transaction])} lost"
        if summed[-1] - formula_px > frame.text_width(lost) + 8:
            left = (formula_px + summed[-1] - frame.text_width(lost)) / 2
            frame.text(left, tops[-1] + bar_px / 2, lost, theme.text)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        if row >= len(self.steps):
            name = self.result.trace.transactions.id[self.transaction]
            return tooltip(name, f"Took {against_formula(self.result, self.transaction)}", *_parts(self.phase_ns))
        if (segment := self._segment_at(point, self.steps[row])) is not None:
            return segment_tip(self.result, self.result.segments, segment)
        step, label = self.steps[row], self.label_of(row)
        hint = f"“Every hop” shows all {counted(step.count, 'step')}" if step.count > 1 else ""
        return tooltip(f"{label.text} · {label.note}", *_parts(time_by_phase_ns(self.result, step.segments)), hint)

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is None:
            return
        if row >= len(self.steps):
            self._selection.select(transaction=self.result.trace.transactions.id[self.transaction])
            return
        segments, step = self.result.segments, self.steps[row]
        if (segment := self._segment_at(point, step)) is None:
            segment = max(step.segments, key=lambda segment: segments.length_ns[segment])
        self._selection.select(place=int(segments.place[segment]))

    def _segment_at(self, point: QPointF, step: Step) -> int | None:
        into_ns = self.x_scale.value(point.x()) - step.start_ns
        position = int(np.searchsorted(np.cumsum(self.result.segments.length_ns[list(step.segments)]), into_ns))
        return step.segments[position] if into_ns >= 0 and position < len(step.segments) else None


def _parts(phase_ns: Floats) -> list[str]:
    return [f"{phase.name.lower()} {format_time(phase_ns[phase])}" for phase in Phase if phase_ns[phase]]
