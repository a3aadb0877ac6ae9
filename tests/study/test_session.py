import os
import signal
import time

import pytest

from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.study.comparing import Comparison
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner, ProcessRunner

PAIR = "nodes: {a: {kind: pe_dma}, b: {kind: hbm}}\nlinks: [{src: a, dst: b, bw_gbs: 10}]\n"


def opened(*files):
    session = Session(InlineRunner())
    session.open(files)
    return session


def ids(session):
    return session.result.trace.transactions.id


def test_a_bundled_workload_brings_its_chip():
    assert opened("mesh_uniform").chip.topology.name == "mesh"


def test_a_system_keeps_its_place_when_its_example_is_opened():
    session = opened("gb200")
    session.open(["system_tour"])
    assert session.chip.topology.name == "gb200"


def test_a_saved_workload_finds_its_chip_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    (tmp_path / "pair.yaml").write_text(PAIR)
    monkeypatch.chdir(tmp_path)
    session = opened("pair.yaml")
    session.add({"src": "a", "dst": "b", "nbytes": 500})
    session.disk.save_workload(tmp_path / "runs" / "one.yaml")
    monkeypatch.chdir(tmp_path.parent)
    assert opened(tmp_path / "runs" / "one.yaml").result.trace.makespan_ns == 50


def test_a_bad_file_among_good_ones_changes_nothing(tmp_path):
    session = opened("five_node")
    session.open(["mesh", tmp_path / "missing.yaml"])
    assert [problem.cause for problem in session.problems] == ["no such file"]
    assert session.chip.topology.name == "five_node"


def test_a_workload_for_another_chip_is_reported_beside_the_last_good_run(tmp_path):
    (tmp_path / "other.csv").write_text("src,dst,nbytes\nx,y,1\n")
    session = opened("five_node")
    session.open([tmp_path / "other.csv"])
    assert [(problem.line, problem.key) for problem in session.problems] == [(2, "src")]
    assert session.draft.path.stem == "other"
    assert ids(session)[0] == "alone" and not session.result_is_current


def test_a_reloaded_chip_is_shown_only_once_the_workload_runs_on_it(tmp_path):
    (path := tmp_path / "pair.yaml").write_text(PAIR)
    session = opened(path)
    session.add({"id": "x", "src": "a", "dst": "b", "nbytes": 500})
    path.write_text(PAIR.replace("b:", "c:").replace("dst: b", "dst: c").replace("10", "20"))
    assert list(session.disk.changed()) == [path]
    session.reload()
    assert session.problems and "b" in session.chip.topology.nodes and session.result.trace.makespan_ns == 50
    session.change(0, {"src": "a", "dst": "c", "nbytes": 500})
    assert (session.result.trace.makespan_ns, session.selection.transaction) == (25, "x")
    assert "c" in session.chip.topology.nodes and not session.disk.changed()


def test_a_system_is_saved_with_its_size(tmp_path):
    session = opened("h100_sxm")
    session.reload(gpus=16)
    session.disk.save_workload(tmp_path / "sixteen.yaml")
    assert len(ids(opened(tmp_path / "sixteen.yaml"))) == 16 + 15
    session = opened("h100_sxm")
    session.reload(gpus=1)
    assert not session.problems


def test_renaming_an_entry_keeps_those_that_wait_for_it():
    session = opened("five_node")
    session.add(burst := {"id": "old", "generate": "burst", "count": 2, "src": "dma0", "dst": "sram", "nbytes": 1})
    session.add({"src": "dma1", "dst": "sram", "nbytes": 1, "after": ["old", "old.1"]})
    session.change(5, burst | {"id": "new"})
    last = session.draft.workload.entries[6]
    assert (last.id, last.spec.after) == ("dma2", ("new", "new.1"))  # dma0 and dma1 are nodes


def test_removing_an_entry_frees_those_that_waited_for_it():
    session = opened("five_node")
    session.remove(range(5))
    session.add({"id": "first", "generate": "burst", "count": 2, "src": "dma0", "dst": "sram", "nbytes": 1000})
    session.add({"id": "second", "src": "dma1", "dst": "sram", "nbytes": 1000, "after": ["first.1"]})
    assert session.result.trace.makespan_ns == 3 * 13
    session.remove([0])
    assert (ids(session), session.result.trace.makespan_ns) == (["second"], 13)
    session.undo()
    assert ids(session) == ["first.0", "first.1", "second"]
    session.redo()
    assert ids(session) == ["second"]


def test_entries_without_ids_keep_theirs_when_one_is_removed(tmp_path):
    (tmp_path / "plain.csv").write_text("src,dst,nbytes\ndma0,hbm,1\ndma1,hbm,2\n")
    session = opened("five_node", tmp_path / "plain.csv")
    session.remove([0])
    assert ids(session) == ["t1"]


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_killed_worker_is_reported_and_replaced():
    runner = ProcessRunner()
    try:
        worker = runner.submit(os.getpid).result()
        assert worker != os.getpid()
        session = Session(runner)
        session.open(["five_node"])
        while session.running:
            time.sleep(0.001)
            session.collect()
        os.kill(worker, signal.SIGSTOP)
        session.run()
        while not session.job.running():
            time.sleep(0.001)
        os.kill(worker, signal.SIGKILL)
        while session.running:
            time.sleep(0.001)
            session.collect()
        assert "was stopped" in session.problems[0].cause
        session.run()
        while session.running:
            time.sleep(0.001)
            session.collect()
        assert session.result.trace.makespan_ns == 743  # 500 + 230 for the large transfer + 13 for the small
    finally:
        runner.close()


def stepping():
    session = opened("five_node")
    request = StepRequest(system="h100_sxm", model="Qwen3-0.6B", batch=1, isl=16, mode="sol")
    session.open_step(request, GraphSettings(phase="decode"), on_open_chip=False, background=False)
    return session


def test_a_model_step_follows_the_figures_of_its_gpu_and_their_undoing():
    """One GPU decoding one token at the speed of light is bound by memory throughout, which is 3.35 TB/s."""
    session = stepping()
    before_ns = session.result.makespan_ns
    session.set("gpu:mem_bw=1.675e12")
    assert session.result.makespan_ns == pytest.approx(2 * before_ns)
    assert "mem_bw 3.35 TB/s → 1.675 TB/s" in Comparison(session).difference().changes
    session.undo()
    assert session.result.makespan_ns == pytest.approx(before_ns)
    assert not session.draft.unsaved
