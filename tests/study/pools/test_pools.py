"""How many workers a sweep starts, and what it gives when its Dask cluster cannot go on."""

import json
import os
import sys
from unittest.mock import Mock

import pytest
from pytest import approx

from aisim_gui import InputError
from aisim_gui.cli import main
from aisim_gui.experiments.sweeps.sweep import Sweep
from aisim_gui.study.pools import choice, dask_pool, runners
from aisim_gui.workers import cores, fingerprint

VARY = "r->m:bw_gbs=" + ",".join(map(str, range(10, 610, 10)))


@pytest.mark.parametrize(
    ("allowed", "environment", "cgroup", "workers"),
    [
        (3, {}, {}, 3),
        (64, {"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, {}, 4),
        (2, {"SLURM_CPUS_ON_NODE": "16"}, {}, 2),
        (64, {}, {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        (64, {}, {"cpu/cpu.cfs_quota_us": "500000", "cpu/cpu.cfs_period_us": "100000"}, 5),
        (64, {}, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_sweep_starts_a_worker_for_each_core_that_it_may_use(
    allowed, environment, cgroup, workers, tmp_path, monkeypatch
):
    for name, text in (cgroup | {"own": "1:cpu:/\n0::/job/step"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed)), raising=False)
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"):
        monkeypatch.setenv(name, environment.get(name, ""))
    monkeypatch.setattr(runners, "ProcessRunner", Mock)
    assert choice.pool_for(Mock(), 1000).size == workers


def test_the_fingerprint_follows_sources_and_systems_but_not_line_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "__file__", str(tmp_path / "package/study/fingerprint.py"))
    monkeypatch.setattr(fingerprint, "DATA_ROOT", tmp_path)

    def after_writing(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return fingerprint.build_fingerprint.__wrapped__()

    first = after_writing("package/engine/a.py", b"x = 1\n")
    assert after_writing("package/engine/a.py", b"x = 1\r\n") == after_writing("package/a.pyc", b"") == first
    assert len({first, after_writing("package/engine/a.py", b"x = 2\n"), after_writing("systems/a.yaml", b"")}) == 3


@pytest.fixture
def cluster(monkeypatch):
    """Its worker is a thread of this process, so it sees what a test patches."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(dask_pool, "_POLL_INTERVAL_S", 0.02)
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as started:
        yield started


def after_three_points(monkeypatch, act):
    take, acts = Sweep._take, [act]

    def take_and_act(sweep, *arguments):
        take(sweep, *arguments)
        if sweep.done >= 3 and acts:
            acts.pop()()

    monkeypatch.setattr(Sweep, "_take", take_and_act)


def assert_partly_done(points, cause):
    done = {at: point["makespan_ns"] for at, point in enumerate(points) if not point["error"]}
    assert 3 <= len(done) < len(points) == 60
    assert done == {at: approx(10 + 2000 / (at + 1)) for at in done}
    assert all(cause in point["error"] for point in points if point["error"])


def test_a_scheduler_that_dies_leaves_the_finished_points(cluster, files, monkeypatch, capsys):
    after_three_points(monkeypatch, cluster.close)
    assert main(["sweep", *files(), "--vary", VARY, "--scheduler", cluster.scheduler_address, "--json"]) == 1
    printed = capsys.readouterr()
    assert_partly_done(json.loads(printed.out)["points"], "start it again")
    assert "start it again" in printed.err


def test_a_cluster_without_workers_is_given_up_and_the_sweep_resumes(cluster, study, monkeypatch):
    settings = pytest.importorskip("dask").config.set({"distributed.scheduler.no-workers-timeout": "200ms"})
    after_three_points(monkeypatch, lambda: cluster.sync(cluster.workers[0].close))
    with settings:
        assert_partly_done(study.sweep(VARY, scheduler=cluster.scheduler_address), "no worker")
        assert not any(point["error"] for point in study.sweep(VARY))
        with pytest.raises(InputError, match="no worker"):
            study.sweep("m:bw_gbs=1,2", scheduler=cluster.scheduler_address)


def test_a_worker_with_another_build_gives_no_numbers(cluster, study, monkeypatch):
    after_three_points(monkeypatch, lambda: monkeypatch.setattr(fingerprint, "build_fingerprint", lambda: "0.1.0+b"))
    assert_partly_done(study.sweep(VARY, scheduler=cluster.scheduler_address), "has aisim 0.1.0+b")
    with pytest.raises(InputError, match=r"the worker tcp://127.0.0.1:\d+ has aisim 0.1.0\+b"):
        study.sweep("m:bw_gbs=1,2", scheduler=cluster.scheduler_address)


def test_a_worker_without_aisim_can_still_say_so(monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    sent = cloudpickle.dumps(dask_pool._task_for_workers())
    for name in [name for name in sys.modules if name.startswith("aisim_gui")]:
        monkeypatch.setitem(sys.modules, name, None)
    assert cloudpickle.loads(sent)("0.1.0+a") == ("no aisim", b"")
