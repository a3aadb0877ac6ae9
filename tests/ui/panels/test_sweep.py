"""Choosing what to vary in the Sweep panel, and applying a point."""

from pytest import approx

from aisim_gui.ui.widgets.theme import LIGHT


def test_a_workload_key_is_crossed_with_a_kind_of_link(open_window, files):
    user = open_window(*files())
    user.window.tabs.show_panel("sweep")
    panel, document = user.panel("sweep"), user.session.document
    picker, before = panel.picker, document.revision
    for words, parameter in (("every size", "workload:*:nbytes"), ("hbm router", "r->m:bw_gbs")):
        picker.search.setText(words)
        user.click_in(picker.tree.viewport(), picker.tree.visualItemRect(picker.items[parameter]).center())
    assert panel.values[1].text() == "25 GB/s, 50 GB/s, 100 GB/s, 200 GB/s, 400 GB/s"
    panel.values[0].setText("1 kB, 4 kB")
    panel.values[1].setText("50, 100")
    user.click_in(panel.button)
    user.qtbot.waitUntil(lambda: "every entry size = 1 kB" in panel.results.answer.text() and not panel.busy)
    # Two transfers share the link, after a head of 10 ns.
    assert [row[2] for row in panel.results.heat.figure(LIGHT).rows()] == approx([50, 30, 170, 90])

    sweep, curves = panel.model.sweep, panel.results.curves
    user.qtbot.wait(100)  # the last points are drawn after a short delay, and may change the ranges
    user.click_in(curves.viewport(), curves.position_of(1, 170))
    assert user.session.runs.result.makespan_ns == approx(170)
    assert (panel.model.sweep, panel.model.applied_point) == (sweep, 2)
    user.command("undo")
    assert (document.revision, panel.model.applied_point) == (before, None)
