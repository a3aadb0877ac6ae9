"""The timeline's measured view: a lane for each core, with its barriers' measured, simulated and formula times."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.metrics.measured import CoreLanes, MeasuredComparison, Measurements, core_lanes, format_error
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.primitives import Frame, Span
from aisim_gui.ui.charts.rows import MIN_LABELLED_ROW_PX, RowLabel
from aisim_gui.ui.charts.time_rows import TimeRowPlot
from aisim_gui.ui.panels.focus import Focus, chosen_end_and_core, lit_ends
from aisim_gui.ui.panels.measured_text import comparison_data, core_name, core_tip, name_beside
from aisim_gui.ui.panels.result_text import transaction_tip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, translucent

_MARGIN_SHARE = 1 / 6  # of a lane's height, above and below its tracks
_SIMULATED_SHARE = 0.68  # of a track's height; the formula has the rest
_HIT_RADIUS_PX = 5


class CorePlot(TimeRowPlot):
    measured: Measurements
    lanes: CoreLanes
    is_dense = True

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(selection, theme, row_px=24)
        self._unfolded: set[str] = set()
        self._lit: Flags = np.zeros(0, dtype=np.bool_)
        self._chosen_end: int | None = None
        self._chosen_core: int | None = None
        self.set_message("This run has no end times measured on hardware.")

    def set_measurements(self, result: Result, measured: Measurements) -> None:
        self.result, self.measured, self.run_ns = result, measured, result.extent_ns
        self._lit = np.ones(len(measured.ends), dtype=np.bool_)
        self._chosen_end = self._chosen_core = self._clicked_row = None
        self.set_message("")
        self._lay_out_lanes()
        self.follow_window()

    def set_focus(self, focus: Focus) -> None:
        self._lit = lit_ends(self.result, self.measured, focus)
        self._chosen_end, self._chosen_core = chosen_end_and_core(self.result, self.measured, focus)
        self._choose_row()

    def figure_data(self) -> FigureData:
        return comparison_data(self.result, self.measured.ends)

    def span_of(self, row: int) -> Span:
        compared, at = self._comparison_of(row)
        times_ns = compared.began_ns[at], compared.simulated_end_ns[at], compared.measured_end_ns[at]
        return float(min(times_ns)), float(max(times_ns))

    def label_of(self, row: int) -> RowLabel:
        compared, at = self._comparison_of(row)
        note = f"{format_time(compared.simulated_ns[at])} · {format_error(compared.error[at])}"
        name = core_name(self.result, compared.core[at])
        if self.lanes.end[row] >= 0:
            own_name = name_beside(self.result.trace.transactions.id[compared.transaction[at]], name)
            return RowLabel(own_name, note, 1, faint=not self._lit[at])
        lit = self._lit[slice(*self.measured.offsets[at : at + 2])]
        return RowLabel(name, note, 0, name in self._unfolded, faint=not lit.any())

    def draw_rows(self, frame: Frame) -> None:
        rows, lanes, ends, theme = self.rows_in_view(), self.lanes, self.measured.ends, self.theme
        # Alternate cores are striped, so that a lane with two tracks does not look like two lanes.
        striped = np.flatnonzero(lanes.core[rows.start : rows.stop] % 2) + rows.start
        frame.fill(0, frame.y.pixels(striped), frame.width, frame.y.pixels(striped + 1), translucent(theme.text, 0.045))
        bars = np.arange(*np.searchsorted(lanes.bar_lane, [rows.start, rows.stop]))
        end, (top, bottom) = lanes.bar_end[bars], self._heights(bars)
        began, measured, simulated, formula = (
            frame.x.pixels(times_ns[end])
            for times_ns in (ends.began_ns, ends.measured_end_ns, ends.simulated_end_ns, ends.formula_end_ns)
        )
        split = frame.snapped(top + _SIMULATED_SHARE * (bottom - top))
        middle = frame.snapped((top + split) / 2)
        size_px = min(max(self.row_px * 0.4, 5), 11)
        for each, strength in ((~self._lit[end], 0.25), (self._lit[end], 1.0)):
            bar, ghost, mark = (
                blended(colour, theme.panel, strength) for colour in (theme.simulated, theme.ghost, theme.measured)
            )
            frame.fill(began[each], top[each], simulated[each], split[each], bar)
            frame.fill(began[each], split[each], formula[each], bottom[each], ghost)
            self.draw_measured_ends(frame, measured[each], simulated[each], middle[each], size_px, mark)
        for at in np.flatnonzero(end == self._chosen_end):
            frame.outline(began[at] - 1, top[at] - 1, simulated[at], bottom[at], theme.text)
            frame.diamonds(measured[[at]], middle[[at]] - 0.5, size_px + 3, theme.measured, theme.text)

    def tip_at(self, point: QPointF) -> str:
        if (note := self.note_tip_at(point)) or (row := self.row_at(point)) is None:
            return note
        if (end := self._end_at(point, row)) is not None:
            return transaction_tip(self.result, int(self.measured.ends.transaction[end]))
        hint = "" if self.label_of(row).unfolded else f"Click the triangle to show its {self.measured.noun}s"
        return core_tip(self.result, self.measured, int(self.lanes.core[row]), hint)

    def click_row(self, point: QPointF, row: int) -> None:
        if self.is_on_triangle(point, row):
            self._unfolded ^= {self.label_of(row).text}
            self._lay_out_lanes()
        elif (end := self._end_at(point, row)) is not None:
            self._selection.select(transaction=self.result.trace.transactions.id[self.measured.ends.transaction[end]])
        else:
            node = int(self.measured.cores.core[self.lanes.core[row]])
            self._selection.select(place=node if node >= 0 else None)

    def _lay_out_lanes(self) -> None:
        nodes = self.measured.cores.core.tolist()
        self.lanes = core_lanes(
            self.measured, {node for node in nodes if core_name(self.result, node) in self._unfolded}
        )
        self.set_rows(len(self.lanes.core))
        self._choose_row()

    def _choose_row(self) -> None:
        own = np.flatnonzero(self.lanes.end == self._chosen_end)
        rows = own if len(own) else np.flatnonzero(self.lanes.core == self._chosen_core)
        self.chosen_row = int(rows[0]) if len(rows) else None
        self.redraw()

    def _comparison_of(self, row: int) -> tuple[MeasuredComparison, int]:
        """Return the table that a lane shows, which is the ends or the cores, and the lane's row in that table."""
        end = int(self.lanes.end[row])
        return (self.measured.ends, end) if end >= 0 else (self.measured.cores, int(self.lanes.core[row]))

    def _heights(self, bars: Ints) -> tuple[Floats, Floats]:
        lane = self.lanes.bar_lane[bars]
        pitch = (1 - 2 * _MARGIN_SHARE) / self.lanes.tracks[lane]
        top = lane + _MARGIN_SHARE + self.lanes.bar_track[bars] * pitch
        return self.y_scale.pixels(top), self.y_scale.pixels(top + pitch) - (self.row_px >= MIN_LABELLED_ROW_PX)

    def _end_at(self, point: QPointF, row: int) -> int | None:
        """Return the row of `measured.ends` whose bar, whisker or diamond is at a point.

        In the lane of a single end, every point gives that end.
        """
        lanes, ends = self.lanes, self.measured.ends
        if lanes.end[row] >= 0:
            return int(lanes.end[row])
        if point.x() < 0:
            return None
        bars = np.flatnonzero(lanes.bar_lane == row)
        end, (top, bottom) = lanes.bar_end[bars], self._heights(bars)
        began, measured, simulated = (
            self.x_scale.pixels(times_ns[end]) - point.x()
            for times_ns in (ends.began_ns, ends.measured_end_ns, ends.simulated_end_ns)
        )
        on_mark, on_bar = np.abs(measured) <= _HIT_RADIUS_PX, (began <= 0) & (simulated >= 0)
        near = (np.minimum(began, measured) <= _HIT_RADIUS_PX) & (np.maximum(simulated, measured) >= -_HIT_RADIUS_PX)
        best = np.lexsort((~on_bar, ~on_mark, np.abs((top + bottom) / 2 - point.y()), ~near))[0]
        return int(end[best]) if near[best] else None
