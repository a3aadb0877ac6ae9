"""A figure as the bytes of an SVG, PDF, PNG or CSV file."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.writing import write_bytes
from aisim_gui.study.exports.tables import rows_as_csv
from aisim_gui.ui.figures.slide import SLIDE, paint_slide
from aisim_gui.ui.widgets.figure import Figure
from aisim_gui.ui.widgets.pictures import without_illegal_xml

PNG_WIDTH_PX = 2880
_SVG_SIZE_PX = QSize(1280, 720)  # a slide, at the 96 pixels to the inch that SVG assumes
# A viewer that has none of our fonts would otherwise fall back to a serif.
_FONT_FAMILY, _FALLBACKS = re.compile(rb'(<[^<>]*?\sfont-family="[^"]*)"'), rb'\1, Arial, Helvetica, sans-serif"'


def as_image(figure: Figure, width_px: int = PNG_WIDTH_PX) -> QImage:
    image = QImage(width_px, round(width_px * SLIDE.height() / SLIDE.width()), QImage.Format.Format_RGB32)
    image.fill(0xFFFFFFFF)
    image.setDevicePixelRatio(width_px / SLIDE.width())
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        paint_slide(painter, figure)
    image.setDevicePixelRatio(1)
    dots_per_metre = round(width_px / SLIDE.width() * 72 / 0.0254)  # so that it is pasted at the size of a slide
    image.setDotsPerMeterX(dots_per_metre)
    image.setDotsPerMeterY(dots_per_metre)
    return image


def as_png(figure: Figure, width_px: int = PNG_WIDTH_PX) -> bytes:
    return _written(lambda buffer: as_image(figure, width_px).save(buffer, "PNG"))  # type: ignore[call-overload]


def as_svg(figure: Figure) -> bytes:
    from PySide6.QtSvg import QSvgGenerator

    def draw(buffer: QBuffer) -> None:
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default, SVG Tiny, cannot clip
        drawing.setOutputDevice(buffer)
        drawing.setResolution(96)
        drawing.setSize(_SVG_SIZE_PX)
        drawing.setViewBox(QRect(0, 0, SLIDE.width(), SLIDE.height()))
        drawing.setTitle(figure.title)
        drawing.setDescription(figure.subtitle)
        with QPainter(drawing) as painter:
            paint_slide(painter, figure)

    return _FONT_FAMILY.sub(_FALLBACKS, without_illegal_xml(_written(draw)))


def as_pdf(figure: Figure) -> bytes:
    def draw(buffer: QBuffer) -> None:
        page = QPdfWriter(buffer)
        page.setPageSize(QPageSize(QSizeF(SLIDE), QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
        page.setPageMargins(QMarginsF())
        page.setResolution(72)
        page.setTitle(figure.title)
        page.setCreator("aisim")
        with QPainter(page) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            paint_slide(painter, figure)

    return _written(draw)


def as_csv(figure: Figure) -> bytes:
    return rows_as_csv(figure.columns, figure.rows())


FORMATS: dict[str, Callable[[Figure], bytes]] = {".svg": as_svg, ".pdf": as_pdf, ".png": as_png, ".csv": as_csv}


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(Problem(str(path), 0, "", "cannot be written; end the name in .svg, .pdf, .png or .csv"))


def write_figure(figure: Figure, path: Path, width_px: int = PNG_WIDTH_PX) -> None:
    """Write a figure in the format that the file's ending names. `width_px` applies to a PNG. Raises InputError."""
    check_ending(path)
    ending = path.suffix.lower()
    write_bytes(path, as_png(figure, width_px) if ending == ".png" else FORMATS[ending](figure))


def _written(write: Callable[[QBuffer], object]) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    write(buffer)
    return bytes(buffer.data().data())
