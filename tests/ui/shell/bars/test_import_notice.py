import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from aisim_gui import load_topology
from aisim_gui.spec.files.bundled import bundled

MATRIX = "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV2\t0-7\nGPU1\tNV2\t X \t0-7\n"


def test_pasted_text_opens_is_corrected_and_saves_as_ours(open_window, tmp_path):
    user = open_window("five_node")
    QApplication.clipboard().setText(MATRIX)
    user.command("paste")
    assert user.window.notice.isVisible()
    first, second = (name for name, node in user.session.runs.chip.topology.nodes.items() if node.spec.kind == "gpu")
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

    user.session.files.save_topology(tmp_path / "ours.yaml")
    assert 20 in [link.spec.bw_gbs for link in load_topology(tmp_path / "ours.yaml").links]


@pytest.mark.parametrize(
    ("chips", "name", "text", "note"),
    [
        (
            [],
            "loop.graphml",
            '<graphml><graph><node id="a"/><edge source="a" target="a"/></graph></graphml>',
            "loop.graphml: left out 1 edge from a node to itself",
        ),
        (
            [],
            "trace.json",
            '[{"proc": "BRISC", "sx": 1, "sy": 1, "dx": 2, "dy": 1, "noc": "NOC_0", "type": "READ",'
            ' "num_bytes": 8160, "timestamp": 0}]',
            "trace.json: num_bytes is 8160 in 1 event",
        ),
        (["mesh"], "work.csv", "id,type,src,dst,nbytes\n#a,dma,x,y,64\n", "work.csv:2: "),
        (
            [],
            "mine.yaml",
            bundled("system")["h100_sxm"].read_text(encoding="utf-8").replace("p2p_latency", "p2p_latncy"),
            "mine.yaml:",
        ),
    ],
    ids=["import", "trace", "table", "system"],
)
def test_a_files_notes_show_for_as_long_as_it_is_open(open_window, tmp_path, chips, name, text, note):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    user = open_window(*chips, path)
    assert user.window.notice.notes.isVisible()
    assert user.window.notice.notes.text().startswith(note)
    user.session.files.open(["five_node"])
    user.settle()
    assert not user.window.notice.isVisible()
