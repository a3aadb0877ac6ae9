"""Notes on the chip. Each is a card that covers as little as it can, with a leader to its part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats
from aisim_gui.study.named_inputs import Note
from aisim_gui.ui.canvas.overlays import block_box
from aisim_gui.ui.canvas.scene import Scene, VisibleShapes
from aisim_gui.ui.canvas.shapes import pen, rects
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended

_FONT_PX, _PAD_PX, _GAP_PX, _PIN_PX = 11, 6, 6, 3.2
_TEXT_WIDTHS_PX = 260, 170, 125, 90
_MAX_CARDS = 12  # further notes have only a pin
_MAX_OBSTACLES = 300
_SPOTS = 24, 14  # across and down the view
# A card that lies wholly over the chip is as bad as a leader of this length.
_COVERING_PX = 400


@dataclass(frozen=True)
class Callout:
    """A note's place in the view. It has no `card` if there is no room for one."""

    note: Note
    pin: QPointF
    card: QRectF | None


def place_callouts(
    scene: Scene, visible: VisibleShapes, notes: Sequence[Note], view: QRectF, theme: Theme
) -> list[Callout]:
    """Place the notes whose parts are in `view`. A card covers no other card, and no part that has a note."""
    anchors = [(note, box) for note in notes if (box := _anchor(scene, visible, note, view)) is not None]
    if not anchors:
        return []
    shown = visible.solid if len(visible.solid) <= _MAX_OBSTACLES else np.array([ROOT])
    blocks, whole = (scene.boxes_px(visible.camera, each) for each in (shown, np.array([ROOT])))
    taken = [box.getCoords() for _, box in anchors if box.height() < view.height() / 2]
    callouts = list[Callout]()
    for note, box in anchors:
        choices = []
        for width_px in _TEXT_WIDTHS_PX if len(callouts) < _MAX_CARDS else ():
            width, height = _card_size(note.text, theme.type_px(width_px), theme)
            spots = _spots(width, height, box, view)
            if len(spots := spots[_covered(spots, np.array(taken).reshape(-1, 4)) == 0]):
                centre = np.array([box.center().x(), box.center().y()])
                leaders_px = np.hypot(*(np.clip(centre, spots[:, :2], spots[:, 2:]) - centre).T)
                askew_px = np.abs((spots[:, :2] + spots[:, 2:]) / 2 - centre).min(axis=1)
                covering = 2 * _covered(spots, blocks) + 0.5 * _covered(spots, whole)
                costs = leaders_px + 0.2 * askew_px + 1.5 * height + _COVERING_PX * covering
                choices.append((costs.min(), spots[[costs.argmin()]]))
        card = rects(min(choices, key=lambda choice: choice[0])[1])[0] if choices else None
        if card:
            taken.append(card.getCoords())
        callouts.append(Callout(note, _corner_towards(box, card) if card else box.topRight(), card))
    return callouts


def paint_callouts(painter: QPainter, callouts: Sequence[Callout], theme: Theme) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(ui_font(theme.type_px(_FONT_PX)))
    for callout in callouts:
        if callout.card:
            for colour, width_px in ((theme.canvas, 3.2), (theme.text, 1.1)):
                painter.setPen(pen(colour, width_px))
                painter.drawLine(callout.pin, _nearest(callout.card, callout.pin))
        painter.setPen(pen(theme.canvas, 1.2))
        painter.setBrush(QColor(theme.text))
        painter.drawEllipse(callout.pin, _PIN_PX, _PIN_PX)
    for callout in callouts:
        if card := callout.card:
            painter.setPen(pen(theme.muted, 1))
            painter.setBrush(blended(theme.text, theme.panel, 0.06))
            painter.drawRoundedRect(card, 5, 5)
            painter.setPen(QColor(theme.text))
            words = card.adjusted(_PAD_PX, _PAD_PX / 2, -_PAD_PX + 2, 0)
            painter.drawText(words, _flags(callout.note.text, words.width(), theme), callout.note.text)
    painter.restore()


def callout_at(callouts: Sequence[Callout], point: QPointF) -> Callout | None:
    """Return the callout whose card is under a point, or whose pin is, if it has no card."""
    for callout in callouts:
        if callout.card.contains(point) if callout.card else (callout.pin - point).manhattanLength() < 2 * _PIN_PX:
            return callout
    return None


def _anchor(scene: Scene, visible: VisibleShapes, note: Note, view: QRectF) -> QRectF | None:
    """Return the visible part of the note's block, or the middle of its link. A deleted part has neither."""
    chip, plan, camera = scene.chip, scene.floorplan, visible.camera
    if note.part in plan.group_named:
        block = plan.group_named[note.part]
    elif note.part is None or (place := chip.place_names.get(note.part)) is None:
        return None
    elif chip.fabric.is_node(place):
        block = int(plan.block_of_node[place])
    else:
        hops = chip.fabric.hops
        strokes = plan.wires.strokes_of(hops.link[[place - hops.first]])
        if scene.is_open(camera, block := int(plan.wires.owner[strokes[0]])):
            ends = camera.to_pixels(scene.strokes[strokes])
            x0, y0, x1, y1 = ends[np.hypot(*(ends[:, 2:] - ends[:, :2]).T).argmax()]
            middle = QPointF((x0 + x1) / 2, (y0 + y1) / 2)
            return QRectF(middle, middle) if view.contains(middle) else None
    box = block_box(scene, visible, block)
    return box.intersected(view) if box.intersects(view) else None


def _flags(text: str, width_px: float, theme: Theme) -> int:
    """Wrap between words, unless a word such as a long name is wider than the card."""
    metrics = QFontMetricsF(ui_font(theme.type_px(_FONT_PX)))
    fits = max(map(metrics.horizontalAdvance, text.split()), default=0) <= width_px
    return int(Qt.TextFlag.TextWordWrap if fits else Qt.TextFlag.TextWrapAnywhere)


def _card_size(text: str, width_px: int, theme: Theme) -> tuple[float, float]:
    metrics = QFontMetricsF(ui_font(theme.type_px(_FONT_PX)))
    words = metrics.boundingRect(QRectF(0, 0, width_px, 0), _flags(text, width_px, theme), text)
    return words.width() + 2 * _PAD_PX, words.height() + _PAD_PX + 1


def _spots(width: float, height: float, anchor: QRectF, view: QRectF) -> Floats:
    """List the boxes that a card could take: a grid over the view, and those in line with the anchor."""
    room = view.adjusted(_GAP_PX, _GAP_PX, -_GAP_PX - width, -_GAP_PX - height)
    if min(room.width(), room.height()) < 0:
        return np.zeros((0, 4))
    in_line = _nearest(room, anchor.center() - QPointF(width, height) / 2)
    lefts, tops = np.meshgrid(
        np.append(np.linspace(room.left(), room.right(), _SPOTS[0]), in_line.x()).round(),
        np.append(np.linspace(room.top(), room.bottom(), _SPOTS[1]), in_line.y()).round(),
    )
    return np.stack([lefts, tops, lefts + width, tops + height], axis=-1).reshape(-1, 4)


def _covered(spots: Floats, boxes: Floats) -> Floats:
    """Return the share of each spot that the boxes cover, with a gap around each box."""
    across, down = (
        np.minimum(spots[:, None, axis + 2], boxes[:, axis + 2] + _GAP_PX)
        - np.maximum(spots[:, None, axis], boxes[:, axis] - _GAP_PX)
        for axis in (0, 1)
    )
    shares: Floats = (across.clip(0) * down.clip(0)).sum(axis=1) / (spots[:, 2:] - spots[:, :2]).prod(axis=1)
    return shares


def _nearest(box: QRectF, point: QPointF) -> QPointF:
    return QPointF(min(max(point.x(), box.left()), box.right()), min(max(point.y(), box.top()), box.bottom()))


def _corner_towards(box: QRectF, card: QRectF) -> QPointF:
    """A leader from a corner runs between the blocks of a grid, and not through their names."""
    corners = box.topLeft(), box.topRight(), box.bottomLeft(), box.bottomRight()
    return min(corners, key=lambda corner: (_nearest(card, corner) - corner).manhattanLength())
