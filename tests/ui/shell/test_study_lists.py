"""The study in the window: its lists of designs, workloads and notes, its tour, and its return at the next start."""

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from aisim_gui import Study
from aisim_gui.study.files.last_study import reopen_last_study
from aisim_gui.study.session import Session
from aisim_gui.ui.figures.files import as_svg
from aisim_gui.ui.figures.slide import FIGURE_THEME
from aisim_gui.workers.runner import InlineRunner


def names_in(rows):
    return [rows.item(row).text() for row in range(rows.count())]


@pytest.fixture
def user(open_window, files):
    """The two senders take 210 ns on `chip`, and 110 ns on its copy `wide`."""
    user = open_window(*files())
    user.command("duplicate-design")
    user.type_name(user.window.lists.designs, "wide")
    user.session.document.set("r->m:bw_gbs=200")
    user.settle()
    return user


def test_a_click_switches_designs_and_typing_stays_with_its_own_design(user):
    designs = user.window.lists.designs
    assert names_in(designs) == ["chip", "wide"] and user.window.windowTitle().startswith("wide · work · new study")
    user.command("text")
    editor = user.window.text.widget.editor
    editor.moveCursor(editor.textCursor().MoveOperation.End)
    user.qtbot.keyClicks(editor, "# typed")
    user.click_row(designs, 0)
    assert user.session.runs.result.makespan_ns == 210 and "# typed" not in editor.toPlainText()
    user.window.toolbar.designs.activated.emit(1)
    user.settle()
    assert user.session.runs.result.makespan_ns == 110 and "# typed" in editor.toPlainText()

    user.command("rename-design")
    user.type_name(designs, "chip")
    assert names_in(designs) == ["chip", "wide"] and "already called" in user.window.banner.message.text()


def test_a_note_leads_back_to_its_design_and_part_or_time(user):
    def pin(text):
        user.answer_next_dialog(lambda dialog: (dialog.setTextValue(text), dialog.accept()))
        user.command("note")

    selection, rows = user.session.selection, user.window.notes.rows
    user.select("m")
    pin("<b>too slow</b>")
    user.click_row(user.window.lists.designs, 0)
    selection.set_playhead(60)
    pin("both drain")
    assert names_in(rows) == ["<b>too slow</b>", "both drain"]
    user.command("deselect")
    user.command("workspace-compare")
    user.click_row(rows, 0)
    assert (user.session.inputs.design_name, user.window.tabs.workspace) == ("wide", "analyse")
    assert user.session.runs.chip.fabric.names[selection.place] == "m"
    user.click_row(rows, 1)
    assert (user.session.inputs.design_name, selection.playhead_ns) == ("chip", 60)

    plot = user.panel("timeline").plot
    plot.grab()
    assert "both drain" in plot.tip_at(QPointF(plot.x_scale.pixel(60) + 9, plot.y_scale.length_px - 27))
    assert b"both drain" in as_svg(plot.figure(FIGURE_THEME))
    user.click_row(user.window.lists.designs, 1)
    assert b"both drain" not in as_svg(plot.figure(FIGURE_THEME))


@pytest.mark.parametrize("is_saved_elsewhere", [False, True])
def test_restored_work_saves_into_its_own_study(user, open_window, save_to, tmp_path, is_saved_elsewhere):
    path = save_to(tmp_path / "mine.aisim")
    user.command("save")
    user.session.document.set("r->m:bw_gbs=400")
    user.settle()
    user.autosave().finish(was_closed=False)
    if is_saved_elsewhere:
        Study("five_node").save(path)
    again = open_window("five_node")
    autosave = again.autosave()
    again.click_in(next(button for button in autosave.offer.buttons() if "Restore" in button.text()))
    assert "mine.aisim" in again.window.windowTitle() and again.window.isWindowModified()
    if is_saved_elsewhere:
        again.answer_next_dialog(lambda box: box.reject())
    again.command("save")
    assert Study(path).makespan_ns == (743 if is_saved_elsewhere else 60)
    autosave.finish(was_closed=True)
    assert not list(autosave.recovery.path.parent.iterdir())


def test_a_recorded_tour_replays_its_views_from_the_study_and_from_its_file(user, open_window, save_to, tmp_path):
    def seen(user):
        selection = user.session.selection
        return user.window.tour.caption.text(), user.window.tabs.current.id, selection.transaction, selection.window_ns

    def record(caption):
        user.qtbot.keyClicks(user.window.recorder.caption, caption + "\r")

    user.command("record-tour")
    user.session.selection.select(transaction="b")
    user.session.selection.set_window((20, 80))
    record("Wide takes {makespan}")
    user.click_row(user.window.lists.designs, 0)
    user.command("deselect")
    user.open_panel("hot-spots")
    record("Narrow takes {makespan}")
    expected = [("Wide takes 110 ns", "timeline", "b", (20, 80)), ("Narrow takes 210 ns", "hot-spots", None, None)]
    user.command("play-tour")
    assert seen(user) == expected[0]

    save_to(tmp_path / "my study.aisim")
    user.command("save")
    save_to(tmp_path / "tour.yaml")
    user.command("save-tour")
    other = open_window(tmp_path / "tour.yaml")
    for command, step in ((None, 0), ("tour-on", 1), ("tour-back", 0)):
        if command:
            other.command(command)
        assert seen(other) == expected[step]


def next_start():
    session = Session(InlineRunner())
    return session if reopen_last_study(session.jobs, session.document, session.runs, session.files) else None


def test_the_last_study_comes_back_as_it_was_left_until_it_is_closed(user, save_to, tmp_path):
    user.window.settings.restore()
    assert next_start() is None
    save_to(tmp_path / "mine.aisim")
    user.command("save")
    user.click_row(user.window.lists.designs, 0)
    user.open_panel("formula")
    assert not user.window.isWindowModified() and user.window.close()
    again = next_start()
    assert (again.inputs.design_name, again.files.views.panel, again.runs.result.makespan_ns) == (
        "chip",
        "formula",
        210,
    )
    assert list(again.inputs.designs) == ["chip", "wide"] and not again.files.unsaved.anything

    user.session.jobs.when_ready(user.window._job_ended.emit)
    user.command("close-study")
    QApplication.processEvents()
    assert next_start() is None


def test_a_damaged_last_study_gives_the_example_and_says_why_once(user, save_to, tmp_path):
    user.window.settings.restore()
    path = save_to(tmp_path / "mine.aisim")
    user.command("save")
    path.write_bytes(path.read_bytes()[:-40])
    again = next_start()
    assert again.inputs.design_name == "chiplet" and "damaged" in str(again.jobs.problems[0])
    assert next_start() is None


def test_a_note_with_no_place_gets_a_hint_and_no_error(user):
    user.command("note")
    assert user.window.status.currentMessage().startswith("To pin a note, first select")
    assert not user.session.jobs.problems


def test_a_renamed_copy_gives_its_name_to_its_file(user):
    inputs, document = user.session.inputs, user.session.document
    inputs.duplicate("design", "chip")
    inputs.rename("design", "chip 2", "express")
    user.settle()
    user.select("m")
    assert document.design.path.name == "express.yaml" and "express.yaml:" in user.inspected()
    user.command("undo")
    assert document.design.path.name == "chip_2.yaml"
