"""Every chart that any panel can show exports with a title, units and data, and leaves the screen as it was."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from PySide6.QtWidgets import QAbstractButton

from aisim_gui.kernels.claims import checks_for, verify
from aisim_gui.kernels.ledger import append_records, ledger_path
from aisim_gui.ui.charts.axes import NamedAxis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.figures.files import as_csv, as_svg
from aisim_gui.ui.panels.registry import PANELS
from aisim_gui.ui.widgets.theme import DARK, LIGHT

# A column of numbers ends in its unit, or names a count or a ratio.
UNIT = re.compile(
    r"(^|_)(ns|ms|wms|pj|gbs|n?bytes|mm|flops|tokens|per_\w+|share|percent|utilisation|as_shown|slowdown|error|gain|ratio"
    r"|count|elements|transactions|transfers|links|ports|batch|gpus|ceiling|formula|bound)$"
)
HINT = re.compile(r"\b(click|drag|point at|hover|scroll|press|apply)\b", re.IGNORECASE)
DARK_ONLY = {DARK.panel, DARK.text, DARK.muted, *DARK.phases.values(), *DARK.series_ramp} - {*LIGHT.phases.values()}


def check_figure(offer):
    figure, where = offer.figure, f"{type(offer.widget).__name__} ({offer.name})"
    assert offer.name.strip(), where
    svg = as_svg(figure)
    texts = [text.text or "" for text in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert b"<image" not in svg, where
    assert not [text for text in texts if HINT.search(text)], where
    assert not DARK_ONLY & set(re.findall(r"#[0-9a-f]{6}", svg.decode())), where
    for axis in (offer.widget.bottom, offer.widget.left) if isinstance(offer.widget, Plot) else ():
        is_numeric = type(axis).paint is NamedAxis.paint and not isinstance(axis, NamedAxis)
        if is_numeric and axis.isVisible() and min(axis.size().toTuple()):
            assert axis.figure_title, where
            has_unit = any(re.search(r"[^\d.,e−+-]", text) for _, text in axis.tick_texts())
            assert has_unit or UNIT.search(axis.column), where
    columns, *rows = csv.reader(io.StringIO(as_csv(figure).decode()))
    assert rows and {len(row) for row in rows} == {len(columns)}, where
    numeric = [
        name
        for name, *cells in zip(columns, *rows, strict=True)
        if any(re.fullmatch(r"-?\d+\.\d+", cell) for cell in cells)
    ]
    assert all(map(UNIT.search, numeric)), (where, numeric)


def check_view(user, seen):
    """Check each figure that is new. `seen` collects their widgets' classes and their names."""
    user.qtbot.wait(1)
    offers = user.window.figures.offers()
    charts = [each for each in user.window.tabs.findChildren(Plot) if each.isVisible() and not each.message]
    assert {each for each in charts if not each.is_accessory} <= {offer.widget for offer in offers}
    for offer in offers:
        if (key := (type(offer.widget).__name__, offer.name)) not in seen:
            seen.add(key)
            before = offer.widget.grab().toImage()
            check_figure(offer)
            assert offer.widget.grab().toImage() == before, key


def check_panel(user, name, seen):
    """Show a panel, and press each of its buttons that switch views."""
    user.window.tabs.show_panel(name)
    user.settle()
    check_view(user, seen)
    for button in user.panel(name).findChildren(QAbstractButton):
        if button.isCheckable() and button.isVisible() and button.isEnabled() and not button.isChecked():
            button.click()
            user.settle()
            check_view(user, seen)


def test_the_charts_of_a_tiled_launch_export(open_window):
    user, seen = open_window("five_node"), set()
    gemm = {"op": "gemm", "m": 64, "n": 64, "k": 64}
    user.session.document.add({"type": "kernel_launch", "operator": gemm, "mapping": {"pe_flops": 1e12}})
    check_panel(user, "roofline", seen)
    assert {kind for kind, _ in seen} >= {"TilePlot", "LevelsPlot", "RooflinePlot"}


def test_every_chart_exports(open_window, small_matmul):
    pytest.importorskip("PySide6.QtSvg")
    append_records(ledger_path(), verify(next(checks_for(["softmax"], ["cpu"]))))
    seen = set()
    user = open_window("five_node")
    user.command("keep-run")
    user.session.document.set("hbm:overhead_ns=30")
    user.settle()
    sweep = user.open_panel("sweep")
    for number, (parameter, values) in enumerate((("hbm:overhead_ns", "10, 20"), ("noc:overhead_ns", "1, 2"))):
        sweep.parameters[number].setText(parameter)
        sweep.values[number].setText(values)
    user.click_in(sweep.button)
    user.qtbot.waitUntil(lambda: not sweep.results.curves.message and "4 of 4" in sweep.status.text())
    for spec in PANELS:
        check_panel(user, spec.id, seen)
    user.command("engine-packets")
    check_panel(user, "formula", seen)
    assert user.panel("formula").journey.isVisible()
