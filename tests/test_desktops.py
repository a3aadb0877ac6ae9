"""What differs on Windows and macOS, as far as any system can show it."""

import errno
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from aisim_gui import Study
from aisim_gui.cli import main
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.writing import write_text

FINDER = """
import os, sys
from PySide6.QtGui import QFileOpenEvent
from aisim_gui.study.session import Session
from aisim_gui.ui.shell import application
from aisim_gui.workers.runner import InlineRunner

platform, sys.platform = sys.platform, "win32"
qt = application._application("-platform", "offscreen")
sys.platform = platform
window = application.open_window(session := Session(InlineRunner()), None)
for path in sys.argv[1:]:
    qt.sendEvent(qt, QFileOpenEvent(path))
qt.processEvents()
print(session.runs.result.trace.makespan_ns, os.environ["QT_QPA_FONTDIR"], sep="\\n", flush=True)
os._exit(0)
"""


def test_files_from_the_finder_open_together_and_qt_is_told_where_windows_has_its_fonts(tmp_path):
    work, chip = tmp_path / "go.csv", tmp_path / "puce à deux.yaml"
    work.write_text("id,src,dst,nbytes\nx,a,b,500\n")
    chip.write_text("nodes: {a: {kind: pe_dma}, b: {kind: hbm}}\nlinks: [{src: a, dst: b, bw_gbs: 10}]\n")
    environment = os.environ | {"WINDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", FINDER, work, chip], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["50.0", str(tmp_path / "Fonts")], done.stderr


def test_commands_work_without_a_console(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["run", "five_node", "five_node_tour", "--csv"]) == 0
    assert main(["run", "five_node", "no such workload"]) == 2


def test_a_draft_lies_beside_its_target_and_so_inherits_the_folders_permissions(tmp_path, monkeypatch):
    folders, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda draft, target: (folders.append(draft.parent), replace(draft, target)))
    write_text(tmp_path / "chip.yaml", "nodes: {}")
    assert folders == [tmp_path.resolve()]
    assert [file.name for file in tmp_path.iterdir()] == ["chip.yaml"]


def test_redirected_output_is_utf_8_with_plain_line_ends(monkeypatch, files):
    """Windows gives a redirected stream its code page, and turns each line end into two characters."""
    output, errors = (io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True) for _ in range(2))
    monkeypatch.setattr(sys, "stdout", output)
    monkeypatch.setattr(sys, "stderr", errors)
    assert main(["run", *files(work="id,src,dst,nbytes\nμ,s0,m,100\n"), "--csv"]) == 0
    assert main(["check", "漢字"]) == 2
    assert "\nμ,".encode() in output.buffer.getvalue()
    assert "漢字".encode() in errors.buffer.getvalue()
    assert b"\r" not in output.buffer.getvalue() + errors.buffer.getvalue()


def test_a_closed_pipe_is_no_fault_on_windows(monkeypatch, capsys, tmp_path):
    class ClosedPipe(io.FileIO):
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    main(["list"])  # so that nothing is imported under the false platform
    with ClosedPipe(tmp_path / "pipe", "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "stdout", pipe)
        assert main(["list"]) == 1
    assert capsys.readouterr().err == ""


def test_advice_is_quoted_for_the_shells_of_windows(monkeypatch, capsys, files):
    main(command := ["run", *files(), "--advice"])
    capsys.readouterr()
    monkeypatch.setattr(sys, "platform", "win32")
    main(command)
    assert '  --set "r->m:bw_gbs=200"' in capsys.readouterr().out.splitlines()


def test_a_save_waits_briefly_for_a_file_that_another_program_has_open(tmp_path, monkeypatch):
    in_use, replace = PermissionError(errno.EACCES, "Access is denied"), Path.replace
    in_use.winerror = 5

    def refusing(draft, target):
        if next(refusals, False):
            raise in_use
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr("time.sleep", lambda _: None)
    refusals = iter([True] * 2)
    write_text(file := tmp_path / "links.csv", "first")
    refusals = iter([True] * 100)
    with pytest.raises(InputError, match="close it in other programs"):
        write_text(file, "second")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first"]


def test_a_study_opens_on_windows_though_its_files_have_names_that_windows_forbids(files, tmp_path, monkeypatch):
    chip, work = files()
    Study(chip, Path(work).rename(tmp_path / "at 10-30.csv")).save(tmp_path / "plain.aisim")
    with zipfile.ZipFile(tmp_path / "plain.aisim") as plain, zipfile.ZipFile(tmp_path / "odd.aisim", "w") as odd:
        for name in plain.namelist():
            # Windows unpacks the name with an underscore.
            odd.writestr(name.replace("at 10-30", "at 10_30"), plain.read(name).replace(b"at 10-30", b"at 10:30"))
    Study(tmp_path / "plain.aisim")  # so that nothing is imported under the false platform
    monkeypatch.setattr(sys, "platform", "win32")
    assert Study(tmp_path / "odd.aisim").makespan_ns == 210
