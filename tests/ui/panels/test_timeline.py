from dataclasses import replace

import pytest
from analysis.runs import instant, launch, on_five_nodes, tour
from building import dma
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QHelpEvent, QImage, QPainter
from PySide6.QtWidgets import QApplication, QToolTip
from ui.panel_driver import LEFT, click, click_label, colours, labels, opened, tip, turn_wheel

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.figures.files import as_svg
from aisim_gui.ui.panels.timeline.panel import TimelinePanel
from aisim_gui.ui.widgets.styling import apply_theme
from aisim_gui.ui.widgets.theme import DARK, LIGHT, PRESENTING_SCALE

BAR, GHOST = 0.4, 0.76
WAITING, DRAIN = DARK.phases[Phase.WAITING], DARK.phases[Phase.DRAIN]


def in_workload_order(qtbot, result):
    panel = opened(qtbot, TimelinePanel, result)
    qtbot.mouseClick(panel.critical_first, LEFT)
    return panel


@pytest.fixture
def panel(qtbot):
    return in_workload_order(qtbot, tour())


def many():
    """200 transfers of 130 ns, one every 200."""
    return on_five_nodes([dma(f"t{index}", "dma0", "hbm", 10_000, at_ns=200 * index) for index in range(200)])


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_segments_and_the_formula_are_drawn_at_their_times(panel, theme):
    panel.set_theme(theme)
    drawn = colours(panel.plot, *((time_ns, 2 + BAR) for time_ns in (207.5, 220, 240, 310, 420, 440)))
    phases = Phase.WIRE, Phase.WAITING, Phase.OVERHEAD, Phase.DRAIN, Phase.WAITING
    assert drawn == [*(theme.phases[phase] for phase in phases), theme.panel]
    assert colours(panel.plot, (325, 2 + GHOST), (335, 2 + GHOST)) == [theme.ghost, theme.panel]


def test_labels_have_room_and_give_the_time_and_slowdown(panel):
    assert panel.plot.position_of(0, 0).x() > 200
    assert [panel.plot.label_of(row).note for row in (0, 2)] == ["130 ns", "1.77× · 230 ns"]


def test_a_click_selects_its_transaction(qtbot, panel):
    click(qtbot, panel.plot, 300, 1 + BAR)
    assert (panel.selection.transaction, panel.plot.chosen_row) == ("shared_a", 1)
    click_label(qtbot, panel.plot, 4)
    assert panel.selection.transaction == "small"


def test_a_tooltip_says_what_where_and_why(qtbot, panel):
    qtbot.mouseMove(panel.plot.viewport(), panel.plot.position_of(600, 4 + BAR))
    qtbot.waitUntil(lambda: "Waiting for a channel · 230 ns" in QToolTip.text())
    assert "at dma0, starting at 500 ns<br>The node’s only channel was busy" in QToolTip.text()
    assert "Sharing bandwidth · 80 ns</b><br>at noc → hbm" in tip(panel.plot, 400, 2 + BAR)
    # Qt asks for a tooltip once the pointer has rested. One that is dismissed takes 300 ms to go.
    viewport, at = panel.plot.viewport(), panel.plot.position_of(600, 4 + BAR)
    QApplication.sendEvent(viewport, QHelpEvent(QEvent.Type.ToolTip, at, viewport.mapToGlobal(at)))
    qtbot.wait(500)
    assert QToolTip.isVisible()
    QToolTip.hideText()


def test_an_id_is_never_read_as_markup(qtbot):
    panel = in_workload_order(qtbot, on_five_nodes([dma("<i>a&b", "dma0", "hbm", 10_000)]))
    assert labels(panel.plot) == ["<i>a&b"]
    assert all("&lt;i&gt;a&amp;b" in tip(panel.plot, 100, down) for down in (BAR, GHOST))


def test_zooming_keeps_the_time_under_the_pointer_and_fit_undoes_it(qtbot, panel):
    pointer = panel.plot.position_of(300, 1)
    turn_wheel(panel.plot, pointer, 2, Qt.KeyboardModifier.ControlModifier)
    assert panel.selection.window_ns == pytest.approx((300 - 300 / 1.69, 300 + 443 / 1.69), abs=0.5)
    assert panel.plot.position_of(300, 1).x() == pytest.approx(pointer.x(), abs=1)
    qtbot.mouseClick(panel.fit, LEFT)
    assert panel.selection.window_ns is None


def test_zooming_all_the_way_out_is_the_whole_run(qtbot, panel):
    qtbot.mouseClick(panel.zoom_in, LEFT)
    assert panel.selection.window_ns == pytest.approx((743 / 4, 743 * 3 / 4))
    qtbot.mouseClick(panel.zoom_out, LEFT)
    assert panel.selection.window_ns is None


def test_dragging_with_shift_pans_and_selects_nothing(qtbot, panel):
    panel.selection.set_window((100, 300))
    viewport, start, end = panel.plot.viewport(), panel.plot.position_of(250, 1.5), panel.plot.position_of(200, 1.5)
    qtbot.mousePress(viewport, LEFT, Qt.KeyboardModifier.ShiftModifier, pos=start)
    qtbot.mouseMove(viewport, end)
    qtbot.mouseRelease(viewport, LEFT, pos=end)
    assert panel.selection.window_ns == pytest.approx((150, 350), abs=0.5)
    assert panel.selection.transaction is None


def test_a_double_click_zooms_to_a_lane(qtbot, panel):
    click(qtbot, panel.plot, 300, 1 + BAR)
    qtbot.mouseDClick(panel.plot.viewport(), LEFT, pos=panel.plot.position_of(300, 1 + BAR))
    assert panel.selection.window_ns == pytest.approx((200 - 10.5, 410 + 10.5))


def test_a_new_run_is_shown_whole_even_if_the_timeline_is_hidden_but_a_new_theme_keeps_the_view(panel):
    panel.selection.set_window((100, 300))
    panel.set_theme(LIGHT)
    assert panel.selection.window_ns == (100, 300)
    panel.hide()
    panel.set_result(launch())
    assert panel.selection.window_ns is None


def test_a_long_run_opens_with_all_lanes_and_a_selection_brings_its_lane_into_view(qtbot):
    panel = in_workload_order(qtbot, many())
    assert panel.plot.rows_in_view() == range(200)
    panel.selection.set_window((0, 1000))
    panel.selection.select(transaction="t150")
    assert 150 in panel.plot.rows_in_view()
    assert colours(panel.plot, (30_080, 150 + BAR)) == [DRAIN]


def test_the_wheel_scrolls_lanes(qtbot):
    panel = in_workload_order(qtbot, many())
    qtbot.mouseClick(panel.all_lanes, LEFT)
    turn_wheel(panel.plot, panel.plot.position_of(300, 1), -2)
    assert (panel.plot.rows_in_view().start, panel.selection.window_ns) == (6, None)


def test_selecting_a_place_fades_the_transactions_that_do_not_pass_it(panel):
    panel.selection.select(place=panel.result.fabric.place_of["dma1"])
    faded, lit = colours(panel.plot, (310, 1 + BAR), (310, 2 + BAR))
    assert lit == DRAIN
    assert faded not in (DRAIN, DARK.panel)
    assert panel.header.remark.text() == "1 of 5 transactions through dma1"


def test_triangles_unfold_a_launch_and_then_a_pe(qtbot):
    panel = in_workload_order(qtbot, launch())
    click_label(qtbot, panel.plot, 0, from_left_px=10)
    assert labels(panel.plot) == ["kernel", "pe0", "pe1", "later"]
    # The shorter of pe0's two reads is on the upper track, and has ended by then.
    assert colours(panel.plot, (90, 1.3), (90, 1.65)) == [DARK.panel, DRAIN]
    click_label(qtbot, panel.plot, 1, from_left_px=24)
    assert labels(panel.plot)[2:5] == ["read w", "read x", "write y"]
    click_label(qtbot, panel.plot, 5)
    assert (panel.selection.group, panel.plot.chosen_row) == ("pe1", 5)
    assert [panel.plot.label_of(row).faint for row in (0, 1, 5, 6)] == [False, True, False, False]
    click_label(qtbot, panel.plot, 0, from_left_px=10)
    assert labels(panel.plot) == ["kernel", "later"]


def test_among_resources_a_bar_selects_its_transaction_and_a_label_its_place(qtbot, panel):
    qtbot.mouseClick(panel.by_resource, LEFT)
    assert labels(panel.plot)[:3] == ["noc → hbm", "dma0", "hbm"]
    assert colours(panel.plot, (620, 0.3), (620, 1.65)) == [DRAIN, WAITING]
    click(qtbot, panel.plot, 620, 1.65)
    assert panel.selection.transaction == "small"
    click_label(qtbot, panel.plot, 2)
    assert (panel.selection.place, panel.plot.chosen_row) == (panel.result.fabric.place_of["hbm"], 2)


def test_with_nothing_to_draw_it_says_what_to_do(qtbot, panel):
    for result in (None, on_five_nodes([])):
        panel.set_result(result)
        click(qtbot, panel.plot, 0.5, 0.5)
        assert "Pick a source" in panel.plot.message
    panel.set_result(instant())
    assert (panel.plot.message, panel.plot.label_of(0).note) == ("", "0 ns")
    assert colours(panel.plot, (0.55, BAR)) == [DARK.panel]
    qtbot.mouseClick(panel.by_resource, LEFT)
    assert "no time" in panel.plot.message


def test_ticks_have_the_digits_that_tell_them_apart(qtbot):
    panel = in_workload_order(qtbot, many())
    panel.selection.set_window((30_000, 30_010))
    assert [text for _, text in panel.plot.bottom.tick_texts()][:2] == ["30 µs", "30.001 µs"]


def test_the_transaction_that_sets_the_makespan_comes_first_and_is_marked(qtbot):
    panel = opened(qtbot, TimelinePanel, tour())
    assert labels(panel.plot) == ["small", "alone", "shared_a", "shared_b", "large"]
    assert [bool(panel.plot.label_of(row).mark) for row in range(5)] == [True, False, False, False, False]
    assert colours(panel.plot, (600, BAR), (100, 1 + BAR), (600, 4 + BAR)) == [WAITING, DRAIN, DRAIN]
    click(qtbot, panel.plot, 600, BAR)
    assert (panel.selection.transaction, panel.plot.chosen_row) == ("small", 0)


@pytest.mark.parametrize(("type_scale", "lanes"), [(1, 14), (PRESENTING_SCALE, 11)])
def test_a_small_window_shows_labelled_lanes_and_the_whole_legend(qtbot, type_scale, lanes):
    panel, theme = opened(qtbot, TimelinePanel, many()), replace(DARK, type_scale=type_scale)
    apply_theme(QApplication.instance(), theme)
    panel.set_theme(theme)
    panel.resize(1140, 255)
    QApplication.processEvents()
    assert panel.plot.rows_per_page >= lanes and panel.plot.row_px >= theme.type_px(11) + 3
    legend = panel.header.legend
    assert "Makespan" in legend.tip_at(legend.width() - 40) and "Wire" in legend.tip_at(12)


def test_a_figure_draws_the_bars_as_shapes_and_lists_every_transaction(qtbot):
    figure = opened(qtbot, TimelinePanel, tour()).plot.figure(LIGHT)
    drawing = as_svg(figure).decode()
    assert "<image" not in drawing and LIGHT.phases[Phase.WAITING] in drawing and "shared_b" in drawing
    assert list(figure.rows())[-1] == ("small", 500, 243, 13, True)


@pytest.mark.parametrize(("label_px", "drawn"), [(240, ["130 ns", "all_reduce1"]), (115, ["all_reduce1"])])
def test_a_narrow_label_loses_its_time_before_its_name(qtbot, monkeypatch, label_px, drawn):
    plot = opened(qtbot, TimelinePanel, on_five_nodes([dma("all_reduce1", "dma0", "hbm", 10_000)])).plot
    image, texts = QImage(label_px, 400, QImage.Format.Format_RGB32), []
    monkeypatch.setattr(QPainter, "drawText", lambda *arguments: texts.append(arguments[-1]))
    with QPainter(image) as painter:
        plot.left.draw(painter, label_px)
    assert texts == drawn
