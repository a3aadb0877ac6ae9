"""Opening, reloading and saving from the window."""

import errno
import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from aisim_gui import InputError, Study

PAIR = """\
nodes:
  a: {kind: pe_dma}
  b: {kind: hbm}
links:
  - {src: a, dst: b, bw_gbs: 10}
"""
LEFT = Qt.MouseButton.LeftButton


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
    user.answer_next_dialog(lambda dialog: dialog.reject())
    user.command("save")
    assert work.read_text() == theirs


def test_dropped_files_open_and_a_bad_one_leaves_the_view_up(open_window, tmp_path):
    (tmp_path / "pair.yaml").write_text(PAIR)
    (tmp_path / "go.csv").write_text("id,src,dst,nbytes\nx,a,b,500\n")
    (tmp_path / "bad.yaml").write_text(PAIR.replace("10}", "0}"))
    user = open_window("five_node")
    user.drop(tmp_path / "go.csv", tmp_path / "pair.yaml")
    assert user.times("x") == (50, 50)
    user.drop(tmp_path / "bad.yaml")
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
    user.answer_next_dialog(lambda dialog: dialog.button(QMessageBox.StandardButton.Cancel).click())
    assert not user.window.close()
    user.answer_next_dialog(lambda dialog: dialog.button(QMessageBox.StandardButton.Discard).click())
    assert user.window.close()


def test_closing_asks_about_an_edited_chip(open_window, monkeypatch):
    user, asked = open_window("five_node"), []
    user.session.document.set("hbm:slots=2")
    user.settle()
    monkeypatch.setattr(QMessageBox, "exec", lambda box: asked.append(box.text()) or QMessageBox.StandardButton.Cancel)
    assert (user.window.close(), asked) == (False, ["Changes to the chip are not saved."])


@pytest.mark.parametrize("name", ["all.aisim", "chip.yaml", "run.csv"])
@pytest.mark.parametrize(("call", "code"), [("fsync", errno.ENOSPC), ("open", errno.EROFS)])
def test_a_full_disk_or_read_only_folder_leaves_the_earlier_file_whole(tmp_path, monkeypatch, name, call, code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    study, path = Study("five_node"), tmp_path / name
    path.write_text("earlier")
    with monkeypatch.context() as patched, pytest.raises(InputError, match=os.strerror(code)):
        patched.setattr(os, call, fail)
        (study.export if name.endswith("csv") else study.save)(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")
