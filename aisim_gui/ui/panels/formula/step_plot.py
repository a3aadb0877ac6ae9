"""A bar for each step of a profiler trace, split by what the GPU did. A step unfolds into its ranks."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.explanations.replay_summary import step_records
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import PART_KEYS, PART_NAMES
from aisim_gui.analysis.replay.steps import Steps
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import INDENT_PX, RowLabel, RowPlot
from aisim_gui.ui.panels.replay_text import part_colours
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended

_COLUMNS = ("clock", "step", "rank", "start_ns", "total_ns", *PART_KEYS)


class TraceStepPlot(RowPlot):
    replay: ReplayAnalysis

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), row_px=28, label_share=0.3, max_label_px=210)
        self.bottom.title = "Time"
        self._selection = selection
        self._unfolded: set[str] = set()
        self._rows: list[tuple[int, int | None]] = []  # a step, and a rank's column or None for their mean
        self.set_message("This run replays no profiler trace.")

    def set_replay(self, replay: ReplayAnalysis) -> None:
        self.replay = replay
        self.set_message("")
        self._lay_out()

    @property
    def label_inset_px(self) -> int:
        return INDENT_PX

    def figure_heading(self) -> tuple[str, str]:
        below = " · simulated above, recorded below" * bool(self.replay.recorded_steps)
        return "Steps", f"Mean of {self.replay.profile.ranks_text}{below}"

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return list(zip(PART_NAMES, part_colours(theme).values(), strict=True))

    def figure_data(self) -> FigureData:
        replay = self.replay
        rows = (
            (clock, *each.values()) for clock, steps in self._clocks.items() for each in step_records(replay, steps)
        )
        return _COLUMNS, rows

    def label_of(self, row: int) -> RowLabel:
        (step, column), replay = self._rows[row], self.replay
        time, ranks = format_time(self._parts_ns(replay.steps, row).sum()), replay.profile.traced_ranks
        if column is None:
            name = replay.steps.names[step]
            return RowLabel(name, time, unfolded=name in self._unfolded if len(ranks) > 1 else None)
        is_straggler = replay.straggler is not None and replay.straggler.rank == ranks[column]
        return RowLabel(f"rank {ranks[column]}", time, 1, strong=is_straggler, mark=self.theme.error * is_straggler)

    def draw_rows(self, frame: Frame) -> None:
        strips = ((0.12, 0.66, 1.0), (0.72, 0.9, 0.55))
        for row in self.rows_in_view():
            for steps, (*heights, strength) in zip(self._clocks.values(), strips, strict=False):
                parts_ns, (top, bottom) = self._parts_ns(steps, row), frame.y.pixels(np.add(heights, row))
                edges = frame.x.pixels(np.append(0, np.cumsum(parts_ns)))
                for part, colour in part_colours(self.theme).items():
                    if parts_ns[part]:
                        frame.fill(
                            edges[part], top, edges[part + 1], bottom, blended(colour, self.theme.panel, strength)
                        )
                    share = f"{parts_ns[part] / (parts_ns.sum() or 1):.0%}"
                    if strength == 1 and frame.text_width(share) + 8 < edges[part + 1] - edges[part]:
                        frame.text(edges[part] + 2, (top + bottom) / 2 - 1, share, self.theme.panel)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        times = [[format_time(ns) for ns in self._parts_ns(steps, row)] for steps in self._clocks.values()]
        lines = (
            f"{name.capitalize()} {', recorded '.join(own)}" for name, *own in zip(PART_NAMES, *times, strict=True)
        )
        return tooltip(self.label_of(row).text, *lines, "Click to select this time")

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is None:
            self._selection.select()
        elif self.is_on_triangle(point, row):
            self._unfolded ^= {self.label_of(row).text}
            self._lay_out()
        else:
            step, column = self._rows[row]
            begin_ns, end_ns = self.replay.steps.edges_ns[step : step + 2, slice(None) if column is None else column]
            self._selection.select(span_ns=(float(begin_ns.min()), float(end_ns.max())))

    @property
    def _clocks(self) -> dict[str, Steps]:
        recorded = self.replay.recorded_steps
        return {"simulated": self.replay.steps} | ({"recorded": recorded} if recorded else {})

    def _parts_ns(self, steps: Steps, row: int) -> Floats:
        step, column = self._rows[row]
        parts_ns: Floats = steps.parts_ns[step].mean(axis=0) if column is None else steps.parts_ns[step, column]
        return parts_ns

    def _lay_out(self) -> None:
        steps = self.replay.steps
        self._rows = [
            (step, column)
            for step, name in enumerate(steps.names)
            for column in (None, *range(steps.parts_ns.shape[1] * (name in self._unfolded)))
        ]
        self.set_rows(len(self._rows))
        longest_ns = max(float(each.parts_ns.sum(axis=2).max()) for each in self._clocks.values())
        self.set_ranges(x=(0.0, longest_ns * 1.02 or 1.0))
