import multiprocessing
import os
import time
from concurrent.futures import wait
from contextlib import closing

import numpy as np
import pytest

from aisim_gui.study.session import Session
from aisim_gui.workers.runner import ProcessRunner
from aisim_gui.workers.worker_process import JobStoppedError, advance, begin


@pytest.fixture(scope="module", autouse=True)
def _spawned_workers():
    """Start workers as the product does. The other tests fork them, to save time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aisim_gui.workers.runner.multiprocessing", multiprocessing)
        yield


@pytest.fixture(scope="module")
def runner():
    """One runner serves the tests that leave it with no job running."""
    with closing(ProcessRunner()) as started:
        yield started


def counting_for_ever():
    begin("Counting")
    while True:
        advance(0.25)
        time.sleep(0.001)


def until(is_so):
    deadline_s = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def test_a_job_says_how_far_it_is_and_stops_when_told(runner):
    job = runner.submit(counting_for_ever)
    until(lambda: (job.doing, job.fraction) == ("Counting", 0.25))
    job.stop()
    assert isinstance(job.exception(60), JobStoppedError)


def test_a_job_that_never_looks_up_is_stopped_too(runner):
    before = runner.submit(os.getpid).result(60)
    job = runner.submit(time.sleep, 1000)
    until(job.running)
    job.stop()
    assert isinstance(job.exception(60), JobStoppedError)
    assert runner.submit(os.getpid).result(60) != before


def test_a_short_job_does_not_wait_for_a_long_one():
    with closing(ProcessRunner()) as runner:
        long = runner.submit(time.sleep, 1000)
        assert runner.submit(abs, -3).result(60) == 3
        assert not long.done()


def test_a_long_job_readies_the_spare_if_asked_to(monkeypatch):
    monkeypatch.setattr("aisim_gui.workers.runner._LONG_JOB_S", 0.1)
    with closing(ProcessRunner(readies_spare=True)) as runner:
        runner.submit(time.sleep, 1000)
        until(lambda: any(worker.idle for worker in list(runner._workers)) and len(runner._workers) == 2)


def test_large_arrays_cross_whole_both_ways(runner):
    assert np.array_equal(runner.submit(np.negative, np.arange(3_000_000)).result(60), -np.arange(3_000_000))


def test_a_newer_run_takes_the_place_of_a_stale_one(runner):
    session = Session(runner)

    def settle():
        until(lambda: session.jobs.collect() or not session.jobs.running)

    session.files.open(["five_node", "five_node_tour"])
    settle()
    session.document.add({"generate": "uniform", "src": "dma*", "dst": "hbm", "nbytes": 64, "count": 900_000})
    stale = session.jobs.current
    until(stale.running)
    session.document.undo()
    settle()
    wait([stale], 60)
    assert isinstance(stale.exception(), JobStoppedError)
    assert (len(session.runs.result.trace.transactions), session.jobs.problems) == (5, ())
