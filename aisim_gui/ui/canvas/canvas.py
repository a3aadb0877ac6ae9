"""The canvas widget, which draws the open chip and passes the pointer and the keys to the active tool."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeyEvent, QKeySequence, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QToolTip

from aisim_gui.analysis.timeline.playback import Moment, moment_of
from aisim_gui.design.dies import die_at
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.units import counted
from aisim_gui.study.named_inputs import Note
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.canvas import overlays
from aisim_gui.ui.canvas.callouts import Callout, callout_at, paint_callouts, place_callouts
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.highlight import Highlight, with_ends
from aisim_gui.ui.canvas.hits import Hit, hit_at, hit_tip
from aisim_gui.ui.canvas.minimap import Minimap
from aisim_gui.ui.canvas.place_colours import paint_failures, ramp_of
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.tools.editing import EXTENDING, CanvasEditing
from aisim_gui.ui.canvas.tools.menu import CanvasMenu
from aisim_gui.ui.canvas.tools.selecting import CanvasSelecting
from aisim_gui.ui.canvas.traffic import TrafficPainter
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.basic import debounced
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.canvas.tools import TOOLS, Tools
from aisim_gui.viewmodel.colour_mode import ColourMode
from aisim_gui.viewmodel.route_preview import RoutePreview

if TYPE_CHECKING:
    from aisim_gui.design.edits.operations import Edit

_ZOOM_STEP = 1.4
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Canvas(Viewport):
    """The open chip. A gesture changes nothing itself: it emits `edit_requested` with an `Edit`."""

    inject_requested, removal_requested, die_requested = Signal(), Signal(), Signal()
    edit_requested, note_opened = Signal(object), Signal(object)

    def __init__(
        self,
        runs: RunController,
        selection: Selection,
        route_preview: RoutePreview,
        colour_mode: ColourMode,
        theme: Theme,
    ) -> None:
        super().__init__()
        self._colour_mode = colour_mode
        self._traffic: TrafficPainter | None = None
        self.moment: Moment | None = None
        self._runs, self._selection, self._route_preview, self._theme = runs, selection, route_preview, theme
        self._hovered = Hit()
        self._pressed_at: QPointF | None = None
        self._start_drag: Callable[[], None] | None = None  # set if a drag from `_pressed_at` is a gesture, not a pan
        self._route_places: Ints = np.zeros(0, dtype=np.int64)  # the selection's route
        self._notes: tuple[Note, ...] = ()
        self._placed: tuple[VisibleShapes | None, list[Callout]] = None, []
        self.item = FloorplanItem(self, self.camera, self._paint_overlays)
        self.box.addItem(self.item, ignoreBounds=True)
        self.tools, self.menu = Tools(), CanvasMenu(self)
        self.editing = CanvasEditing(self.item, self.tools, selection, self._request)
        self._selecting = CanvasSelecting(self, self.tools, self.editing, selection, route_preview)
        self.tools.changed.connect(self._follow_tool)
        self.minimap = Minimap(self, self.item, theme)
        self.minimap.hide()
        self.minimap.pointed_at.connect(self.centre_on)
        self.box.sigRangeChanged.connect(self._place_minimap)
        self.box.sigRangeChanged.connect(self._stop_hovering)
        self.item.picture_changed.connect(lambda: self.minimap.refresh(self._theme))
        self.setMinimumSize(240, 160)
        self.setAccessibleName("Chip")
        self.setAcceptDrops(False)  # the main window handles dropped files
        self.setBackground(theme.canvas)
        self._runs.chip_changed.connect(self._show_chip)
        self._runs.result_changed.connect(self._show_loads)
        self._runs.result_changed.connect(self._show_selection)
        self._selection.window_changed.connect(debounced(self, self._show_loads))
        self._selection.changed.connect(self._show_selection)
        self._selection.playhead_changed.connect(self._show_loads)
        colour_mode.changed.connect(self._show_loads)
        self._runs.result_changed.connect(lambda: setattr(self, "_traffic", None))
        self._runs.deadlock_changed.connect(self._update_highlight)
        route_preview.ends_changed.connect(self.item.update)
        route_preview.preview_changed.connect(self._update_highlight)
        self._show_chip()
        self._show_selection()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.setBackground(theme.canvas)
        if self.plan is not None:
            self.item.set_plan(self.plan, theme)
            self._show_loads()

    def set_editable(self, editable: bool) -> None:
        """Allow or forbid moving, linking and placing parts. Without them, every plain drag pans."""
        self.tools.set_editable(editable)
        if not editable:
            self.release()

    def show_notes(self, notes: Sequence[Note]) -> None:
        """Draw those of the notes that are pinned to parts."""
        if (on_parts := tuple(note for note in notes if note.part is not None)) != self._notes:
            self._notes, self._placed = on_parts, (None, [])
            self.item.update()

    @property
    def callouts(self) -> list[Callout]:
        if self.plan is not None and self._placed[0] is not (visible := self.item.visible_shapes()):
            view = QRectF(0, 0, visible.camera.width_px, visible.camera.height_px - overlays.LEGEND_HEIGHT_PX)
            self._placed = visible, place_callouts(self.plan, visible, self._notes, view, self._theme)
        return self._placed[1]

    def commands(self) -> Iterator[Command]:
        def has_chip() -> bool:
            return self._runs.chip is not None

        yield Command("whole", "Show the whole chip", "Ctrl+0", lambda: self.drill_to(ROOT), has_chip)
        yield Command("drill-in", "Drill in to the selection", "Ctrl+Down", self.reveal_selection, has_chip)
        yield Command("drill-out", "Drill out", "Backspace; Ctrl+Up", self.drill_out, has_chip)
        yield Command("zoom-in", "Zoom in", "Ctrl++; Ctrl+=", partial(self.zoom, _ZOOM_STEP), has_chip)
        yield Command("zoom-out", "Zoom out", "Ctrl+-", partial(self.zoom, 1 / _ZOOM_STEP), has_chip)
        yield Command("deselect", "Clear the selection", "Esc", self._escape)
        for tool, spec in TOOLS.items():
            choose, is_chosen = partial(self.tools.choose, tool), partial(lambda own: self.tools.tool == own, tool)
            yield Command(f"tool-{tool}", f"{spec.title} tool", spec.key, choose, has_chip, is_chosen)
        yield from self._selecting.commands()

    def save_view(self) -> dict[str, Any]:
        return {"focus": chip.floorplan.names[self.focus]} if (chip := self._runs.chip) else {}

    def restore_view(self, views: Views) -> None:
        if chip := self._runs.chip:
            self.drill_to(chip.floorplan.group_named.get(views.focus, ROOT), fly=False)

    def deselect(self) -> None:
        """Drop the route preview and the selection, end playback, and take the keyboard focus."""
        self._route_preview.set_ends()
        self._route_preview.show(None)
        self._selection.set_playhead(None)
        self._selection.select()
        self.setFocus()

    def drag_part(self, on_screen: QPoint) -> None:
        """Follow a part that is being dragged from the palette."""
        if self.viewport().rect().contains(point := self.viewport().mapFromGlobal(on_screen)):
            self.editing.hover(QPointF(point), QApplication.keyboardModifiers())
        else:
            self.editing.leave()

    def drop_part(self, on_screen: QPoint) -> None:
        self.drag_part(on_screen)
        self.editing.finish()
        self.tools.choose("select")

    def end_edit(self, made_parts: bool) -> None:
        """Drop the finished gesture. If the edit made parts that are out of view, zoom out to show them."""
        self.editing.forget_finished()
        if made_parts and self.plan is not None and len(blocks := self.editing.selected_blocks):
            plan = self.plan.floorplan
            if not self.box.viewRect().contains(QRectF(*plan.rect(blocks[-1])).center()):
                self.drill_to(plan.group_around(np.append(blocks, plan.children(self.focus)[0])))

    def reveal_selection(self) -> None:
        """Drill to the group that contains the selection."""
        if self.plan is None:
            return
        chip, selection = self.plan.chip, self._selection
        if selection.group is not None:
            self.drill_to(chip.floorplan.group_named[selection.group])
            return
        places, hops = self._route_places if selection.place is None else np.array([selection.place]), chip.fabric.hops
        rows = places[places >= hops.first] - hops.first
        nodes = np.concatenate([places[places < hops.first], hops.start[rows], hops.end[rows]])
        self.drill_to(chip.floorplan.group_around(chip.floorplan.block_of_node[nodes]))

    def light_places(self, places: Sequence[int]) -> None:
        """Highlight these nodes and links until the selection changes."""
        self._route_places = np.array(places, dtype=np.int64)
        self._update_highlight()

    def figure(self, theme: Theme) -> Figure | None:
        from aisim_gui.ui.canvas.canvas_figure import canvas_figure

        return canvas_figure(self, self.item, self._runs.result, self._selection, self.moment, self._notes, theme)

    def position_of(self, name: str) -> QPoint:
        """Return the centre of a node or group in the view, in pixels."""
        assert self.plan is not None
        plan = self.plan.chip.floorplan
        block = (
            plan.group_named[name]
            if name in plan.group_named
            else plan.block_of_node[self.plan.chip.fabric.place_of_node[name]]
        )
        return overlays.block_box(self.plan, self.item.visible_shapes(), block).center().toPoint()

    def hit_at(self, point: QPointF) -> Hit:
        return hit_at(self.plan, self.camera(), self.item, point) if self.plan else Hit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._start_drag = None
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at = event.position()
            self._start_drag = self.editing.takes_drag(event.position(), event.modifiers(), self.focus)
        if self._start_drag is None and event.button() != Qt.MouseButton.RightButton:
            super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            return
        is_gesture, pressed_at, self._start_drag, self._pressed_at = self._start_drag, self._pressed_at, None, None
        if not is_gesture:
            super().mouseReleaseEvent(event)
        is_click = pressed_at is not None and not _is_drag(pressed_at, event.position())
        if (is_click or is_gesture) and self.editing.hover(event.position(), event.modifiers()):
            self.editing.finish()
        elif is_click:
            self._selecting.click(self.hit_at(event.position()), bool(event.modifiers() & EXTENDING))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.editing.gesture or self.tools.part:
            self._escape()
        elif self.plan is not None:
            self.setFocus()  # Export figure opens on the part that has the focus
            if event.reason() == QContextMenuEvent.Reason.Mouse:
                self._selecting.right_click(self.plan, self.hit_at(QPointF(event.pos())))
            self.menu.pop_up(event.globalPos())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.plan is None or event.button() != Qt.MouseButton.LeftButton or event.modifiers() & EXTENDING:
            return
        if callout := callout_at(self.callouts, event.position()):
            self.note_opened.emit(callout.note)
            return
        self.editing.cancel()
        self._route_preview.set_ends()
        block = self.plan.block_at(self.camera(), event.position().x(), event.position().y())
        plan = self.plan.chip.floorplan
        here = plan.ancestry(self.focus)
        deeper = [inner for inner in plan.ancestry(block or ROOT) if inner not in here and plan.child_count[inner]]
        if block and (place := int(plan.place[block])) >= 0 and die_at(self.plan.chip, place):
            self._selection.select(place=place)
            self.die_requested.emit()
        elif deeper:
            self.drill_to(deeper[0])
            self._selection.select(group=plan.names[deeper[0]])
        elif block is None or (block in here and block != self.focus):
            self.drill_out()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._start_drag:
            if self._pressed_at is not None and _is_drag(self._pressed_at, event.position()):
                self._pressed_at, self._hovered = None, Hit()
                self._start_drag()
            self.editing.hover(event.position(), event.modifiers())
            return
        super().mouseMoveEvent(event)
        if self.plan is None or event.buttons():
            return
        if self.editing.hover(event.position(), event.modifiers()):
            self._hovered = Hit()
        elif (hit := self.hit_at(event.position())) != self._hovered:
            self._hovered = hit
            QToolTip.hideText()
            self._show_cursor()
            self._route_preview.point_at(
                self.plan.chip.stand_in(hit.block, as_target=True) if hit.solid and hit.block else None
            )
            self.item.update()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.editing.leave()
        self._stop_hovering()

    def event(self, event: QEvent) -> bool:
        # Delete is also the workload's shortcut.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._removes_parts(event):
            event.accept()
            return True
        return bool(super().event(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.tools.tool == "inject":
            self.inject_requested.emit()
        elif self._removes_parts(event):
            self.removal_requested.emit()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._selecting.select_all()
        elif step := _ARROWS.get(event.key()):
            is_large = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            if (
                self._selecting.is_focus_selected
                or self.tools.tool != "select"
                or not self.editing.nudge(step, is_large)
            ):
                visible_area = self.box.viewRect()
                self.centre_on(visible_area.center() + QPointF(*step) * visible_area.height() / 6)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """End a nudge, so that holding an arrow key down makes one edit."""
        is_nudging = self.tools.tool == "select" and not self.tools.part and not self._start_drag
        if event.key() in _ARROWS and not event.isAutoRepeat() and is_nudging:
            self.editing.finish()
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self.tooltip_at(QPointF(event.pos())), self)
            return True
        return bool(super().viewportEvent(event))

    def tooltip_at(self, point: QPointF) -> str:
        if callout := callout_at(self.callouts, point):
            return wrapped_tip(f"Note on {callout.note.part}", callout.note.text, "Double-click to change it")
        hit = self.hit_at(point)
        if (
            self.plan is None
            or hit == Hit()
            or self.editing.gesture
            or (self._route_preview.seeking and not self.item.tint)
        ):
            return ""
        return hit_tip(hit, self.plan, self._runs.result, self._selection, self.item.tint)

    def _stop_hovering(self) -> None:
        self._hovered = Hit()
        self.item.update()

    def _removes_parts(self, event: QKeyEvent) -> bool:
        return event.key() == Qt.Key.Key_Delete and self._selection.has_parts

    def _escape(self) -> None:
        """Cancel the gesture under way. If there is none, return to the Select tool and clear the selection."""
        if self.editing.gesture and not self.tools.part:
            self._pressed_at = None
            self.editing.cancel()
            return
        if self._route_preview.source is None:
            self.tools.choose("select")
        self.deselect()

    def _request(self, edit: "Edit") -> None:
        self.hold()
        self.setFocus()
        self.edit_requested.emit(edit)

    def _follow_tool(self) -> None:
        if self.tools.tool != "inject":
            self._route_preview.set_ends()
            self._route_preview.show(None)
        self._show_cursor()

    def _show_cursor(self) -> None:
        shapes, hit = Qt.CursorShape, self._hovered
        if self.tools.part or self.tools.tool == "link":
            self.viewport().setCursor(shapes.CrossCursor)
        else:
            self.viewport().setCursor(shapes.PointingHandCursor if hit.solid or hit.hop else shapes.ArrowCursor)

    def _show_chip(self) -> None:
        if (chip := self._runs.chip) is None:
            return
        is_same_file = self.plan is not None and self.plan.chip.path == chip.path and self.plan.chip.gpus == chip.gpus
        self._hovered, self._route_places = Hit(), self._route_places[:0]
        self._route_preview.show(None)
        self.item.light(None)
        self.item.tint = None
        self._route_preview.set_ends()
        if (plan := self.plan) and plan.floorplan.identity == chip.floorplan.identity:
            plan.chip = chip  # only parameters changed, so the drawing is still valid
        else:
            self.item.set_plan(plan := Scene(chip), self._theme)
        self.set_plan(plan, keep_view=is_same_file)
        if not is_same_file:
            self.editing.cancel()
        self.editing.follow_chip()
        self._show_loads()

    def _show_loads(self) -> None:
        if self.plan is None or self.plan.chip is not self._runs.chip:
            return
        result, selection, tint = self._runs.result, self._selection, self._colour_mode.tint
        window_ns, self.moment = selection.window_ns, None
        if result and (at_ns := selection.playhead_ns) is not None:
            window_ns, self.moment, tint = (at_ns, at_ns + result.extent_ns * 1e-6), moment_of(result, at_ns), None
        self.item.tint = tint
        if self.moment and self.moment.buffer_fill is not None:
            shares = self.moment.buffer_fill
        else:
            shares = (
                result.utilisation(window_ns) if result and not tint else np.zeros(len(self.plan.chip.fabric.names))
            )
        self.item.set_loads(shares, has_run=bool(result and len(result.trace.transactions)))
        self._place_minimap()

    def _show_selection(self) -> None:
        result, selection = self._runs.result, self._selection
        self._route_places = self._route_places[:0]
        if result and selection.transaction in result.position_of:
            self._route_places = result.places_of(result.position_of[selection.transaction])
            self._route_preview.set_ends()
        elif result and selection.several:
            self._route_places = result.among(selection.several[1])[0]
            self._route_preview.set_ends()
        self._update_highlight()

    def _update_highlight(self) -> None:
        places = self._route_preview.preview.places if self._route_preview.preview else self._route_places
        is_current = self.plan is not None and self.plan.chip is self._runs.chip
        if self.plan and is_current and not len(places):
            places = np.array(with_ends(self.plan.chip.fabric, self._runs.deadlock), dtype=np.int64)
        self.item.light(Highlight(self.plan, places) if self.plan and is_current and len(places) else None)

    def _place_minimap(self) -> None:
        if self.plan is not None:
            visible_area = self.box.viewRect()
            self.minimap.frame(visible_area)
            self.minimap.setVisible(not visible_area.contains(QRectF(*self.plan.floorplan.rect(ROOT))))
            corner = QPoint(self.width() - 10, self.height() - overlays.LEGEND_HEIGHT_PX - 6)
            self.minimap.move(corner - self.minimap.rect().bottomRight())

    def _paint_overlays(self, painter: QPainter, visible: VisibleShapes) -> None:
        assert self.plan is not None
        plan, theme, route, selection = self.plan, self._theme, self._route_preview, self._selection
        view = QRectF(0, 0, visible.camera.width_px, visible.camera.height_px)
        for hop in (self._hovered.hop, selection.place):
            if hop is not None and not plan.chip.fabric.is_node(hop):
                ends = plan.chip.fabric.hops[hop]
                Highlight(plan, [ends.start, hop, ends.end]).paint(painter, visible, theme)
        if self._hovered.block:
            box = overlays.block_box(plan, visible, self._hovered.block)
            overlays.paint_outline(painter, box, translucent(theme.text, 0.8 if self._hovered.solid else 0.25), 1.2)
        selected = plan.chip.floorplan.group_named.get(selection.group or "")
        if selection.place is not None and plan.chip.fabric.is_node(selection.place):
            selected = int(plan.floorplan.block_of_node[selection.place])
        if selected and not selection.parts:
            overlays.paint_outline(painter, overlays.block_box(plan, visible, selected), theme.accent, 2.2)
        paint_failures(painter, plan, visible, theme)
        if self.moment and (result := self._runs.result):
            self._traffic = self._traffic or TrafficPainter(plan, result)
            self._traffic.paint(painter, visible, self.moment, theme)
        paint_callouts(painter, self.callouts, theme)
        self.editing.paint(painter, visible, theme)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for tag, node in zip(route.tags, (route.source, route.target), strict=True):
            if node is not None:
                overlays.paint_tag(
                    painter, overlays.block_box(plan, visible, int(plan.floorplan.block_of_node[node])), tag, theme
                )
        if route.preview:
            overlays.paint_prompt(
                painter, view, theme, route.preview.headline, route.preview.parts, "Press Enter to inject"
            )
        elif self._runs.deadlock and not len(self._route_places):
            cycle = f"the packets on each of these {counted(len(self._runs.deadlock), 'link')} wait for the next"
            overlays.paint_prompt(painter, view, theme, "Deadlock", cycle, "")
        elif (tint := self.item.tint) and tint.remedy:
            overlays.paint_prompt(painter, view, theme, tint.title, "", tint.remedy)
        elif tint:
            overlays.paint_legend(painter, view, theme, (tint.title, tint.low, tint.high), ramp_of(tint, theme), ())
        elif route.seeking and not self.moment:
            overlays.paint_prompt(painter, view, theme, "Point at a target", "", "Press Esc to cancel")
        else:
            scale = overlays.load_scale_texts(self.moment, selection.window_ns) if self.item.painter.has_run else None
            overlays.paint_legend(painter, view, theme, scale, theme.load_ramp, self.item.painter.legend(visible))


def _is_drag(start: QPointF, end: QPointF) -> bool:
    return (end - start).manhattanLength() >= QApplication.startDragDistance()
