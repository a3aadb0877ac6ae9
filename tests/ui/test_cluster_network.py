import re

import pytest
from PySide6.QtCore import Qt

from aisim_gui.design.options import Options
from aisim_gui.viewmodel.sweep_choices import chip_choices

SMALL_RACKS = """\
data_dir: none
gpu: {mem_bw: 1e12}
node: {num_gpus_per_node: 2, num_gpus_per_rack: 2, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""


def test_the_inspector_changes_a_systems_network(open_window, tmp_path):
    def apply(link, key, text):
        user.follow_link(link)
        form = user.window.changes.form
        form.fields[key].setCurrentText(text)
        user.qtbot.keyClick(form, Qt.Key.Key_Return)
        user.settle()

    (tmp_path / "toy.yaml").write_text(SMALL_RACKS)
    (tmp_path / "work.yaml").write_text(
        "transactions: [{id: a, src: rack0.node0.gpu0, dst: rack1.node0.gpu0, nbytes: 1 MB}]"
    )
    user = open_window(tmp_path / "toy.yaml")
    user.session.files.open([tmp_path / "toy.yaml", tmp_path / "work.yaml"], Options(gpus=4))
    user.settle()
    assert re.search(r"Fabric\s+non_blocking\s+default", user.inspected()) and "Oversub" not in user.inspected()
    apply("non_blocking", "fabric", "fat_tree")
    apply("1:1", "oversubscription", "8:1")
    # Three switches take 300 ns each, and the uplink has 2 × 10 ÷ 8 GB/s.
    assert user.times("a")[0] == pytest.approx(900 + 1e6 / 2.5)
    choices = {each.parameter: each for each in chip_choices(user.session.runs.chip)}
    assert choices["node:oversubscription"].now == "8:1" and choices["node:paths"].values == "sprayed, hashed"
