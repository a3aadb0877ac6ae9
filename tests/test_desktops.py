"""What differs on Windows and macOS, as far as any system can show it."""

import os
import subprocess
import sys
from pathlib import Path

from aisim_gui.cli import main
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
