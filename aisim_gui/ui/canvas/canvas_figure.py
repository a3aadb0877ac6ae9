"""The canvas as a figure: the chip as it is zoomed and coloured now, and the traffic of each link and node."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.link_traffic import TRAFFIC_COLUMNS, payload_bytes, traffic_rows
from aisim_gui.analysis.result import Result
from aisim_gui.analysis.timeline.playback import Moment
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.units import counted, format_time
from aisim_gui.study.named_inputs import Note
from aisim_gui.study.selection import Selection
from aisim_gui.ui.canvas import overlays
from aisim_gui.ui.canvas.callouts import paint_callouts, place_callouts
from aisim_gui.ui.canvas.chip_figure import ChipLook, load_scale, paint_chip, role_legend
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.highlight import Highlight
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.traffic import TrafficPainter
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.theme import Theme


def canvas_figure(
    view: Viewport,
    item: FloorplanItem,
    result: Result | None,
    selection: Selection,
    moment: Moment | None,
    notes: Sequence[Note],
    theme: Theme,
) -> Figure | None:
    if (scene := view.plan) is None:
        return None
    fabric, tint, loads = scene.chip.fabric, item.tint, item.painter.place_loads
    result = result if result and len(result.trace.transactions) else None
    marks = partial(_paint_marks, scene, selection.place, result, moment, notes)
    look = ChipLook(view.box.viewRect(), view.camera().scale, tint, item.lit, marks)
    legend = role_legend(item.painter.legend(item.visible_shapes()), theme)
    if item.lit:
        legend.append((f"route of {selection.transaction}" if selection.transaction else "highlighted", theme.route))
    if selection.place is not None:
        legend.append((fabric.label(selection.place), theme.accent if fabric.is_node(selection.place) else theme.route))
    shows_buffers = moment is not None and moment.buffer_fill is not None
    if moment:
        phases = (Phase.WAITING,) if shows_buffers else (Phase.DRAIN, Phase.WAITING)
        legend += [(phase.name.lower(), theme.phases[phase]) for phase in phases]
    if scene.chip.topology.failed:
        legend.append(("failed", theme.error))
    extra: dict[str, Floats] = {}
    if tint:
        extra[tint.column] = tint.values
    elif result and (moment or selection.window_ns):
        extra["buffer_fill" if shows_buffers else "utilisation_as_shown"] = loads
    inside = f"inside {scene.floorplan.names[view.focus]}" * (view.focus != ROOT)
    facts = _facts(fabric, None if tint else result, selection, loads)
    measure = "Buffer occupancy" if shows_buffers else "Load"
    return Figure(
        tint.title if tint else f"{measure} on the chip" if result else "Floorplan",
        " · ".join(filter(None, (inside, *facts))),
        lambda painter, area: paint_chip(painter, area, scene, loads, theme, look),
        ("kind", *(TRAFFIC_COLUMNS if result else ("name", "bw_gbs")), *extra),
        partial(_rows, fabric, result, list(extra.values())),
        legend,
        load_scale(theme, tint, measure) if tint or result else None,
        "run" if (tint.column != "latency_ns" if tint else result) else "design",
    )


def _facts(fabric: Fabric, result: Result | None, selection: Selection, loads: Floats) -> Iterator[str]:
    if result is None:
        yield f"{counted(len(fabric.nodes), 'node')} and {counted(len(fabric.topology.links), 'link')}"
        return
    if selection.playhead_ns is not None:
        yield f"at {format_time(selection.playhead_ns, 4)}"
    elif window_ns := selection.window_ns:
        yield f"from {format_time(max(window_ns[0], 0), 4)} to {format_time(window_ns[1], 4)}"
    yield f"makespan {format_time(result.makespan_ns)}"
    if loads.any():
        yield f"busiest: {fabric.label(int(loads.argmax()))} at {loads.max():.0%}"


def _rows(fabric: Fabric, result: Result | None, extra: list[Floats]) -> Iterator[tuple[object, ...]]:
    """Yield a row for each node, and then for each direction of each link."""
    places = np.arange(len(fabric.names))
    own: Iterator[tuple[object, ...]]
    if result:
        own = traffic_rows(fabric, result.trace, payload_bytes(fabric, result.trace), places)
    else:
        own = ((name, gbs if np.isfinite(gbs) else None) for name, gbs in zip(fabric.names, fabric.bw_gbs, strict=True))
    for place, row in enumerate(own):
        kind = fabric.nodes[place].spec.kind if fabric.is_node(place) else "link"
        yield kind, *row, *(float(values[place]) for values in extra)


def _paint_marks(
    scene: Scene,
    place: int | None,
    result: Result | None,
    moment: Moment | None,
    notes: Sequence[Note],
    painter: QPainter,
    visible: VisibleShapes,
    theme: Theme,
) -> None:
    """Draw the selected node or link, the traffic at the playhead, and the notes."""
    fabric = scene.chip.fabric
    if place is not None and fabric.is_node(place):
        box = overlays.block_box(scene, visible, int(scene.floorplan.block_of_node[place]))
        overlays.paint_outline(painter, box, theme.accent, 2.2)
    elif place is not None:
        Highlight(scene, [fabric.hops[place].start, place, fabric.hops[place].end]).paint(painter, visible, theme)
    if result and moment:
        TrafficPainter(scene, result).paint(painter, visible, moment, theme)
    view = QRectF(0, 0, visible.camera.width_px, visible.camera.height_px)
    paint_callouts(painter, place_callouts(scene, visible, notes, view, theme), theme)
