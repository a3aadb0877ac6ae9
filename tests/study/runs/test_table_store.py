from pathlib import Path

import pytest
from building import dma, workload

from aisim_gui.design.design import Design
from aisim_gui.study.runs.table_store import TableStore
from aisim_gui.workers.runner import InlineRunner, Job, WorkerLostError

CHIP = b"""
nodes: {s0: {kind: pe_dma}, r: {kind: router}, m: {kind: hbm, overhead_ns: 10}}
links: [{src: s0, dst: r}, {src: r, dst: m, bw_gbs: 100}]
"""
NARROW = Design(Path("chip.yaml"), CHIP)
DESIGNS = {"narrow": NARROW, "wide": NARROW.with_overrides("r->m:bw_gbs=200")}
WORKLOADS = {name: workload([dma("a", "s0", target, 10_000)]) for name, target in (("good", "m"), ("bad", "zz"))}


class HeldRunner(InlineRunner):
    """Leaves each job for the test to end."""

    def __init__(self):
        self.jobs = []

    def submit(self, function, *arguments, shared=()):
        self.jobs.append(Job(function, arguments, shared))
        return self.jobs[-1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failed_cell_leaves_the_others_running(jobs):
    table = TableStore().finish(DESIGNS, WORKLOADS, jobs)
    assert table.times_ns("good") == {"narrow": 110, "wide": 60}
    assert list(table.failures) == [("narrow", "bad"), ("wide", "bad")] and "'zz'" in table.failures["wide", "bad"]


def test_only_cells_with_changed_inputs_run_again_and_a_superseded_job_stops():
    store, runner = TableStore(), HeldRunner()
    store.finish(DESIGNS, WORKLOADS, 1)
    edited = {"renamed": NARROW, "wide": NARROW.with_overrides("r->m:bw_gbs=400")}
    assert list(store.table_of(edited, WORKLOADS).cells) == [("renamed", "good"), ("renamed", "bad")]
    store.start(edited, WORKLOADS, runner, lambda: None)
    store.start(DESIGNS, WORKLOADS, runner, lambda: None)
    assert [job.cancelled() for job in runner.jobs] == [True]
    assert store.table_of(DESIGNS, WORKLOADS).is_complete and not store.running


def test_a_lost_worker_gets_a_second_try_and_its_failure_does_not_last():
    store, runner, designs = TableStore(), HeldRunner(), {"narrow": NARROW}
    store.start(designs, {}, runner, lambda: None)
    for _ in range(2):
        runner.jobs[-1].set_exception(WorkerLostError())
        store.collect()
    assert "lost twice" in store.table_of(designs, {}).costs["narrow"].error
    assert store.finish(designs, {}, 1).costs["narrow"].links == 2
