"""The Matrix panel in the whole window, on systems with round numbers."""

import shutil

import pytest
from PySide6.QtWidgets import QFileDialog

from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.figures.files import as_csv, as_svg

SYSTEM = """\
data_dir: none
gpu: {mem_bw: %s, bfloat16_tc_flops: %s}
node: {num_gpus_per_node: 2, intra_node_bw: 1e9, inter_node_bw: 1e9}
"""
# At peak rates, the GEMM takes 20 µs on math and 40 on memory, and the norm 20 and 10.
OPERATORS = """\
operators:
  - {op: gemm, m: 1000, n: 1000, k: 1000, count: 2, name: <b>up}
  - {op: elementwise, tokens: 1000, dim_in: 5000, dim_out: 5000, name: norm}
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "math.yaml").write_text(SYSTEM % ("1e12", "200e12"))
    (folder / "memory.yaml").write_text(SYSTEM % ("2e12", "100e12"))
    (folder / "ops.yaml").write_text(OPERATORS)
    return folder


@pytest.fixture
def user(open_window, folder, monkeypatch):
    user = open_window("five_node")
    operators = user.panel("operators")
    operators.open_file("operators", folder / "ops.yaml")
    operators.model.change(mode="sol", left_out=tuple(bundled("system")))
    assert user.open_panel("matrix").answer.text() == "No system is chosen."
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (sorted(map(str, folder.glob("m*.yaml"))), ""))
    pick(user, "Add system files…")
    return user


def pick(user, text):
    menu = user.panel("matrix").systems.choices
    menu.popup(user.window.pos())
    action = next(each for each in menu.actions() if each.text().split("\t")[0] == text)
    user.click_in(menu, menu.actionGeometry(action).center())
    menu.close()


def texts(user):
    user.settle()
    grid = user.panel("matrix").table.grid
    rows = ([cell.text + "*" * cell.best for cell in row.cells[1:]] for row in grid.rows)
    return [[column.title for column in grid.columns[1:]], *rows]


def test_systems_are_compared_exported_and_opened(user):
    panel = user.panel("matrix")
    assert panel.answer.text() == "math is fastest: 40 µs. memory takes 25% longer."
    assert texts(user) == [["math", "memory"], ["40 µs*", "50 µs"], ["20 µs*", "40 µs"], ["20 µs", "10 µs*"]]
    (offer,) = user.window.figures.offers()
    assert b"&lt;b&gt;up" in as_svg(offer.figure) and b",norm,memory,0.01,,,sol,formula,True" in as_csv(offer.figure)

    user.click_in(panel.table.viewport(), panel.table.position_of(2, 2))
    page = user.panel("operators").page
    assert page.isVisible() and page.controls.system.currentText() == "memory"
    assert (page.summary.time.number.text(), page.breakdown.name.text()) == ("50 µs", "norm")

    user.open_panel("matrix")
    pick(user, "math")
    assert texts(user)[:2] == [["memory"], ["50 µs"]]
    pick(user, "Forget the added files")
    assert "math" not in [each.name for each in panel.model.operators.choices()]


def test_a_broken_system_loses_only_its_column_until_its_file_is_mended(user, folder, qtbot):
    panel = user.panel("matrix")
    (folder / "math.yaml").write_text(SYSTEM % ("fast", "200e12"))
    qtbot.waitUntil(lambda: panel.answer.text() == "memory takes 50 µs. Ruled out: math (cannot be read).")
    (folder / "math.yaml").write_text(SYSTEM % ("4e12", "200e12"))
    qtbot.waitUntil(lambda: panel.answer.text() == "math is fastest: 25 µs. memory takes 2× as long.")
    panel.model.operators.change(overrides=("gpu:mem_bv=1",))
    user.settle()
    assert panel.answer.text() == "Not priced" and "mem_bw" in panel.notice.message.text()
    assert not user.window.figures.offers()


def test_an_edited_design_stands_beside_its_file(user, folder):
    user.session.files.open([folder / "math.yaml"])
    user.settle()
    user.session.document.set("gpu:mem_bw=4e12")
    user.settle()
    user.open_panel("matrix")
    names, totals, *_ = texts(user)
    assert (names[:2], totals) == (["math", "memory"], ["40 µs", "50 µs", "25 µs*"])


def test_a_study_keeps_the_systems_with_the_measurements_of_each(user, folder, open_window, save_to, tmp_path):
    (folder / "gemm_perf.csv").write_text("gemm_dtype,m,n,k,latency\nbfloat16,1000,1000,1000,0.5\n")
    model = user.panel("operators").model
    model.change(system=folder / "math.yaml", mode="hybrid", measurements=(folder / "gemm_perf.csv",))
    model.change(system=folder / "memory.yaml")
    before = texts(user)
    assert before[2][0] == "1 ms" != before[2][1]
    path = save_to(tmp_path / "kept.aisim")
    user.command("save-study")
    shutil.rmtree(folder)
    assert texts(open_window(path)) == before
