"""The main loop on a real window. The five-node times are derived in docs/timing-model.md."""

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from aisim_gui.spec.workload.files import load_workload
from aisim_gui.ui.widgets.theme import DARK, LIGHT

LEFT = Qt.MouseButton.LeftButton
PAIR = """\
nodes:
  a: {kind: pe_dma}
  b: {kind: hbm}
links:
  - {src: a, dst: b, bw_gbs: 10}
"""


def crumbs(user):
    return [crumb.text() for crumb in user.window.toolbar.breadcrumb.crumbs]


def answer_next_dialog(act):
    QTimer.singleShot(0, lambda: act(QApplication.activeModalWidget()))


def drop(user, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    how = Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(user.window, QDragEnterEvent(QPointF(600, 300), *how))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(600, 300), *how))
    QApplication.processEvents()
    user.settle()


def test_open_inject_select_and_drill_in(open_window):
    user = open_window()
    window, session = user.window, user.session
    assert window.status.headline.text().startswith("Bound by HBM: sip1.cube10.hbm0 at 99%")

    user.click("sip0.cube12.pe0")
    user.point_at("sip0.cube13.hbm0")
    # Wire: (4 + 16 + 7) mm × 0.1 + 4 = 6.7. Overhead: 2 + 2 + 2 + 40 = 46. Drain: 65,536 / 128 = 512.
    assert window.route_preview.preview.headline == "Formula 564.7 ns"
    assert window.route_preview.preview.parts == "6.7 ns wire + 46 ns overhead + 512 ns drain at 128 GB/s"

    user.press(Qt.Key.Key_Return)
    assert user.times("dma1") == pytest.approx((564.7, 564.7))
    assert session.selection.transaction == "dma1"
    assert "sip0.cube13.noc" in user.inspected()
    assert window.isWindowModified()

    user.click("sip1.cube10.hbm0")
    assert session.selection.place == session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]
    assert window.hierarchy.currentIndex().data() == "hbm0"

    user.double_click("sip1.cube10.hbm0")
    assert crumbs(user) == ["chiplet", "sip1"]
    user.double_click("sip1.cube10.hbm0")
    assert crumbs(user) == ["chiplet", "sip1", "cube10"]
    assert window.canvas.minimap.isVisible()
    user.click("sip1.cube10.pe3.pe_compute")
    assert "4 TFLOPS" in user.inspected()

    user.command("drill-out")
    assert crumbs(user) == ["chiplet", "sip1"]
    user.qtbot.mouseClick(window.toolbar.breadcrumb.crumbs[0], LEFT)
    user.settle()
    assert crumbs(user) == ["chiplet"]
    assert not window.canvas.minimap.isVisible()


def test_a_second_click_pins_the_target(open_window):
    user = open_window("five_node")
    user.click("dma1")
    user.click("sram")
    user.point_at("hbm")
    assert [user.window.form.fields[end].text() for end in ("src", "dst")] == ["dma1", "sram"]
    user.command("deselect")
    assert user.window.route_preview.preview is None
    assert not user.window.form.button.isEnabled()


def test_a_link_is_selected_in_its_busier_direction(open_window):
    user = open_window("five_node")
    canvas = user.window.canvas
    user.qtbot.mouseClick(user.chip, LEFT, pos=(canvas.position_of("noc") + canvas.position_of("hbm")) / 2)
    assert user.session.runs.chip.fabric.names[user.session.selection.place] == "noc->hbm"
    text = user.inspected()
    # 50 kB in 743 ns, of 100 GB/s.
    assert all(part in text for part in ("100 GB/s", "five_node.yaml:18", "67%", "default"))


@pytest.mark.parametrize(
    ("kind", "fields", "formula_ns"),
    [
        ("DMA", {"src": "dma1", "dst": "sram"}, 3 + 5 + 5),
        ("DMA read", {"src": "sram", "dst": "dma1"}, (3 + 5) + (3 + 3) + 5),
        ("Host write", {"dst": "0x00_00_01_0000000000"}, 2),  # no host chain here, so only the SRAM's overhead
        ("Host read", {"src": "hbm"}, 20),
    ],
)
def test_the_form_injects_each_type(open_window, kind, fields, formula_ns):
    user = open_window("five_node")
    user.command("clear")
    user.window.form.type.setCurrentText(kind)
    user.fill(**fields, nbytes="1 kB")
    user.qtbot.mouseClick(user.window.form.button, LEFT)
    user.settle()
    assert user.times(user.session.selection.transaction) == pytest.approx((formula_ns, formula_ns))


def test_the_form_injects_a_burst(open_window):
    user = open_window("five_node")
    user.command("clear")
    user.window.form.pattern.setCurrentText("Burst")
    user.fill(src="dma0", dst="sram", nbytes="1 kB", count="3")
    user.press(Qt.Key.Key_Return, user.window.form.fields["count"])
    # One channel, so each waits for those before it.
    assert [user.times(f"burst1.{index}")[0] for index in range(3)] == pytest.approx([13, 26, 39])


def test_the_form_launches_on_the_clicked_group(open_window):
    user = open_window()
    user.window.form.type.setCurrentText("Kernel launch")
    user.click("sip0.cube15.pe2")
    user.fill(operator="flops: 4e6", read="", write="0")
    user.press(Qt.Key.Key_Return, user.window.form.fields["write"])
    result = user.session.runs.result
    # 10 + 4e6 / 4 TFLOPS to compute, and an empty write: 2 + 0.4 + 2 + 0.7 + 40.
    assert result.trace.transactions.pe_exec_ns[result.position_of["kernel_launch1"]] == pytest.approx(1010 + 45.1)


def test_a_mistake_in_the_form_is_explained_and_injects_nothing(open_window):
    user = open_window("five_node")
    user.fill(src="dma0", dst="hmb")
    user.press(Qt.Key.Key_Return, user.window.form.fields["dst"])
    assert user.window.form.verdict.text() == "To: five_node has no node 'hmb'; did you mean 'hbm'?"
    assert not user.session.document.draft.unsaved


def test_the_list_is_edited_saved_and_undone(open_window, tmp_path):
    user = open_window("five_node")
    user.command("show-workload")
    view = user.panel("workload").view
    size_of_first = view.model().index(0, 4)
    user.qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(size_of_first).center())
    assert user.session.selection.transaction == "alone"
    view.edit(size_of_first)
    editor = view.indexWidget(size_of_first)
    user.qtbot.keyClicks(editor, "5 kB")
    user.qtbot.keyClick(editor, Qt.Key.Key_Return)
    user.qtbot.waitUntil(lambda: user.session.document.draft.unsaved)
    user.settle()
    assert user.times("alone") == pytest.approx((80, 80))

    def name_the_file(dialog):
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(type(editor), "fileNameEdit").setText(str(tmp_path / "mine"))
        dialog.accept()

    answer_next_dialog(name_the_file)
    user.command("save")
    assert load_workload(tmp_path / "mine.yaml").entries[0].spec.nbytes == 5000
    assert not user.window.isWindowModified()

    user.command("remove")
    assert "alone" not in user.session.runs.result.position_of
    user.command("undo")
    user.command("undo")
    assert user.times("alone") == pytest.approx((130, 130))


def test_an_edit_that_cannot_run_stays_to_be_mended(open_window):
    user = open_window("five_node")
    model = user.panel("workload").view.model()
    model.setData(model.index(0, 3), "srma")
    user.settle()
    assert "no node 'srma'" in user.window.banner.message.text()
    assert (model.index(0, 3).data(), user.times("alone")) == ("srma", (130, 130))
    model.setData(model.index(0, 3), "sram")
    user.settle()
    assert user.times("alone") == (8 + 50, 8 + 50)
    assert not user.window.banner.isVisible()


def test_enter_injects_once_from_a_drop_down_and_hands_the_keys_to_the_chip(open_window):
    user = open_window("five_node")
    user.window.form.type.setCurrentText("DMA read")
    user.click("dma1")
    user.click("sram")
    user.press(Qt.Key.Key_Return, user.window.form.type)
    added = user.session.document.draft.workload.entries[5:]
    assert [(entry.spec.src, entry.spec.dst) for entry in added] == [("sram", "dma1")]
    assert user.window.focusWidget() is user.window.canvas
    assert user.window.route_preview.preview is None


def test_zooming_out_never_loses_the_chip(open_window):
    user = open_window()
    canvas = user.window.canvas
    for _ in range(30):
        canvas.zoom(0.7, QPointF(*user.session.runs.chip.floorplan.rect(1)[:2]))
    assert all(user.chip.rect().contains(canvas.position_of(package)) for package in ("sip0", "sip1"))


def test_run_does_not_pass_off_a_broken_file_and_save_does_not_clobber_an_editor(open_window, tmp_path):
    chip, work = tmp_path / "pair.yaml", tmp_path / "go.csv"
    chip.write_text(PAIR)
    work.write_text("id,src,dst,nbytes\nx,a,b,500\n")
    user = open_window(chip, work)
    chip.write_text(PAIR.replace("bw_gbs", "bw_gb"))
    user.command("run")
    assert "bw_gb: unknown key" in user.window.banner.message.text()
    user.session.document.remove([0])
    work.write_text(theirs := "id,src,dst,nbytes\nfrom the editor,a,b,5\n")
    answer_next_dialog(lambda dialog: dialog.reject())
    user.command("save")
    assert work.read_text() == theirs


def test_dropped_files_open_and_a_bad_one_leaves_the_view_up(open_window, tmp_path):
    (tmp_path / "pair.yaml").write_text(PAIR)
    (tmp_path / "go.csv").write_text("id,src,dst,nbytes\nx,a,b,500\n")
    (tmp_path / "bad.yaml").write_text(PAIR.replace("10}", "0}"))
    user = open_window("five_node")
    drop(user, tmp_path / "go.csv", tmp_path / "pair.yaml")
    assert user.times("x") == (50, 50)
    drop(user, tmp_path / "bad.yaml")
    assert user.window.banner.message.text().startswith("bad.yaml:5: bw_gbs:")
    assert user.times("x") == (50, 50)


def test_saving_the_topology_in_an_editor_runs_it_again(open_window, tmp_path):
    (tmp_path / "pair.yaml").write_text(PAIR)
    user = open_window(tmp_path / "pair.yaml")
    user.fill(src="a", dst="b", nbytes="500")
    user.command("inject")
    (tmp_path / "pair.yaml").write_text(PAIR.replace("10}", "20}"))
    user.qtbot.waitUntil(
        lambda: user.session.runs.result is not None and user.times("dma1") == (25, 25), timeout=20_000
    )


def test_closing_asks_about_unsaved_work(open_window):
    user = open_window("five_node")
    user.command("clear")
    answer_next_dialog(lambda dialog: dialog.button(QMessageBox.StandardButton.Cancel).click())
    assert not user.window.close()
    answer_next_dialog(lambda dialog: dialog.button(QMessageBox.StandardButton.Discard).click())
    assert user.window.close()


def test_search_selects_and_drills_in(open_window):
    user = open_window()
    search = user.window.toolbar.search
    search.setText("sip1 cube10 sram")
    user.press(Qt.Key.Key_Return, search)
    assert user.inspected().startswith("sip1.cube10.sram")
    assert crumbs(user) == ["chiplet", "sip1", "cube10"]


def test_a_system_is_chosen_and_resized_from_the_toolbar(open_window):
    user = open_window("five_node")
    toolbar = user.window.toolbar
    toolbar.topologies.activated.emit(toolbar.topologies.findText("gb200"))
    user.settle()
    assert toolbar.gpus.value() == 72
    assert "inter_rack_bw" in user.inspected()
    toolbar.gpus.setValue(4)
    user.settle()
    assert len(user.session.runs.result.trace.transactions) == 4 + 3  # a ring step, and three gathering on the first


def test_a_long_run_shows_progress_and_is_cancelled(open_window):
    user = open_window("mesh")
    earlier = user.session.runs.result
    user.window.form.pattern.setCurrentText("Uniform")
    user.fill(src="*.pe_dma", dst="*.sram", count="200000")
    user.window.form.inject()
    user.qtbot.waitUntil(user.window.status.cancel_button.isVisible)
    user.qtbot.mouseClick(user.window.status.cancel_button, LEFT)
    assert user.session.runs.result is earlier
    assert "has not run to its end" in user.window.status.headline.text()
    user.command("undo")  # the worker is free again
    assert user.session.runs.result is not earlier


def test_markup_in_a_name_stays_text(open_window, tmp_path):
    (tmp_path / "odd.yaml").write_text("nodes:\n  <b>x</b> & y: {kind: hbm}\n")
    user = open_window(tmp_path / "odd.yaml")
    position = QPointF(user.window.canvas.position_of("<b>x</b> & y"))
    assert "&lt;b&gt;x&lt;/b&gt; &amp; y" in user.window.canvas.tooltip_at(position)
    user.click("<b>x</b> & y")
    assert user.inspected().startswith("<b>x</b> & y")


def test_every_panel_fits_a_small_screen_in_both_themes(open_window):
    user = open_window()
    for theme in (DARK, LIGHT):
        for name in user.window.tabs.pages:
            user.command(f"show-{name}")
            QApplication.processEvents()
            assert user.window.size().toTuple() == (1366, 768)
        assert user.chip.grab().toImage().pixelColor(2, 2) == QColor(theme.canvas)
        user.command("theme")
