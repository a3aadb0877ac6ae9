"""The Operators panel's views, and its step on the graph, in the whole window."""

import pytest
from PySide6.QtCore import Qt
from pytest import approx

from aisim_gui.spec.files.bundled import bundled


@pytest.fixture
def user(open_window):
    user = open_window()
    user.window.tabs.show_panel("operators")
    user.panel("operators").open_file("model", bundled("model")["Qwen3-0.6B"])
    return user


def choose(user, view):
    panel = user.panel("operators").page
    user.qtbot.waitUntil(lambda: not panel.model.busy, timeout=60_000)
    user.qtbot.mouseClick(panel.views.buttons[view], Qt.MouseButton.LeftButton)
    user.qtbot.waitUntil(lambda: not panel.model.busy, timeout=60_000)
    return panel.chart_view


def test_each_view_shows_its_chart(user):
    totals = [bar.label for bar in choose(user, "layers").bars.chart.bars if bar.is_total]
    assert totals == ["before the layers", "each of layers 0–27", "after the layers"]
    parts = ["in all", "weights", "KV cache", "activations", "communication", "other", "free for the cache", "reserve"]
    assert [bar.label for bar in choose(user, "memory").bars.chart.bars] == parts
    for view, title in (("roofline", "Roofline"), ("measured", "Along"), ("scaling", "Time against batch")):
        header = choose(user, view).headers[1]
        assert header.isVisible() and header.title.text().startswith(title)


def test_the_measured_view_opens_on_the_operator_chosen_in_the_breakdown(user):
    user.settle()
    page = user.panel("operators").page
    row = [each.name for each in page.breakdown.operators].index("proj_gemm")
    user.click_in(page.breakdown.table.viewport(), page.breakdown.table.position_of(row, 0))
    choose(user, "measured")
    assert page.views.operator.currentText() == "proj_gemm"


def test_clicking_an_operator_highlights_its_transactions(user):
    plot = choose(user, "graph").bars
    user.qtbot.mouseClick(user.panel("operators").page.views.on_system, Qt.MouseButton.LeftButton)
    user.settle()
    bar = next(bar for bar in plot.chart.bars if bar.label == "qkv_gemm")
    sol, table, simulated = (part.value for part in bar.parts)
    assert sol < table == approx(simulated)
    plot.chosen.emit(bar)
    assert user.session.selection.several == ("qkv_gemm", tuple(f"qkv_gemm.{layer}" for layer in range(28)))
