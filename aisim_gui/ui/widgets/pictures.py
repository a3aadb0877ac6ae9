"""Saving a picture of any widget."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.writing import write_bytes

# XML forbids these control characters, but Qt copies them from a name into an SVG unchanged.
_ILLEGAL_XML_BYTES = bytes(code for code in range(32) if code not in b"\t\n\r")


def without_illegal_xml(svg: bytes) -> bytes:
    return svg.translate(None, _ILLEGAL_XML_BYTES)


def save_picture(widget: QWidget, path: Path, size_px: QSize | None = None) -> None:
    """Save a widget as a PNG or an SVG file, as the suffix of `path` says.

    In an SVG, text and plots are shapes, but the chip and the timeline's bars are bitmaps, as they are on screen.
    Without `size_px`, a PNG has as many pixels as the widget has on its screen.
    """
    content = QBuffer()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".svg":
        from PySide6.QtSvg import QSvgGenerator

        drawing = QSvgGenerator()
        drawing.setOutputDevice(content)
        drawing.setSize(size_px or widget.size())
        drawing.setViewBox(widget.rect())
        drawing.setResolution(widget.logicalDpiX())
        drawing.setTitle("aisim")
        with QPainter(drawing) as painter:
            widget.render(painter, QPoint())
    elif path.suffix.lower() == ".png":
        image = widget.grab()
        if size_px and image.size() != size_px:
            image = image.scaled(size_px, mode=Qt.TransformationMode.SmoothTransformation)
        image.save(content, "PNG")
    else:
        raise InputError(Problem(str(path), 0, "", "cannot be written; end the name in .png or .svg"))
    picture = bytes(content.data().data())
    write_bytes(path, without_illegal_xml(picture) if path.suffix.lower() == ".svg" else picture)
