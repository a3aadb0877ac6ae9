"""The tutorial, by mouse: make three chips, run three workloads on each, export a slide, quit, and come back."""

from xml.etree import ElementTree

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox
from pytest import approx

from aisim_gui.design.families.catalogue import FAMILIES
from aisim_gui.study.files.last_study import reopen_last_study

NOTE = "Four links carry it all"


def click_item(user, menu, title):
    action = next(each for each in menu.actions() if each.text().replace("&", "") == title)
    user.click_in(menu, menu.actionGeometry(action).center())


def choose_from_file_menu(user, title):
    click_item(user, user.window.menuBar(), "File")
    click_item(user, QApplication.activePopupWidget(), title)


def choose_from_add_menu(user, rows, title):
    menu = rows.add_button.menu()
    menu.popup(rows.add_button.mapToGlobal(rows.add_button.rect().bottomLeft()))  # a click would block until it closes
    click_item(user, menu, title)


def create_chip(user, family):
    dialog = user.window.new_chip.dialog
    user.click_row(dialog.families, list(FAMILIES).index(family))
    user.click_in(dialog.create_button)
    kinds = user.session.runs.chip.fabric.nodes_of_kind
    assert (len(kinds["pe_dma"]), len(kinds["hbm"])) == (16, 4)


def add_workload(user, name, entry):
    choose_from_add_menu(user, user.window.lists.workloads, "New workload")
    user.type_name(user.window.lists.workloads, name)
    user.click_in(user.panel("workload").empty_page.board.buttons[entry])


def pin_note(user, time_ns):
    def type_note(dialog):
        user.qtbot.keyClicks(dialog.findChild(QLineEdit), NOTE)
        user.qtbot.keyClick(dialog, Qt.Key.Key_Return)

    plot = user.panel("timeline").plot
    user.click_in(plot.viewport(), plot.position_of(time_ns, plot.rows_in_view().stop + 0.5))
    user.answer_next_dialog(type_note)
    user.command("note")


def test_choose_between_a_mesh_a_torus_and_a_crossbar(open_window, save_to, tmp_path):
    user = open_window()
    user.window.settings.restore()
    choose_from_file_menu(user, "New chip…")
    create_chip(user, "mesh")
    for family in ("torus", "crossbar"):
        choose_from_add_menu(user, user.window.lists.designs, "New chip…")
        create_chip(user, family)
    add_workload(user, "all_reduce", "All-reduce")
    add_workload(user, "all_to_all", "All-to-all between tiles")

    panel = user.open_panel("designs")
    table, answer = panel.view.table, panel.answer.text()
    assert list(table.designs) == ["mesh_16", "torus_16", "crossbar_16"]
    assert list(table.workloads) == ["hbm_reads", "all_reduce", "all_to_all"]
    # A cut through the middle crosses 4, 8 and 8 links of 128 GB/s.
    assert [table.cost(name, "bisection_gbs") for name in table.designs] == [512, 1024, 1024]
    # The mesh sends 12 of a stack's 16 reads of 64 KiB over one link. Elsewhere the stack's 256 GB/s is the limit.
    least_ns = [12 * 65536 / 128, 16 * 65536 / 256, 16 * 65536 / 256]
    assert list(table.times_ns("hbm_reads").values()) == approx(least_ns, rel=0.02)
    assert answer.startswith("torus_16 is fastest on 2 of 3 workloads")

    for design in ("mesh_16", "torus_16"):
        user.click_in(panel.view.viewport(), panel.view.position_of(*panel.view.spot_of(design, "hbm_reads")))
    user.click_in(panel.compare)
    both = user.panel("side-by-side")
    assert both.answer.text().startswith("torus_16 is 1.5× faster than mesh_16 on hbm_reads")
    user.click_in(both.columns[0].open_run)
    assert (user.window.tabs.workspace, user.session.inputs.design_name) == ("analyse", "mesh_16")
    pin_note(user, 3000)

    user.open_panel("designs")
    user.click_in(panel.export)
    dialog, slide = QApplication.activeModalWidget(), save_to(tmp_path / "choice.svg")
    user.click_in(dialog.save[".svg"])
    user.press(Qt.Key.Key_Escape, dialog)
    texts = {each.strip() for each in ElementTree.parse(slide).getroot().itertext()}
    assert {answer, *table.designs, *table.workloads} <= texts

    save_to(tmp_path / "choice.aisim")
    click_item(user, user.window.menuBar(), "File")
    menu = QApplication.activePopupWidget()
    user.answer_next_dialog(lambda box: box.button(QMessageBox.StandardButton.Save).click())
    user.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[-1]).center())
    assert not user.window.isVisible()

    user = open_window(start=lambda each: reopen_last_study(each.jobs, each.document, each.runs, each.files))
    assert (user.window.tabs.current.id, user.panel("designs").answer.text()) == ("designs", answer)
    assert user.window.notes.rows.item(0).text() == NOTE
    assert "choice.aisim" in user.window.windowTitle() and not user.window.isWindowModified()
