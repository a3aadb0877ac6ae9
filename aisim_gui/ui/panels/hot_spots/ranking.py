"""Links and queues, ranked by the time that they cost."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.explanations.causes import shares_by_cause
from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.indexes.segments import CAUSE_NAMES, Phase
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, rows_of
from aisim_gui.spec.core.units import counted, format_time, significant
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended

_BAR_LABELS_PX = 100


class RankingPlot(RowPlot):
    """A bar chart of hot spots. Each row shows the waiting that a place caused, and then the drain time that it set.

    A place sets the drain time of the transfers for which it is the narrowest place on the route. The axis is in
    percent of all waiting and drain time, because sums over transfers can be many times the run's length.
    """

    result: Result
    is_dense = True

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, Axis("bottom", lambda percent, _: f"{significant(percent)}%"), label_share=0.38)
        self.bottom.title = "Share of all waiting and drain"
        self.lit: Flags = np.zeros(0, dtype=np.bool_)
        self._selection = selection
        self._longest_ns = self._one_percent_ns = 1.0

    def set_result(self, result: Result) -> None:
        self.result, spots = result, result.ranking
        self.lit = np.ones(len(spots.place), dtype=np.bool_)
        self._longest_ns = float(spots.waiting_ns[0] + spots.drain_ns[0])
        self._one_percent_ns = float(spots.waiting_ns.sum() + spots.drain_ns.sum()) / 100
        self.set_message("")
        self.set_rows(len(spots.place))
        self._leave_room_for_labels()

    def fit_to_view(self) -> None:
        super().fit_to_view()
        self._leave_room_for_labels()

    def _leave_room_for_labels(self) -> None:
        labels_share = self.theme.type_px(_BAR_LABELS_PX) / max(self.view.width(), 1)
        self.set_ranges(x=(0, self._longest_ns / self._one_percent_ns / max(1 - labels_share, 0.3)))

    def label_of(self, row: int) -> RowLabel:
        return RowLabel(self.result.ranking.label(self.result.fabric, row), faint=not self.lit[row])

    def figure_data(self) -> FigureData:
        spots, names = self.result.hot_spots, self.result.fabric.names
        return ("at", "waiting_ns", "drain_ns"), (
            (names[place], *times_ns) for place, *times_ns in rows_of(spots.place, spots.waiting_ns, spots.drain_ns)
        )

    def draw_rows(self, frame: Frame) -> None:
        spots, theme, rows = self.result.ranking, self.theme, np.array(self.rows_in_view(), dtype=np.int64)
        top, bottom = frame.y.pixels(rows + 0.2), frame.y.pixels(rows + 0.8)
        ends, bar_labels = np.zeros(len(rows)), list[list[tuple[str, str]]]([] for _ in rows)
        for phase, times_ns in ((Phase.WAITING, spots.waiting_ns[rows]), (Phase.DRAIN, spots.drain_ns[rows])):
            widths = np.maximum(frame.x.pixels(times_ns / self._one_percent_ns), 1)
            for bright in (False, True):
                each = (times_ns > 0) & (self.lit[rows] == bright)
                colour = blended(theme.phases[phase], theme.panel, 1.0 if bright else 0.3)
                frame.fill(ends[each], top[each], (ends + widths)[each], bottom[each], colour)
                # Text needs more contrast than a bar does.
                ink = blended(blended(theme.phases[phase], theme.text, 0.7), theme.panel, 1.0 if bright else 0.45)
                for position in np.flatnonzero(each).tolist():
                    bar_labels[position].append(
                        (format_share(times_ns[position] / self._one_percent_ns / 100), ink.name())
                    )
            ends += (widths + 2) * (times_ns > 0)
        for left, middle, texts in zip(ends + 2, (top + bottom) / 2, bar_labels, strict=True):
            for position, (share, shade) in enumerate(texts):
                text = f"+ {share}" if position else share
                frame.text(left, middle, text, shade)
                left += frame.text_width(text) + 3

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None:
            return ""
        spots = self.result.ranking
        waiting_ns, drain_ns, count = spots.waiting_ns[row], spots.drain_ns[row], int(spots.delayed[row])
        delays = np.concatenate(list(map(self.result.traffic.delays_at, spots.members[row])))
        causes = shares_by_cause(self.result, delays)
        return tooltip(
            f"{row + 1}. {self.label_of(row).text}",
            f"Caused {format_share(spots.waiting_share(row))} of all waiting" if waiting_ns else "Caused no waiting",
            f"{counted(count, 'transfer')} lost {format_time(waiting_ns / count)}{' on average' * (count > 1)}"
            if count
            else "",
            *(f"{CAUSE_NAMES[cause]}: {format_share(share)}" for cause, share in causes.items()),
            f"Bottleneck for {format_time(drain_ns)} of drain time, summed over transfers" if drain_ns else "",
        )

    def click(self, point: QPointF) -> None:
        row = self.row_at(point)
        self._selection.select(place=None if row is None else int(self.result.ranking.place[row]))
