"""The chart of one flit's journey: at each hop, the VC that it took, its waits, and the router's pipeline."""

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.explanations.journey import journey_of
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result
from aisim_gui.engine.router_trace import Journeys
from aisim_gui.spec.core.columns import Floats, rows_of
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.charts.axes import TimeAxis
from aisim_gui.ui.charts.primitives import Frame
from aisim_gui.ui.charts.rows import RowLabel, RowPlot
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme

_PARTS = "queue or VC", "credit or switch", "pipeline"


class JourneyPlot(RowPlot):
    """A row for each hop. The stages of a router's pipeline are drawn together, after the waits between them."""

    result: Result
    hops: Journeys
    is_dense = True

    def __init__(self, selection: Selection, theme: Theme) -> None:
        super().__init__(theme, TimeAxis(), row_px=16, label_share=0.42)
        self.bottom.title = "Time since it was queued"
        self._selection, self._name = selection, ""
        self._parts_ns: Floats = np.zeros((0, len(_PARTS)))

    def set_transaction(self, result: Result, transaction: int) -> None:
        if (hops := journey_of(result, transaction)) is None:
            self.set_message("No flit of this transaction was recorded on a link.")
            return
        self.result, self.hops, self._name = result, hops, result.trace.transactions.id[transaction]
        pipeline_ns = hops.onward_ns - hops.arrived_ns - hops.vc_wait_ns - hops.switch_wait_ns
        self._parts_ns = np.column_stack([hops.vc_wait_ns, hops.switch_wait_ns, pipeline_ns])
        self.set_ranges(x=(0, self._parts_ns.sum() * 1.02))
        self.set_message("")
        self.set_rows(len(hops.place))
        self.chosen_row = next(iter(np.flatnonzero(hops.place == self._selection.place).tolist()), None)
        if self.chosen_row is not None:
            self.scroll_to(self.chosen_row)
        self.redraw()

    def label_of(self, row: int) -> RowLabel:
        return RowLabel(self.result.fabric.label(int(self.hops.place[row])), f"VC {self.hops.vc[row]}")

    def figure_heading(self) -> tuple[str, str]:
        took, waited = format_time(self._parts_ns.sum()), format_time(self._parts_ns[:, :2].sum())
        return (
            f"The first flit of {self._name}",
            f"{counted(self.row_count, 'hop')} in {took} · waited {waited}",
        )

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        return list(zip(_PARTS, (theme.simulated, theme.phases[Phase.WAITING], theme.phases[Phase.WIRE]), strict=True))

    def figure_data(self) -> FigureData:
        hops, names = self.hops, self.result.fabric.names
        rows = rows_of(hops.place, hops.vc, hops.arrived_ns, *self._parts_ns.T)
        columns = "at", "vc", "arrived_ns", "vc_wait_ns", "switch_wait_ns", "pipeline_ns"
        return columns, ((names[place], *others) for place, *others in rows)

    def draw_rows(self, frame: Frame) -> None:
        if self.message:
            return
        rows = np.array(self.rows_in_view(), dtype=np.int64)
        ends_ns = np.cumsum(self._parts_ns).reshape(self._parts_ns.shape)
        for part, (_, colour) in enumerate(self.figure_legend(self.theme)):
            own = rows[self._parts_ns[rows, part] > 0]
            left, right = (frame.x.pixels(ends_ns[own, part] - back_ns) for back_ns in (self._parts_ns[own, part], 0))
            frame.fill(left, frame.y.pixels(own + 0.17), right, frame.y.pixels(own + 0.83), colour)

    def tip_at(self, point: QPointF) -> str:
        if (row := self.row_at(point)) is None or (routers := self.result.trace.routers) is None:
            return ""
        for_vc, for_switch, pipeline = (
            f"{format_time(time_ns)} ({counted(round(time_ns / routers.cycle_ns), 'cycle')})" if time_ns else ""
            for time_ns in self._parts_ns[row].tolist()
        )
        return tooltip(
            self.label_of(row).text,
            f"Took VC {self.hops.vc[row]}; this link has {counted(int(routers.vcs[self.hops.place[row]]), 'VC')}",
            for_vc and f"Waited {for_vc} {'for a VC, or behind other flits' if row else 'in the source queue'}",
            for_switch and f"Waited {for_switch} for a credit and the switch",
            pipeline and f"Spent {pipeline} in the pipeline and on the wire",
        )

    def click(self, point: QPointF) -> None:
        if (row := self.row_at(point)) is not None:
            self._selection.select(place=int(self.hops.place[row]))
