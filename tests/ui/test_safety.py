"""Nothing is lost: not to a kill, a full disk or a fault of our own."""

import errno
import os
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QMessageBox

from aisim_gui import InputError, Study
from aisim_gui.ui.shell.crash_recovery import ErrorReporter
from aisim_gui.ui.shell.manual import Manual, show_about

# The real program, with an edit made as soon as its chip is there.
EDITING = """
import sys
from aisim_gui.cli import main
from aisim_gui.study.session import Session

build = Session.__init__
def build_and_edit(session, *arguments):
    build(session, *arguments)
    document = session.document
    session.runs.run_finished.connect(lambda: document.history.earlier or document.set("noc->hbm:bw_gbs=50"))
Session.__init__ = build_and_edit
sys.exit(main(["five_node"]))
"""


def recovery_files():
    return list(Path(os.environ["XDG_STATE_HOME"]).glob("aisim/recovery/*.aisim"))


def press(user, box, text):
    user.click_in(next(button for button in box.buttons() if text in button.text()))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_after_a_kill_no_process_is_left_and_the_work_is_offered_back(open_window, qtbot):
    app = subprocess.Popen([sys.executable, "-c", EDITING], start_new_session=True)
    try:
        qtbot.waitUntil(lambda: bool(recovery_files()), timeout=90_000)
        user = open_window()
        early = user.autosave()
        assert early.offer is None  # its own window still has it
        early.finish(was_closed=True)
        tasks = Path(f"/proc/{app.pid}/task").glob("*/children")
        children = [Path(f"/proc/{pid}/stat") for task in tasks for pid in task.read_text().split()]
    finally:
        app.send_signal(signal.SIGKILL)
        app.wait()
    assert children

    def have_ended():
        try:
            return all(not child.exists() or child.read_text().split()[2] == "Z" for child in children)
        except OSError:
            return False

    qtbot.waitUntil(have_ended, timeout=30_000)
    autosave = user.autosave()
    press(user, autosave.offer, "Restore")
    assert (user.times("alone")[1], user.window.isWindowModified(), user.session.files.study_path) == (230, True, None)
    autosave.save()
    user.settle()
    autosave.finish(was_closed=True)
    assert not recovery_files()


def test_closing_asks_about_an_edited_chip(open_window, monkeypatch):
    user, asked = open_window("five_node"), []
    user.session.document.set("hbm:slots=2")
    user.settle()
    monkeypatch.setattr(QMessageBox, "exec", lambda box: asked.append(box.text()) or QMessageBox.StandardButton.Cancel)
    assert (user.window.close(), asked) == (False, ["Changes to the chip are not saved."])


@pytest.mark.parametrize("name", ["all.aisim", "chip.yaml", "run.csv"])
@pytest.mark.parametrize(("call", "code"), [("fsync", errno.ENOSPC), ("mkdir", errno.EROFS)])
def test_a_full_disk_or_read_only_folder_leaves_the_earlier_file_whole(tmp_path, monkeypatch, name, call, code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    study, path = Study("five_node"), tmp_path / name
    path.write_text("earlier")
    with monkeypatch.context() as patched, pytest.raises(InputError, match=os.strerror(code)):
        patched.setattr(os, call, fail)
        (study.export if name.endswith("csv") else study.save)(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_a_fault_gives_one_dialog_and_a_log_and_the_window_goes_on(open_window, monkeypatch):
    user = open_window("five_node")
    monkeypatch.setattr(sys, "excepthook", faults := ErrorReporter(user.window))
    monkeypatch.setattr(user.panel("timeline").plot, "draw", lambda _: 1 / 0)
    for _ in range(3):
        user.panel("timeline").plot.viewport().repaint()
    user.qtbot.waitUntil(lambda: faults.dialog is not None)
    assert "ZeroDivisionError" in faults.dialog.text() and faults.path.read_text().count("Traceback") == 1
    user.window.tabs.show_panel("workload")
    user.command("clear")
    assert len(user.session.runs.result.trace.transactions) == 0


def test_the_layout_and_recent_files_are_remembered_and_can_be_reset(open_window, tmp_path):
    first = open_window("five_node")
    first.window.settings.restore()
    usual = first.window.window_layout.splitters[1].sizes()
    first.window.window_layout.splitters[1].setSizes([300, 600, 460])
    first.session.files.save_study(tmp_path / "mine.aisim", first.window.view_state.save())
    assert first.window.close()
    second = open_window("five_node")
    second.window.restoreGeometry = lambda _: True  # a small screen would shrink it
    assert second.window.settings.restore()
    assert second.window.window_layout.splitters[1].sizes()[0] > 280 and second.window.settings.recent[0] == str(
        tmp_path / "mine.aisim"
    )
    second.command("reset-layout")
    assert second.window.window_layout.splitters[1].sizes() == pytest.approx(usual, abs=12)


def test_the_manual_follows_links_and_searches(open_window):
    user = open_window("five_node")
    manual = Manual(user.window, user.window.appearance.theme)
    manual.follow(QUrl("workbench.md#sweeps"))
    assert manual.page.textCursor().block().text() == "Sweeps"
    user.qtbot.keyClicks(manual.search, "llvmpipe\r")
    assert (manual.pages.currentItem().text(), manual.page.textCursor().selectedText()) == ("Kernel lab", "llvmpipe")
    assert any("Apache License" in getattr(child, "toPlainText", str)() for child in show_about(user.window).children())


def test_the_keyboard_reaches_each_part_and_a_plots_rows(open_window):
    user, reached = open_window("five_node"), []
    window = user.window
    for _ in range(5):
        user.command("next-part")
        reached.append(window.focusWidget())
    for part in (window.sidebar, window.canvas, window.inspector, window.form, window.tabs):
        assert any(part is each or part.isAncestorOf(each) for each in reached)
    for _ in range(2):
        user.press(Qt.Key.Key_Down, window.tabs.panel("timeline").plot)
    assert user.session.selection.transaction == "shared_a"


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
