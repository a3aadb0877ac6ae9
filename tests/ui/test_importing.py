import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from aisim_gui import load_topology

MATRIX = "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV2\t0-7\nGPU1\tNV2\t X \t0-7\n"


def test_pasted_text_opens_is_corrected_and_saves_as_ours(open_window, tmp_path):
    user = open_window("five_node")
    QApplication.clipboard().setText(MATRIX)
    user.command("paste")
    assert user.window.notice.isVisible()
    first, second = (name for name, node in user.session.chip.topology.nodes.items() if node.spec.kind == "gpu")
    lane = next(
        each.name for each in user.window.notice.imported.assumptions if "nvlink" in each.name and "B/s" in each.value
    )

    def correct():
        dialog = QApplication.activeModalWidget()
        dialog.fields[lane].setText("10 ns")
        user.qtbot.keyClick(dialog.fields[lane], Qt.Key.Key_Return)
        user.settle()
        refusals.append(dialog.problem.text())
        dialog.fields[lane].setText("10 GB/s")
        user.qtbot.keyClick(dialog.fields[lane], Qt.Key.Key_Return)

    refusals = []
    QTimer.singleShot(0, correct)
    user.command("assumptions")
    assert "is a time" in refusals[0]
    for nbytes in ("0", "2000"):
        user.fill(src=first, dst=second, nbytes=nbytes)
        user.command("inject")
    assert user.times("dma2")[1] - user.times("dma1")[1] == pytest.approx(2000 / (2 * 10))

    user.session.disk.save_topology(tmp_path / "ours.yaml")
    assert 20 in [link.spec.bw_gbs for link in load_topology(tmp_path / "ours.yaml").links]
