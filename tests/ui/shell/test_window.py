"""The window as a whole: its layout, themes, settings and help."""

import gc
import threading
import weakref

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.panels import result_panel
from aisim_gui.ui.shell import warm_up
from aisim_gui.ui.shell.manual import Manual, show_about
from aisim_gui.ui.widgets.theme import DARK, LIGHT


def test_every_panel_fits_a_small_screen_in_both_themes(open_window, small_matmul):
    user = open_window()
    for theme in (DARK, LIGHT):
        for name in user.window.tabs.pages:
            user.command(f"show-{name}")
            QApplication.processEvents()
            assert user.window.size().toTuple() == (1366, 768)
        assert user.chip.grab().toImage().pixelColor(2, 2) == QColor(theme.canvas)
        user.command("theme")


def test_the_palette_runs_a_command_and_presenting_is_reversible(five):
    five.command("palette")
    palette = QApplication.activePopupWidget()
    five.qtbot.keyClicks(palette.field, "mode present")
    five.qtbot.keyClick(palette.field, Qt.Key.Key_Return)
    window = five.window
    assert not window.sidebar.isVisible() and window.status.headline.fontInfo().pixelSize() > 14
    five.command("present")
    assert window.sidebar.isVisible() and window.status.headline.fontInfo().pixelSize() == 12


def test_each_workspace_shows_its_own_parts_and_returns_to_its_last_tab(five):
    window, tabs = five.window, five.window.tabs

    def shown():
        titles = [tabs.tabText(tab) for tab in range(tabs.count()) if tabs.isTabVisible(tab)]
        return titles[0], window.sidebar.isVisible(), window.canvas.isVisible(), window.playback.isVisible()

    assert shown() == ("Timeline", True, True, True)
    five.open_panel("hot-spots")
    five.command("workspace-design")
    assert shown() == ("Workload", True, True, False)
    five.command("workspace-models")
    assert shown() == ("Operators", False, False, False)
    five.command("chip")
    assert window.canvas.isVisible()
    five.command("workspace-compare")
    assert shown()[1:] == (True, False, False)
    five.command("workspace-analyse")
    assert tabs.current.id == "hot-spots" and window.toolbar.workspaces["analyse"].isChecked()
    five.command("text")
    assert tabs.workspace == "design" and window.text.isVisible()


def test_the_layout_and_recent_files_are_remembered_and_can_be_reset(open_window, tmp_path):
    first = open_window("five_node")
    first.window.settings.restore()
    usual = first.window.window_layout.splitters["sidebar"].sizes()
    first.window.window_layout.splitters["sidebar"].setSizes([300, 1060])
    first.session.files.save_study(tmp_path / "mine.aisim", first.window.view_state.save())
    assert first.window.close()
    second = open_window("five_node")
    second.window.restoreGeometry = lambda _: True  # a small screen would shrink it
    assert second.window.settings.restore()
    assert second.window.window_layout.splitters["sidebar"].sizes()[0] > 280 and second.window.settings.recent[
        0
    ] == str(tmp_path / "mine.aisim")
    second.command("reset-layout")
    assert second.window.window_layout.splitters["sidebar"].sizes() == pytest.approx(usual, abs=12)


def test_the_manual_follows_links_and_searches(open_window):
    user = open_window("five_node")
    manual = Manual(user.window, user.window.appearance.theme)
    manual.follow(QUrl("workbench.md#sweeps"))
    assert manual.page.textCursor().block().text() == "Sweeps"
    user.qtbot.keyClicks(manual.search, "llvmpipe\r")
    assert (manual.pages.currentItem().text(), manual.page.textCursor().selectedText()) == ("Kernel lab", "llvmpipe")
    assert any("Apache License" in getattr(child, "toPlainText", str)() for child in show_about(user.window).children())


def test_garbage_is_collected_on_the_windows_thread_and_no_other(open_window, qtbot):
    open_window("five_node")
    freed_on = []

    def litter():
        for _ in range(5000):
            cycle = threading.Event()
            cycle.itself = cycle
            weakref.finalize(cycle, lambda: freed_on.append(threading.current_thread()))

    thread = threading.Thread(target=litter)
    thread.start()
    thread.join()
    qtbot.waitUntil(lambda: len(freed_on) >= 4999)
    assert set(freed_on) == {threading.main_thread()}


def test_the_inspector_shows_its_title_when_it_comes_back(open_window):
    user = open_window("chiplet")
    for workspace in ("compare", "analyse"):
        user.command(f"workspace-{workspace}")
        user.qtbot.wait(20)
    assert user.window.inspector.verticalScrollBar().value() == 0


def test_hidden_panels_let_go_of_a_large_run_that_is_outdated(open_window, monkeypatch):
    monkeypatch.setattr(result_panel, "LARGE_RUN_LEGS", 0)
    user = open_window("five_node")
    session, panels = user.window.session, ("timeline", "formula", "hot-spots")
    session.selection.select(transaction=session.runs.result.trace.transactions.id[1])
    for name in (*panels, "workload"):
        user.command(f"show-{name}")
    outdated = session.runs.result
    session.document.remove([0])
    user.settle()
    user.command("time-in")  # the Time menu works while its panel is hidden
    holders = [type(holder).__name__ for holder in gc.get_referrers(outdated)]
    assert "TransactionLanes" not in holders
    assert not [plot for plot in user.window.findChildren(Plot) if vars(plot).get("result") is outdated]
    for name in panels:
        user.command(f"show-{name}")
        user.window.grab()
        assert session.runs.result in [vars(plot).get("result") for plot in user.panel(name).findChildren(Plot)]


def test_the_panels_of_a_run_are_built_after_a_long_job(open_window, monkeypatch):
    user = open_window("five_node")
    assert "formula" not in user.window.tabs.built
    monkeypatch.setattr(warm_up, "LONG_JOB_S", 0)
    user.window.session.runs.start()
    user.qtbot.waitUntil(lambda: bool(user.window.parts.buttons))
    assert {"formula", "hot-spots"} <= user.window.tabs.built.keys()
    assert user.window.tabs.current.id == "timeline"
