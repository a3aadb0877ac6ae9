"""The Operators panel prices again when a file or the open chip changes."""

import pytest

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.study.session import Session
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
def session():
    return Session(InlineRunner())


@pytest.fixture
def panel(make_operators_panel, session, tmp_path):
    write_gemm(tmp_path / "data/trtllm/1/gemm_perf.csv", 0.04)
    panel = make_operators_panel(session)
    panel.open_file("system", write(tmp_path / "toy.yaml", SYSTEM))
    panel.open_file("operators", write(tmp_path / "ops.yaml", GEMM))
    panel.show()
    assert panel.page.summary.time.number.text() == "40 µs"
    return panel


def total_on_return(panel):
    panel.hide()
    panel.show()
    return panel.page.summary.time.number.text()


def test_files_that_change_on_disk_are_priced_again(panel, qtbot, tmp_path):
    write_gemm(tmp_path / "data/trtllm/1/gemm_perf.csv", 0.055)
    qtbot.waitUntil(lambda: panel.page.summary.time.number.text() == "55 µs")
    write_gemm(tmp_path / "data/trtllm/2/gemm_perf.csv", 0.06)
    assert total_on_return(panel) == "60 µs"
    panel.model.change(measurements=(write_gemm(tmp_path / "mine.csv", 0.07),))
    write_gemm(tmp_path / "mine.csv", "slow")
    total_on_return(panel)
    assert panel.page.notice.lead.text() == "Out of date" and not panel.page.summary.time.number.isEnabled()
    write_gemm(tmp_path / "mine.csv", 0.075)
    write(tmp_path / "ops.yaml", GEMM.replace("}", ", count: 2}"))
    assert total_on_return(panel) == "150 µs" and panel.page.summary.time.number.isEnabled()


def test_unsaved_edits_count_whenever_that_system_is_asked_about(panel, session, tmp_path):
    path, edited = tmp_path / "toy.yaml", SYSTEM.replace("100e12", "200e12, mem_capacty: 8e10")
    panel.open_file("system", write(tmp_path / "other/toy.yaml", SYSTEM.replace(": data", ": ../data")))
    session.files.open([path])
    session.document.set_text(edited)
    assert panel.page.summary.time.number.text() == "40 µs"
    panel.open_file("system", path)
    assert (
        panel.page.summary.time.number.text() == "20 µs"
        and "did you mean 'mem_capacity'" in panel.page.notice.message.text()
    )
    session.document.undo()
    assert panel.page.summary.time.number.text() == "40 µs"


def test_prices_fade_while_a_changed_chip_is_priced(panel, session, tmp_path, monkeypatch):
    session.files.open([tmp_path / "toy.yaml"])
    submit = InlineRunner.submit
    monkeypatch.setattr(
        InlineRunner,
        "submit",
        lambda runner, job, *given, **named: (
            Job(print, (), ()) if job is price else submit(runner, job, *given, **named)
        ),
    )
    session.document.set("gpu:mem_bw=2e12")
    assert panel.page.breakdown.table.grid.rows[0].cells[1].faded and not panel.page.summary.time.number.isEnabled()
