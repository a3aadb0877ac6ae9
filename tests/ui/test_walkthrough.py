"""An architect's whole job in the real window, from the first run to the exported report."""

from PySide6.QtCore import QPoint


def test_find_the_hot_spot_fix_it_compare_sweep_save_reopen_and_export(open_window, save_to, tmp_path):
    user = open_window()
    session, before_ns = user.session, user.session.runs.result.makespan_ns
    user.follow_link("sip1.cube10.hbm0")
    assert session.runs.chip.fabric.names[session.selection.place] == "sip1.cube10.hbm0"
    user.command("deselect")
    user.click_in(user.window.verdict.change)
    plot = user.panel("advice").plot
    best = plot.advice[0]
    user.click_in(plot.viewport(), plot.position_of(0, 0.5) + QPoint(20, 0))
    assert session.runs.result.makespan_ns == best.makespan_ns < before_ns

    compare = user.open_panel("compare")
    assert compare.changes.item(0).text() == "hbm_bw 205 GB/s → 410 GB/s"
    assert user.window.canvas.item.tint.values[session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]] < 0

    sweep = user.open_panel("sweep")
    sweep.parameters[0].setText("params:hbm_bw")
    sweep.values[0].setText("0, 205, 410")
    user.click_in(sweep.button)
    user.qtbot.waitUntil(lambda: sweep.status.text().startswith("3 of 3 points; 1 failed"))
    user.click_in(sweep.results.curves.viewport(), sweep.results.curves.position_of(1, before_ns))
    assert session.runs.result.makespan_ns == before_ns
    user.command("undo")
    session.selection.select(transaction="gemm")
    user.command("pin")

    save_to(tmp_path / "fix.aisim")
    user.command("save")
    assert not user.window.isWindowModified()
    other = open_window(tmp_path / "fix.aisim")
    selection = other.session.selection
    assert other.session.runs.result.makespan_ns == best.makespan_ns
    assert (other.window.tabs.current.id, selection.transaction, selection.pins) == ("sweep", "gemm", ("gemm",))
    assert other.open_panel("compare").verdict.text() == compare.verdict.text()

    report = save_to(tmp_path / "fix.html")
    other.command("export")
    assert all(text in report.read_text(encoding="utf-8") for text in ("hbm_bw 205 GB/s → 410 GB/s", "<h2>Sweep"))
    picture = save_to(tmp_path / "compare.png")
    other.command("picture-window")
    assert picture.read_bytes().startswith(b"\x89PNG")
