"""Unsaved work survives a kill, and the window survives an unexpected error."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from aisim_gui.ui.shell.crash_recovery import ErrorReporter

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
