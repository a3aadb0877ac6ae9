"""The Operators panel prices again when a file or the open chip changes."""

import pytest

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.workers.runner import InlineRunner, Job

SYSTEM = """\
data_dir: data
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 100e12}
node: {num_gpus_per_node: 2, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""
GEMM = "operators: [{op: gemm, m: 1000, n: 1000, k: 1000}]"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_gemm(path, latency_ms):
    return write(path, f"gemm_dtype,m,n,k,latency\nbfloat16,1000,1000,1000,{latency_ms}\n")


@pytest.fixture
def panel(make_operators_panel, tmp_path):
    write_gemm(tmp_path / "data/trtllm/1/gemm_perf.csv", 0.04)
    panel = make_operators_panel()
    panel.open_file("system", write(tmp_path / "toy.yaml", SYSTEM))
    panel.open_file("operators", write(tmp_path / "ops.yaml", GEMM))
    panel.show()
    assert panel.summary.total.text() == "40 µs"
    return panel


def total_on_return(panel):
    panel.hide()
    panel.show()
    return panel.summary.total.text()


def test_files_that_change_on_disk_are_priced_again(panel, qtbot, tmp_path):
    write_gemm(tmp_path / "data/trtllm/1/gemm_perf.csv", 0.055)
    qtbot.waitUntil(lambda: panel.summary.total.text() == "55 µs")
    write_gemm(tmp_path / "data/trtllm/2/gemm_perf.csv", 0.06)
    assert total_on_return(panel) == "60 µs"
    panel.ask(measurements=(write_gemm(tmp_path / "mine.csv", 0.07),))
    write_gemm(tmp_path / "mine.csv", "slow")
    total_on_return(panel)
    assert panel.notice.lead.text() == "Out of date" and not panel.summary.total.isEnabled()
    write_gemm(tmp_path / "mine.csv", 0.075)
    write(tmp_path / "ops.yaml", GEMM.replace("}", ", count: 2}"))
    assert total_on_return(panel) == "150 µs" and panel.summary.total.isEnabled()


def test_unsaved_edits_count_whenever_that_system_is_asked_about(panel, tmp_path):
    path, edited = tmp_path / "toy.yaml", SYSTEM.replace("100e12", "200e12, mem_capacty: 8e10")
    panel.open_file("system", write(tmp_path / "other/toy.yaml", SYSTEM.replace(": data", ": ../data")))
    panel.follow(OpenSystem(path, parse_document(edited, str(path)), ()))
    assert panel.summary.total.text() == "40 µs"
    panel.open_file("system", path)
    assert panel.summary.total.text() == "20 µs" and "did you mean 'mem_capacity'" in panel.notice.message.text()
    panel.follow(None)
    assert panel.summary.total.text() == "40 µs"


def test_prices_fade_while_a_changed_chip_is_priced(panel, tmp_path, monkeypatch):
    monkeypatch.setattr(InlineRunner, "submit", lambda *_: Job(print, (), ()))
    path = tmp_path / "toy.yaml"
    panel.follow(OpenSystem(path, parse_document(SYSTEM, str(path)), ("gpu:mem_bw=2e12",)))
    assert panel.columns.out_of_date and not panel.summary.total.isEnabled()
