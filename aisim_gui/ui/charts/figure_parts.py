"""The parts of a plot's figure that lie outside the plot: its heading, its legend and the titles of its axes."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.header import Header
from aisim_gui.ui.charts.primitives import CENTRE
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_AXIS_TITLE_PT, _AXIS_TITLE_BAND_PT = 17, 28
_CLAUSE_BREAK = re.compile(r"(?=; | · |\. )")
# The start of a clause that tells the user what to do with the mouse or the keys.
_HINT = re.compile(r"\W*((double-)?click|drag|point at|hover|scroll|press|\w and \w (zoom|pan))( |$)", re.IGNORECASE)
_RAMP_SAMPLES, _RAMP_TOLERANCE = 1024, 2


def heading_of(plot: QWidget) -> tuple[str, str]:
    """Return the title and the remark of the header above a plot, without the remark's hints."""
    if (header := _header_of(plot)) is None:
        return plot.accessibleName(), ""
    facts = (clause for clause in _CLAUSE_BREAK.split(header.remark.text()) if not _HINT.match(clause))
    return header.title.text() or plot.accessibleName(), "".join(facts).lstrip(";·. ")


def legend_of(plot: QWidget, old: Theme, new: Theme) -> list[tuple[str, str]]:
    """Return the legend of the header above a plot, changed from the `old` theme to the `new` one."""
    entries = header.legend.entries if (header := _header_of(plot)) else []
    colours = recoloured([colour for _, colour in entries], old, new)
    return [(label, colour) for (label, _), colour in zip(entries, colours, strict=True)]


def recoloured(colours: Sequence[str | QColor], old: Theme, new: Theme) -> list[str]:
    """Return the colours of the `new` theme that mean what these mean in the `old` one. Unknown colours stay.

    A theme uses some colours in several palettes. The palette that holds the most of these colours decides.
    """
    result = [QColor(colour).name() for colour in colours]
    if old.name == new.name or not colours:
        return result
    wanted, matches = _channels(result), []
    for before, after in zip(_palettes(old), _palettes(new), strict=True):
        distance = np.abs(wanted[:, None] - before).max(axis=2)
        matches.append((distance.min(axis=1) <= _RAMP_TOLERANCE, after[distance.argmin(axis=1)]))
    matches.sort(key=lambda match: -match[0].sum())
    for found, channels in reversed(matches):  # the best palette is applied last
        for row in np.flatnonzero(found).tolist():
            result[row] = QColor(*np.rint(channels[row]).astype(int).tolist()).name()
    return result


def paint_axis_titles(painter: QPainter, area: QRectF, bottom: Axis, left: Axis, theme: Theme) -> QRectF:
    """Write each axis's title along the edge of `area`, and return the rest of the area."""
    across, up = (axis.figure_title * axis.isVisible() for axis in (bottom, left))
    band = _AXIS_TITLE_BAND_PT
    rest = area.adjusted(band * bool(up), 0, 0, -band * bool(across))
    painter.save()
    painter.setFont(ui_font(_AXIS_TITLE_PT))
    painter.setPen(QColor(theme.text))
    if across:
        painter.drawText(QRectF(rest.left(), rest.bottom(), rest.width(), band), CENTRE, across)
    if up:
        painter.translate(area.left(), rest.bottom() - band)
        painter.rotate(-90)
        painter.drawText(QRectF(0, -4, rest.height() - band, band), CENTRE, up)
    painter.restore()
    return rest


def _header_of(plot: QWidget) -> Header | None:
    around = plot.parentWidget()
    while around is not None:
        if headers := around.findChildren(Header, options=Qt.FindChildOption.FindDirectChildrenOnly):
            return headers[0]
        around = around.parentWidget()
    return None


def _palettes(theme: Theme) -> Iterator[np.ndarray]:
    named = theme.ghost, theme.measured, theme.simulated, theme.accent, theme.error, theme.text, theme.muted
    yield _channels([*theme.phases.values(), *named, theme.idle_link])
    yield _channels([*theme.sources.values(), *named])
    yield _channels(list(theme.families.values()))
    for ramp in (theme.series_ramp, theme.change_ramp, theme.load_ramp):
        shares, stops = np.linspace(0, 1, _RAMP_SAMPLES), np.linspace(0, 1, len(ramp))
        yield np.column_stack([np.interp(shares, stops, channel) for channel in _channels(ramp).T])


def _channels(colours: Sequence[str]) -> np.ndarray:
    return np.array([QColor(colour).getRgb() for colour in colours], dtype=np.float64)[:, :3]
