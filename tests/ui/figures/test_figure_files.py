"""The files that a figure is written as."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage

from aisim_gui.spec.core.errors import InputError
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.figure_parts import heading_of, recoloured
from aisim_gui.ui.charts.header import Header, with_header
from aisim_gui.ui.charts.line_plot import ChartLine, LinePlot
from aisim_gui.ui.charts.primitives import Frame, Scale
from aisim_gui.ui.charts.table import paint_table
from aisim_gui.ui.figures.files import as_csv, as_pdf, as_png, as_svg, write_figure
from aisim_gui.ui.figures.slide import FIGURE_THEME
from aisim_gui.ui.widgets.figure import ColourScale, Figure
from aisim_gui.ui.widgets.theme import DARK, LIGHT

pytestmark = pytest.mark.usefixtures("qapp")
RED = Figure("Title", "", lambda painter, area: painter.fillRect(area, QColor("red")), ("time_ns",), list)


def found(figure, tag):
    return ElementTree.fromstring(as_svg(figure)).findall(f".//{{*}}{tag}")


def texts(figure):
    return [each.text for each in found(figure, "text")]


def test_each_format_is_a_white_slide_with_margins():
    assert ElementTree.fromstring(as_svg(RED)).get("viewBox") == "0 0 960 540"
    pdf = as_pdf(RED)
    assert re.search(rb"/MediaBox \[0 0 960(\.0+)? 540(\.0+)?\]", pdf)
    assert b"/FontFile2" in pdf or b"/FontFile3" in pdf
    assert b"/Subtype /Image" not in pdf
    image = QImage.fromData(as_png(RED, 1920))
    assert image.size().toTuple() == (1920, 1080)
    assert [image.pixelColor(*at).name() for at in ((960, 540), (60, 540), (1860, 540), (960, 1050))] == [
        "#ff0000",
        *["#ffffff"] * 3,
    ]


def test_users_text_stays_text():
    name = '<script>&"a" font-family="x"'
    rows = [("=1+1", 0.1 + 0.2, np.int64(2**53 + 1)), ("a,b", float("nan"), None), ("-x", np.float64(-1 / 3), True)]
    figure = replace(
        RED, title=name, subtitle="a\x1bb", legend=[(name, "red")], columns=("@a", "b", "c"), rows=lambda: rows
    )
    assert texts(figure) == [name, "ab", name]
    assert as_csv(figure).decode().splitlines() == [
        "'@a,b,c",
        "'=1+1,0.30000000000000004,9007199254740993",
        '"a,b",,',
        "'-x,-0.3333333333333333,True",
    ]


def test_a_long_title_wraps_and_a_long_legend_counts_the_rest():
    scale = ColourScale("Load", "0", "100%", LIGHT.load_ramp)
    figure = replace(
        RED, title="word " * 30, legend=[(f"series {number}", "red") for number in range(100)], scale=scale
    )
    first, second, low, high, *shown, rest = texts(figure)
    assert f"{first} {second}" == figure.title.strip()
    assert (low, high, rest) == ("Load: 0", "100%", f"and {100 - len(shown)} more")


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"end the name in \.svg, \.pdf, \.png or \.csv"):
        write_figure(RED, tmp_path / "slide.jpg")
    assert not list(tmp_path.iterdir())


def test_an_image_becomes_rectangles_unless_there_are_too_many():
    def drawn(pixels):
        def paint(painter, _):
            Frame(painter, Scale(0, 1, 40), Scale(0, 1, 30), 1, in_figure=True).image(pixels, 40, 30)

        return replace(RED, paint=paint)

    red, blue = 0xFFFF0000, 0xFF0000FF
    small = drawn(np.array([[red, red, 0, blue], [red, red, 0, blue], [0, blue, blue, blue]], np.uint32))
    boxes = {tuple(int(each.get(key)) for key in ("x", "y", "width", "height")) for each in found(small, "rect")[1:]}
    assert boxes == {(0, 0, 20, 20), (30, 0, 10, 20), (10, 20, 30, 10)}
    chequered = drawn(np.where(np.indices((200, 200)).sum(axis=0) % 2, red, blue).astype(np.uint32))
    assert (len(found(chequered, "image")), len(found(chequered, "rect"))) == (1, 1)


@pytest.mark.parametrize(("count", "is_whole"), [(3, True), (30, True), (5000, False)])
def test_a_table_shows_every_row_or_counts_the_rest(count, is_whole):
    cells = [("name", "time"), *((f"row {number}", "1 ns") for number in range(count))]
    shown = texts(replace(RED, paint=lambda *where: paint_table(cells, (False, True), FIGURE_THEME, *where)))
    rows = sum(text.startswith("row ") for text in shown)
    assert rows == count if is_whole else shown[-1] == f"and {count - rows:,} more rows"


@pytest.mark.parametrize(
    ("remark", "facts"),
    [
        ("lost the most time; click a point to see another", "lost the most time"),
        ("W and S zoom · A and D pan · drag to measure", ""),
        ("qkv takes 4.5% of the time. Click a bar for details.", "qkv takes 4.5% of the time"),
        ("Point at a piece · 3 of 5 through pan", "3 of 5 through pan"),
    ],
)
def test_a_subtitle_has_no_hints(qtbot, remark, facts):
    header, plot = Header(), LinePlot(DARK, Axis("bottom"))
    qtbot.addWidget(column := with_header(header, plot))
    header.set_text("Title", remark)
    assert (heading_of(plot), plot.parentWidget()) == (("Title", facts), column)


def test_a_colour_that_two_palettes_share_follows_its_company():
    for palette in ("series_ramp", "load_ramp", "change_ramp"):
        new = [QColor(each).getRgb() for each in recoloured(getattr(DARK, palette), DARK, LIGHT)]
        assert np.allclose(new, [QColor(each).getRgb() for each in getattr(LIGHT, palette)], atol=2)
    assert recoloured([DARK.simulated, DARK.ghost, "#123456"], DARK, LIGHT) == [LIGHT.simulated, LIGHT.ghost, "#123456"]


def test_a_dark_chart_exports_light_with_its_axes_and_its_data(qtbot):
    header, plot = Header(), LinePlot(DARK, Axis("bottom").titled("Offered load", "gbs"))
    qtbot.addWidget(column := with_header(header, plot))
    column.show()
    assert plot.figure(FIGURE_THEME) is None
    header.set_text("Latency")
    header.legend.set_entries([("mean", DARK.simulated)])
    plot.show_lines([ChartLine(np.array([1.0, 2.0]), np.array([1500.25, 3000.0]), DARK.simulated)], (0, 3), str)
    figure = plot.figure(FIGURE_THEME)
    assert {"Latency", "Offered load", "Time", "2 µs", "mean"} <= set(texts(figure))
    svg = as_svg(figure).decode()
    assert DARK.simulated not in svg and svg.count(LIGHT.simulated) > 2
    assert as_csv(figure) == b"series,offered_load_gbs,time_ns\nmean,1.0,1500.25\nmean,2.0,3000.0\n"
    assert (plot.theme, plot.geometry().width()) == (DARK, QRectF(column.rect()).width())
