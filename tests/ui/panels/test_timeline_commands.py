"""The Time menu's commands on the timeline."""

from PySide6.QtCore import Qt
from pytest import approx

LEFT = Qt.MouseButton.LeftButton


def test_keys_move_in_time_and_a_drag_measures_it(five):
    selection, plot, whole_ns = (
        five.session.selection,
        five.panel("timeline").plot,
        five.session.runs.result.makespan_ns,
    )
    five.command("time-in")
    begin_ns, end_ns = selection.window_ns
    assert end_ns - begin_ns == approx(whole_ns / 1.3)
    five.command("earlier")
    assert selection.window_ns[0] == approx(0)
    five.command("time-out")
    start, end = plot.position_of(250, 2.2), plot.position_of(350, 3.8)
    five.qtbot.mousePress(plot.viewport(), LEFT, pos=start)
    five.qtbot.mouseMove(plot.viewport(), end)
    five.qtbot.mouseRelease(plot.viewport(), LEFT, pos=end)
    assert (selection.span_ns, selection.several[1]) == (approx((250, 350), abs=2), ("shared_a", "shared_b"))
    # Each loses 80 ns over a drain of 180.
    assert "44% waiting" in five.inspected()
    five.follow_link("shared_b")
    five.command("pin")
    assert five.panel("timeline").pinned.plots[0].label_of(0).text == "shared_b"
    plot.hover(None)
    five.command("bookmark")
    five.command("next-bookmark")
    assert selection.playhead_ns == 200
