"""Turning the pointer and the arrow keys into gestures, and the selection into edits."""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.units import counted
from aisim_gui.study.selection import Selection
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.highlight import Highlight
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import BoxStyle
from aisim_gui.ui.widgets.theme import Theme, translucent
from aisim_gui.viewmodel.canvas.tools import Tools

if TYPE_CHECKING:
    from aisim_gui.design.edits.frame import Frame
    from aisim_gui.design.edits.operations import Edit
    from aisim_gui.ui.canvas.tools.gestures import Gesture

Modifiers = Qt.KeyboardModifier

EXTENDING = Modifiers.ShiftModifier | Modifiers.ControlModifier
_LARGE_NUDGE_STEPS = 5
_MAX_OUTLINES = 2000


class CanvasEditing:
    """Holds the `gesture` under way. A finished gesture stays drawn until its edit is, so that nothing snaps back."""

    def __init__(
        self, item: FloorplanItem, tools: Tools, selection: Selection, request: Callable[["Edit"], None]
    ) -> None:
        self.gesture: Gesture | None = None
        self._item, self._tools, self._selection, self._request = item, tools, selection, request
        self._finished: Gesture | None = None
        self._frame: tuple[Scene, Frame] | None = None
        self._selected: tuple[Ints, Highlight | None] | None = None
        tools.changed.connect(self.cancel)
        selection.changed.connect(self._follow_selection)
        self._show()

    @property
    def selected_blocks(self) -> Ints:
        return self._selected_shapes()[0]

    def follow_chip(self) -> None:
        """Drop what was drawn over the previous picture. A gesture goes on, because it names its parts."""
        self._finished = self._selected = None
        if self._tools.part:
            self.gesture = None
        self._show()

    def cancel(self) -> None:
        self.gesture = None
        self._show()

    def forget_finished(self) -> None:
        self._finished = None
        self._show()

    def hover(self, point: QPointF, modifiers: Modifiers) -> bool:
        """Follow the pointer. Return whether a gesture took the move."""
        if self.gesture is None and self._tools.part and (scene := self._item.plan):
            self.gesture = _gestures().PlaceGesture(scene, self._frame_of(scene), self._tools.part)
        if self.gesture:
            self.gesture.follow(point, self._item.visible_shapes(), snaps=not modifiers & Modifiers.AltModifier)
            self._show()
        return self.gesture is not None

    def leave(self) -> None:
        if self._tools.part:
            self.cancel()

    def takes_drag(self, point: QPointF, modifiers: Modifiers, focus: int) -> Callable[[], None] | None:
        """Return a function that starts the gesture of a drag from this point, or None if the drag should pan."""
        if (scene := self._item.plan) is None or self._tools.tool == "inject" or self._tools.part:
            return None
        camera = self._item.visible_shapes().camera
        block, start = scene.block_at(camera, point.x(), point.y()), np.array(camera.to_plan(point.x(), point.y()))
        if self._tools.tool == "link":
            is_end = block is not None and not scene.is_open(camera, block)
            return (lambda: self.start_link(block or ROOT)) if is_end and self.gesture is None else None
        if modifiers & EXTENDING:
            return lambda: self._start(_gestures().BandGesture(scene, start, self._extend_selection))
        if block is None or not self._tools.editable:
            return None
        plan, selected = scene.floorplan, self.selected_blocks
        # The group that was drilled into fills the view, so dragging it must pan.
        inside = [each for each in plan.ancestry(block)[1:] if each not in plan.ancestry(focus)]
        is_on_title = start[1] <= scene.boxes[block, 1] + plan.title_height[block]
        is_handle = not scene.is_open(camera, block) or (is_on_title and block in inside)
        grabbed = next((each for each in inside if each in selected), block if is_handle else None)
        if grabbed is None:
            return None

        def start_move() -> None:
            if grabbed not in selected:
                self._selection.select(**scene.chip.subject_of(grabbed))
            self._start(_gestures().MoveGesture(scene, self._frame_of(scene), self.selected_blocks, grabbed, start))

        return start_move

    def start_link(self, block: int) -> None:
        if scene := self._item.plan:
            self._start(_gestures().LinkGesture(scene, block))

    def finish(self) -> None:
        gesture, self.gesture = self.gesture, None
        if gesture and (edit := gesture.finish()):
            self._finished = gesture
            self._tools.choose(self._tools.tool)  # a part is placed once
            self._request(edit)
        self._show()

    def nudge(self, direction: tuple[int, int], is_large: bool) -> bool:
        """Move the selection a step, until `finish`. Return whether there is a selection to move."""
        scene, gestures = self._item.plan, _gestures()
        if scene is None or not self._tools.editable or not len(blocks := self.selected_blocks):
            return False
        frame = self._frame_of(scene)
        self.gesture = self.gesture or gestures.MoveGesture(scene, frame, blocks, int(blocks[0]), np.zeros(2))
        if isinstance(self.gesture, gestures.MoveGesture):
            step = gestures.grid_step(frame, self._item.visible_shapes().camera)
            self.gesture.nudge(np.array(direction) * step * (_LARGE_NUDGE_STEPS if is_large else 1))
        self._show()
        return True

    def duplicate(self) -> None:
        """Copy the selection to the nearest free spot. If its group has no room, the copy goes beside the chip."""
        from aisim_gui.design.edits.operations import Duplicate
        from aisim_gui.viewmodel.canvas import placing

        if (scene := self._item.plan) is None or not len(self.selected_blocks):
            return
        plan, frame = scene.floorplan, self._frame_of(scene)
        blocks, step = placing.outermost(plan, self.selected_blocks), frame.step_mm / frame.scale
        offset = placing.beside(plan, placing.loads_of(plan, blocks, copied=True), step)
        if at_top_level := offset is None:
            offset = placing.beside(plan, [placing.Load(ROOT, plan.boxes[blocks], blocks[:0])], step)
        assert offset is not None
        names = tuple(plan.names[block] for block in blocks)
        self._request(Duplicate(names, frame.rounded(offset * frame.scale), at_top_level))

    def paint(self, painter: QPainter, visible: VisibleShapes, theme: Theme) -> None:
        if self._selection.parts and (scene := self._item.plan):
            blocks, links = self._selected_shapes()
            if links:
                links.paint(painter, visible, theme)
            blocks = scene.blocks_in_view(visible.camera, blocks)
            blocks = np.unique(scene.shown_blocks(visible.camera, blocks[:: len(blocks) // _MAX_OUTLINES + 1]))
            boxes_px = scene.boxes_px(visible.camera, blocks) + np.array([-2, -2, 2, 2])
            BoxStyle(QColor(theme.accent), 2.2, translucent(theme.accent, 0.1)).draw(painter, boxes_px)
        for gesture in filter(None, (self._finished, self.gesture)):
            painter.save()
            gesture.paint(painter, visible, theme)
            painter.restore()

    def _start(self, gesture: "Gesture") -> None:
        self.gesture = gesture
        self._show()

    def _frame_of(self, scene: Scene) -> "Frame":
        from aisim_gui.design.edits.frame import Frame

        if self._frame is None or self._frame[0] is not scene:
            self._frame = scene, Frame.of(scene.chip.topology, scene.floorplan)
        return self._frame[1]

    def _selected_shapes(self) -> tuple[Ints, Highlight | None]:
        if (scene := self._item.plan) is None:
            return np.zeros(0, dtype=np.int64), None
        if self._selected is None:
            chip, plan, names = scene.chip, scene.floorplan, self._selection.part_names(scene.chip)
            groups = [plan.group_named[name] for name in names if name in plan.group_named]
            nodes = [chip.fabric.place_of_node[name] for name in names if name in chip.fabric.place_of_node]
            hops = [hop for name in names if "->" in name and (hop := chip.place_names.get(name)) is not None]
            blocks = np.array([*groups, *plan.block_of_node[nodes]], dtype=np.int64)
            self._selected = blocks[blocks != ROOT], Highlight(scene, hops) if hops else None
        return self._selected

    def _extend_selection(self, blocks: Ints) -> None:
        if scene := self._item.plan:
            names = (scene.floorplan.names[block] for block in blocks)
            self._selection.select_parts(scene.chip, (*self._selection.part_names(scene.chip), *names))

    def _follow_selection(self) -> None:
        self._selected = None
        self._show()

    def _show(self) -> None:
        self._tools.set_hint(self._hint())
        self._item.update()

    def _hint(self) -> str:
        tools, selection = self._tools, self._selection
        if tools.part:
            return f"Put the {tools.part.name} on the chip. Esc cancels."
        if self.gesture:
            return self.gesture.hint
        if tools.tool != "select":
            is_link = tools.tool == "link"
            return "Drag from one node to another." if is_link else "Click a source, point at a target, press Enter."
        if selection.parts:
            return f"{counted(len(selection.parts), 'part')} selected. Right-click for commands."
        if tools.editable and (name := self._unlinked_block()):
            return f"{name} has no links yet. Draw one with the Link tool (K)."
        if selection.has_parts:
            return "Shift-click adds. Right-click for commands."
        return "Drag a part to move it, or the background to pan." if tools.editable else "Click a part to inspect it."

    def _unlinked_block(self) -> str | None:
        """Return the name of the selected node or group, if no link joins it to the rest of the chip."""
        if (scene := self._item.plan) is None or len(blocks := self.selected_blocks) != 1:
            return None
        plan, hops = scene.floorplan, scene.chip.fabric.hops
        is_inside = np.zeros(hops.first, dtype=bool)
        is_inside[plan.nodes_in(blocks[0])] = True
        is_linked = is_inside.all() or (is_inside[hops.start] != is_inside[hops.end]).any()
        return None if is_linked else plan.names[blocks[0]]


def _gestures() -> ModuleType:
    """Import the gestures at their first use, so that the window starts without the editing modules."""
    from aisim_gui.ui.canvas.tools import gestures

    return gestures
