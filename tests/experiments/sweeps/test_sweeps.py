import json
import os
import signal
import threading

import pytest
from pytest import approx

import aisim_gui
from aisim_gui.cli import main
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep, sweep_input_for
from aisim_gui.study.pools import choice

RATES = range(10, 410, 10)


def swept(capsys, *arguments, status=0):
    assert main(["sweep", *map(str, arguments), "--json"]) == status
    return [point["makespan_ns"] for point in json.loads(capsys.readouterr().out)["points"]]


def test_points_come_in_order_with_the_last_axis_fastest(files, capsys):
    times_ns = swept(
        capsys, *files(), "--vary", "r->m:bw_gbs=100,400 Gb/s", "--vary", "m:overhead_ns=0,1,2", "--jobs", 2
    )
    assert times_ns == approx([200, 201, 202, 400, 401, 402])


def test_a_parameter_can_be_varied_and_a_failed_point_loses_no_other(files, capsys):
    assert swept(capsys, *files(), "--vary", "params:wide=10,0,400", "--jobs", 1, status=1) == [
        approx(1010),
        None,
        approx(210),
    ]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        (["x*:bw_gbs=1,2"], "no node matches"),
        (["m:bw=1,2"], "unknown key"),
        (["workload:z*:nbytes=1,2"], "no workload entry matches"),
        (["m:bw_gbs="], "needs values"),
        (["m:slots=1", "m:slots=2"], "twice"),
        ([f"m:{key}=" + "1," * 100 for key in ("slots", "bw_gbs", "overhead_ns")], "past the limit"),
        (["r:failed=true"], "no point could run"),
    ],
)
def test_bad_sweeps_exit_2(files, capsys, vary, message):
    assert main(["sweep", *files(), "--jobs", "1", *(f"--vary={each}" for each in vary)]) == 2
    assert message in capsys.readouterr().err


def test_a_journal_resumes_after_a_kill_and_only_for_its_own_inputs(files, tmp_path, capsys, monkeypatch):
    flags, journal = ["--jobs", 1, "--resume", tmp_path / "journal"], tmp_path / "journal"
    swept(capsys, *files(), "--vary", "r->m:bw_gbs=100,200", *flags)
    journal.write_text(journal.read_text()[:-20])
    ran, run = [], choice.run_varied
    monkeypatch.setattr(
        choice, "run_varied", lambda sweep_input, changes: ran.append(changes) or run(sweep_input, changes)
    )
    assert swept(capsys, *files(), "--vary", "r->m:bw_gbs=100,200,400", *flags) == approx([210, 110, 60])
    assert ran == [("r->m:bw_gbs=200",), ("r->m:bw_gbs=400",)]
    assert main(["sweep", *files(work="src,dst,nbytes\ns0,m,1\n"), "--vary", "m:slots=1", *map(str, flags)]) == 2


def sweep_of(study):
    sweep = Sweep(study._session.document.revision, [Axis("r->m:bw_gbs", tuple(map(str, RATES)))])
    return sweep, sweep_input_for(sweep.revision, sweep.axes)


def assert_all_right(points):
    assert [point.makespan_ns for point in points] == approx([10 + 20_000 / rate for rate in RATES])


def test_a_stopped_sweep_goes_on_where_it_left_off(study):
    sweep, sweep_input = sweep_of(study)
    sweep.start(choice.pool_for(sweep_input, sweep.size, 1), threading.Event().set)
    for _ in range(5):
        sweep.collect()
    sweep.stop()
    before = dict(sweep.points)
    assert (len(before), sweep.running) == (5, False)
    assert_all_right(points := sweep.finish(choice.pool_for(sweep_input, sweep.size, 1)))
    assert all(points[position] is point for position, point in before.items())


def test_a_killed_process_loses_no_point(study):
    sweep, sweep_input = sweep_of(study)
    pool, killed = choice.pool_for(sweep_input, sweep.size, 2), []

    def kill_one():
        if sweep.done >= 5 and not killed:
            killed.extend(worker.process.kill() for runner in pool._latest for worker in list(runner._workers))

    sweep.changed.connect(kill_one)
    assert_all_right(sweep.finish(pool))
    assert killed


def test_a_dask_cluster_that_loses_a_worker_midway_loses_no_point(study):
    distributed = pytest.importorskip("distributed")
    sweep, sweep_input = sweep_of(study)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        victim = cluster.workers[0].pid
        sweep.on_point = lambda *_: sweep.done == 5 and os.kill(victim, signal.SIGKILL)
        assert_all_right(sweep.finish(choice.pool_for(sweep_input, sweep.size, scheduler=cluster.scheduler_address)))
        assert cluster.workers[0].pid != victim
        failed, ran = study.sweep("m:bw_gbs=0,50", scheduler=cluster.scheduler_address)
    assert "more than zero" in failed["error"] and ran["makespan_ns"] == approx(410)


def test_the_workload_is_set_varied_and_resumed(files, capsys, tmp_path):
    arguments = "--set", "workload:a:nbytes=0", "--vary", "workload:b:nbytes=1kB,2kB", "--vary", "m:overhead_ns=0,5"
    for jobs in (2, 1):
        times_ns = swept(capsys, *files(), *arguments, "--jobs", jobs, "--resume", tmp_path / "points.jsonl")
        assert times_ns == approx([10, 15, 20, 25])


def test_a_study_keeps_its_changes_and_its_sweep_of_the_workload(study, tmp_path):
    points = study.sweep("workload:*:nbytes=1kB,2kB")
    assert [point["makespan_ns"] for point in points] == approx([30, 50])
    study.set(*points[1]["set"])
    with pytest.raises(aisim_gui.InputError, match="no node 'x'"):
        study.set("m:overhead_ns=0", "workload:a:dst=x")
    study.save(tmp_path / "kept.aisim")
    again = aisim_gui.Study(tmp_path / "kept.aisim")
    assert (again.makespan_ns, again._session.results.sweep.done) == (approx(50), 2)
    study.undo()
    assert study.makespan_ns == approx(210)
