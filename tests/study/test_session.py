import os
import signal
import time

import pytest

from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner, ProcessRunner

PAIR = "nodes: {a: {kind: pe_dma}, b: {kind: hbm}}\nlinks: [{src: a, dst: b, bw_gbs: 10}]\n"


def opened(*files):
    session = Session(InlineRunner())
    session.files.open(files)
    return session


def ids(session):
    return session.runs.result.trace.transactions.id


def test_a_bundled_workload_brings_its_chip():
    assert opened("mesh_uniform").runs.chip.topology.name == "mesh"


def test_a_system_keeps_its_place_when_its_example_is_opened():
    session = opened("gb200")
    session.files.open(["system_tour"])
    assert session.runs.chip.topology.name == "gb200"


def test_a_saved_workload_finds_its_chip_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    (tmp_path / "pair.yaml").write_text(PAIR)
    monkeypatch.chdir(tmp_path)
    session = opened("pair.yaml")
    session.document.add({"src": "a", "dst": "b", "nbytes": 500})
    session.files.save_workload(tmp_path / "runs" / "one.yaml")
    monkeypatch.chdir(tmp_path.parent)
    assert opened(tmp_path / "runs" / "one.yaml").runs.result.trace.makespan_ns == 50


def test_a_bad_file_among_good_ones_changes_nothing(tmp_path):
    session = opened("five_node")
    session.files.open(["mesh", tmp_path / "missing.yaml"])
    assert [problem.cause for problem in session.jobs.problems] == ["no such file"]
    assert session.runs.chip.topology.name == "five_node"


def test_a_workload_for_another_chip_is_reported_beside_the_last_good_run(tmp_path):
    (tmp_path / "other.csv").write_text("src,dst,nbytes\nx,y,1\n")
    session = opened("five_node")
    session.files.open([tmp_path / "other.csv"])
    assert [(problem.line, problem.key) for problem in session.jobs.problems] == [(2, "src")]
    assert session.document.draft.path.stem == "other"
    assert ids(session)[0] == "alone" and not session.runs.current


def test_a_reloaded_chip_is_shown_even_if_the_workload_cannot_run_on_it(tmp_path):
    (path := tmp_path / "pair.yaml").write_text(PAIR)
    session = opened(path)
    session.document.add({"id": "x", "src": "a", "dst": "b", "nbytes": 500})
    path.write_text(PAIR.replace("b:", "c:").replace("dst: b", "dst: c").replace("10", "20"))
    assert list(session.files.changed()) == [path]
    session.files.reload()
    assert session.jobs.problems and "c" in session.runs.chip.topology.nodes and session.runs.result is None
    session.document.change(0, {"src": "a", "dst": "c", "nbytes": 500})
    assert (session.runs.result.trace.makespan_ns, session.selection.transaction) == (25, "x")
    assert "c" in session.runs.chip.topology.nodes and not session.files.changed()


def test_a_system_is_saved_with_its_size(tmp_path):
    session = opened("h100_sxm")
    session.files.reload(gpus=16)
    session.files.save_workload(tmp_path / "sixteen.yaml")
    assert len(ids(opened(tmp_path / "sixteen.yaml"))) == 16 + 15
    session = opened("h100_sxm")
    session.files.reload(gpus=1)
    assert not session.jobs.problems


def test_renaming_an_entry_keeps_those_that_wait_for_it():
    session = opened("five_node")
    session.document.add(
        burst := {"id": "old", "generate": "burst", "count": 2, "src": "dma0", "dst": "sram", "nbytes": 1}
    )
    session.document.add({"src": "dma1", "dst": "sram", "nbytes": 1, "after": ["old", "old.1"]})
    session.document.change(5, burst | {"id": "new"})
    last = session.document.draft.workload.entries[6]
    assert (last.id, last.spec.after) == ("dma2", ("new", "new.1"))  # dma0 and dma1 are nodes


def test_removing_an_entry_frees_those_that_waited_for_it():
    session = opened("five_node")
    session.document.remove(range(5))
    session.document.add({"id": "first", "generate": "burst", "count": 2, "src": "dma0", "dst": "sram", "nbytes": 1000})
    session.document.add({"id": "second", "src": "dma1", "dst": "sram", "nbytes": 1000, "after": ["first.1"]})
    assert session.runs.result.trace.makespan_ns == 3 * 13
    session.document.remove([0])
    assert (ids(session), session.runs.result.trace.makespan_ns) == (["second"], 13)
    session.document.undo()
    assert ids(session) == ["first.0", "first.1", "second"]
    session.document.redo()
    assert ids(session) == ["second"]


def test_entries_without_ids_keep_theirs_when_one_is_removed(tmp_path):
    (tmp_path / "plain.csv").write_text("src,dst,nbytes\ndma0,hbm,1\ndma1,hbm,2\n")
    session = opened("five_node", tmp_path / "plain.csv")
    session.document.remove([0])
    assert ids(session) == ["t1"]


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_killed_worker_is_reported_and_replaced():
    runner = ProcessRunner()
    try:
        worker = runner.submit(os.getpid).result()
        assert worker != os.getpid()
        session = Session(runner)
        session.files.open(["five_node"])
        while session.jobs.running:
            time.sleep(0.001)
            session.jobs.collect()
        os.kill(worker, signal.SIGSTOP)
        session.runs.start()
        while not session.jobs.current.running():
            time.sleep(0.001)
        os.kill(worker, signal.SIGKILL)
        while session.jobs.running:
            time.sleep(0.001)
            session.jobs.collect()
        assert "was stopped" in session.jobs.problems[0].cause
        session.runs.start()
        while session.jobs.running:
            time.sleep(0.001)
            session.jobs.collect()
        assert session.runs.result.trace.makespan_ns == 743  # 500 + 230 for the large transfer + 13 for the small
    finally:
        runner.close()


def stepping():
    session = opened("five_node")
    request = StepRequest(system="h100_sxm", model="Qwen3-0.6B", batch=1, isl=16, mode="sol")
    session.files.open_step(request, GraphSettings(phase="decode"), on_open_chip=False, background=False)
    return session


def test_a_model_step_follows_the_figures_of_its_gpu_and_their_undoing():
    """One GPU decoding one token at the speed of light is bound by memory throughout, which is 3.35 TB/s."""
    session = stepping()
    before_ns = session.runs.result.makespan_ns
    session.document.set("gpu:mem_bw=1.675e12")
    assert session.runs.result.makespan_ns == pytest.approx(2 * before_ns)
    assert "mem_bw 3.35 TB/s → 1.675 TB/s" in session.results.difference().changes
    session.document.undo()
    assert session.runs.result.makespan_ns == pytest.approx(before_ns)
    assert not session.document.draft.unsaved
