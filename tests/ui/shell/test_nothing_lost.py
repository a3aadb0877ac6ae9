"""Whatever the user made is in a file that opens, in the recovery copy, or was given up by an explicit answer."""

import os
import random
from functools import cache

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox

from aisim_gui import Study
from aisim_gui.experiments.kept_run import AS_OPENED
from aisim_gui.experiments.sweeps.sweep import Axis, Point, Sweep
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner, Job

CHIP = "nodes:\n  a: {kind: pe_dma}\n  m: {kind: hbm}\nlinks:\n  - {src: a, dst: m, bw_gbs: 100}\n\n\n"
WORK = "Title\nid;src;dst;nbytes;note\nfirst;a;m;1000;why\n"
Button = QMessageBox.StandardButton


class Dialogs:
    """Answers the window's questions, and remembers them."""

    def __init__(self, monkeypatch, answer, name):
        self.answer, self.name, self.asked = answer, name, []
        monkeypatch.setattr(QMessageBox, "exec", lambda box: self._ask(box))
        monkeypatch.setattr(QFileDialog, "exec", lambda dialog: self._choose(dialog))
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(self._chosen)])

    def _ask(self, box):
        self.asked.append((box.text(), answer := self.answer(box)))
        return answer

    def _choose(self, dialog):
        self._chosen = self.name(dialog)
        self.asked.append((dialog.windowTitle(), self._chosen))
        return self._chosen is not None


@pytest.fixture
def own(tmp_path):
    (tmp_path / "chip.yaml").write_text(CHIP)
    (tmp_path / "work.csv").write_text(WORK)
    return tmp_path / "chip.yaml", tmp_path / "work.csv"


def made_in(session):
    """Each piece of work has a number of its own, by which it is found again."""
    work = {f"latency {link.spec.latency_ns:g}" for link in session.runs.chip.topology.links if link.spec.latency_ns}
    work |= set(session.document.draft.workload.entries.ids()) - {"first"}
    work |= {run.name for run in session.results.kept.runs} - {AS_OPENED}
    return work | {str(axis) for axis in (session.results.sweep.axes if session.results.sweep else ())}


def made_in_file(path, chip):
    return made_in_version(path, path.read_bytes(), chip)


@cache
def made_in_version(path, _content, chip):
    session = Session(InlineRunner())
    session.files.open([chip, path] if path.name.startswith(("work", "Save workload")) else [path])
    assert not session.jobs.problems, path
    return made_in(session)


@pytest.mark.parametrize("seed", range(int(os.environ.get("AISIM_PROPERTY_SEEDS", 3))))
def test_no_run_of_actions_loses_work(open_window, monkeypatch, tmp_path, own, seed):
    chance, user = random.Random(seed), open_window(*own)
    window, session, autosave = user.window, user.session, user.autosave()
    window.files.findChild(QTimer).stop()  # so that other programs' changes are noticed only when the test says
    (plain := tmp_path / ".plain.yaml").write_text(CHIP)
    dialogs = Dialogs(
        monkeypatch,
        lambda box: chance.choice([Button.Save, Button.Save, Button.Discard, Button.Cancel]),
        lambda dialog: chance.choice([None, *[tmp_path / f"{dialog.windowTitle()} {chance.random()}"] * 3]),
    )

    def in_files():
        return set().union(*(made_in_file(path, plain) for path in tmp_path.glob("[!.]*")))

    def sweep(number):
        axes = (Axis("m:overhead_ns", (str(number),)),)
        session.results.sweeps.keep(Sweep(session.document.revision, axes, {0: Point((), 1.0, 1.0)}))

    def save_elsewhere(number):
        if path := session.files.study_path:
            other = Study(path)
            other.keep(f"theirs {number}")
            other.save(path)
        else:
            with own[0].open("a") as file:
                file.write(f"# theirs {number}\n")
        theirs.append((path or own[0], f"theirs {number}"))

    replacing = [
        lambda _: session.files.open(own),
        lambda _: session.files.open([own[1]]),
        lambda _: session.files.open(sorted(tmp_path.glob("*.aisim"))[:1] or own),
    ]
    actions = {
        lambda number: session.document.set(f"a->m:latency_ns={number}"): 3,
        lambda number: session.document.add({"id": f"t{number}", "src": "a", "dst": "m", "nbytes": 64}): 3,
        lambda number: session.results.keep_run(f"run {number}"): 2,
        sweep: 2,
        lambda _: session.document.undo(): 1,
        lambda _: window.files.save(): 4,
        lambda _: chance.choice([window.files.save_study, window.files.save_workload, window.files.save_topology])(): 2,
        save_elsewhere: 2,
        lambda _: window.files._reload_if_changed(): 1,
    } | dict.fromkeys(replacing, 1)
    theirs = []
    for number in range(1, 36):
        before, dialogs.asked = made_in(session), []
        (action := chance.choices(list(actions), list(actions.values()))[0])(number)
        user.settle()
        autosave.recovery.keep(window.files.unsaved_views(), at_once=True)
        was_given_up = any(answer == Button.Discard for _, answer in dialogs.asked)
        in_recovery = made_in_file(autosave.recovery.path, plain) if autosave.recovery.path.exists() else set()
        wanted = made_in(session) | (before if action in replacing and not was_given_up else set())
        if missing := wanted - in_recovery:
            assert missing <= in_files(), (number, dialogs.asked)
        theirs = [] if was_given_up else theirs
        for path, work in theirs[-1:]:
            assert work in (made_in_file(path, plain) if path.suffix == ".aisim" else path.read_text())
    autosave.finish(was_closed=True)


def test_kept_runs_are_asked_about_and_a_study_is_offered(open_window, monkeypatch, tmp_path, own):
    user = open_window(*own)
    dialogs = Dialogs(monkeypatch, lambda _: Button.Cancel, lambda _: None)
    user.command("keep-run")
    assert user.window.isWindowModified() and not user.window.files.save() and not user.window.close()
    assert [text for text, _ in dialogs.asked] == ["Save study", "Changes to the kept runs are not saved."]
    dialogs.name = lambda _: own[0]
    assert not user.window.files.save() and "is an input" in str(user.session.jobs.problems[0])
    dialogs.answer, dialogs.name = (lambda _: Button.Save), (lambda _: tmp_path / "hbm_v1.2")
    assert user.window.close() and own[0].read_text() == CHIP
    assert len(Study(tmp_path / "hbm_v1.2.aisim")._session.results.kept.runs) == 2


def test_saving_before_opening_the_same_file_opens_what_was_saved(open_window, monkeypatch, own):
    user = open_window(*own)
    Dialogs(monkeypatch, lambda _: Button.Save, lambda _: None)
    user.window.files.findChild(QTimer).stop()
    for action in (lambda: user.session.document.set("a->m:latency_ns=7"), lambda: user.session.files.open(own)):
        action()
        user.settle()
    assert made_in(user.session) == {"latency 7"} and not user.session.files.unsaved.anything


def test_the_recovery_copy_does_not_wait_for_the_worker(open_window, monkeypatch, qtbot, own):
    user = open_window(*own)
    autosave, session, endless = user.autosave(), user.session, Job(print, (), ())
    monkeypatch.setattr(session.jobs.runner, "submit", lambda *_, **__: endless)
    session.document.add({"id": "late", "src": "a", "dst": "m", "nbytes": 64})
    qtbot.waitUntil(autosave.recovery.path.exists, timeout=30_000)
    assert session.jobs.running and made_in_file(autosave.recovery.path, None) == {"late"}
    autosave.finish(was_closed=True)


def test_a_change_that_waits_for_a_worker_is_not_dropped_by_closing(open_window, monkeypatch, own):
    user, endless = open_window(*own), Job(print, (), ())
    monkeypatch.setattr("aisim_gui.study.document.document._CHANGE_TIMEOUT_S", 0.01)
    monkeypatch.setattr(user.session.jobs.runner, "submit", lambda *_, **__: endless)
    user.session.document.set("m:slots=2")
    assert not user.window.close() and "still being made" in user.session.jobs.problems[0].cause
    user.command("cancel")
    assert user.window.close()


def test_work_that_is_not_restored_after_all_stays_on_offer(open_window, monkeypatch, own):
    first = open_window(*own)
    first.command("keep-run")
    first.autosave().finish(was_closed=False)
    user = open_window(*own)
    user.session.document.set("m:slots=2")
    user.settle()
    Dialogs(monkeypatch, lambda _: Button.Cancel, lambda _: None)
    autosave = user.autosave()
    autosave.offer.close()
    autosave.recovery.restore(left := autosave.recovery.left_behind()[0])
    user.settle()
    autosave.recovery.keep(user.window.view_state.save(), at_once=True)
    autosave.finish(was_closed=True)
    assert made_in_file(left, None) == {"chip, run 1"}


def test_a_pasted_chip_is_not_saved_into_a_temporary_folder(open_window, monkeypatch):
    user = open_window("five_node")
    dialogs = Dialogs(monkeypatch, lambda _: Button.Cancel, lambda _: None)
    QGuiApplication.clipboard().setText(CHIP)
    user.command("paste")
    user.session.document.set("m:slots=2")
    user.settle()
    assert not user.window.files.save() and dialogs.asked == [("Save study", None)]


def test_the_sweep_panel_runs_again_when_the_workload_changes(open_window, own):
    user = open_window(*own)
    panel = user.open_panel("sweep")
    panel.parameters[0].setText("a->m:bw_gbs")
    panel.values[0].setText("10")
    user.click_in(panel.button)
    user.session.document.add({"src": "a", "dst": "m", "nbytes": 1000})
    user.settle()
    user.qtbot.waitUntil(
        lambda: not panel.results.curves.message and panel.results.curves.lines[0].time_ns[0] == pytest.approx(200)
    )
    user.command("undo")
    assert panel.results.curves.lines[0].time_ns[0] == pytest.approx(100)


def test_a_workload_follows_its_file_again_once_its_edits_are_undone(open_window, own):
    user = open_window(*own)
    user.session.document.add({"id": "mine", "src": "a", "dst": "m", "nbytes": 64})
    own[1].write_text(WORK + "theirs;a;m;64;\n")
    user.settle()
    user.window.files._reload_if_changed()
    user.settle()
    assert made_in(user.session) == {"mine"}
    user.command("undo")
    user.qtbot.waitUntil(lambda: made_in(user.session) == {"theirs"})


def test_a_step_on_the_open_system_keeps_its_edits_and_is_shown_only_for_its_own_settings(open_window):
    user = open_window("h100_sxm", "Qwen3-0.6B")
    panel, session = user.panel("operators"), user.session
    session.document.set("node0.gpu0->node0.switch:bw_gbs=100")
    panel.model.change(tp=2, mode="sol")
    user.settle()
    user.command("step-on-graph")
    assert len(session.runs.chip.fabric.nodes_of_kind["gpu"]) == 2 and session.document.design.options.overrides
    assert panel.page.chart_view.bars.isVisible() and not panel.page.chart_view.bars.message
    panel.model.change(batch=64)
    user.settle()
    assert "other settings" in panel.page.chart_view.bars.message
    user.command("undo")
    assert len(session.runs.chip.fabric.nodes_of_kind["gpu"]) == 8 and session.document.draft.step is None
