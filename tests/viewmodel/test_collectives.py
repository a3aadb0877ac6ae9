"""The jobs of the Collectives panel's model."""

import pytest
from pytest import approx
from small_chips import FOUR_GPUS

from aisim_gui.design.options import Options
from aisim_gui.study.session import Session
from aisim_gui.viewmodel.collectives import CollectivesModel
from aisim_gui.workers.runner import InlineRunner, Job

SYSTEM = """\
data_dir: data
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 100e12}
node: {num_gpus_per_node: 2, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""


@pytest.fixture
def chip_file(tmp_path):
    (tmp_path / "four.yaml").write_text(FOUR_GPUS)
    return tmp_path / "four.yaml"


class HeldJobs:
    """A worker that has begun every job, and ends each one only when told to."""

    def __init__(self):
        self.held = []

    def submit(self, function, *arguments, shared=()):
        (job := Job(function, arguments, shared)).set_running_or_notify_cancel()
        self.held.append(job)
        return job

    def end_oldest(self):
        job = self.held.pop(0)
        job.set_result(job.call[0](*job.call[1]))


@pytest.fixture
def held_sweep(chip_file):
    session = Session(InlineRunner())
    session.files.open([chip_file])
    session.jobs.when_ready(session.jobs.collect)
    session.jobs.runner = worker = HeldJobs()
    (model := CollectivesModel(session.jobs, session.runs)).set_active(True)
    return session, worker, model


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_stale_answer_is_dropped(held_sweep):
    _, worker, model = held_sweep
    model.change(collective="all_gather", ranks=2)
    worker.end_oldest()
    assert not model.points
    while model.busy:
        worker.end_oldest()
    assert model.points[0].times_ns["simulated"] == pytest.approx(1000 + 512 / 100)


def test_a_sweep_stops_for_a_run_and_then_goes_on_from_where_it_was(held_sweep):
    session, worker, model = held_sweep
    model.change(algorithm="ring")
    for _ in range(3):  # the outdated job, the list of sizes, and the largest size
        worker.end_oldest()
    assert [point.nbytes for point in model.points if point.algorithm] == [2**32]
    largest = model.points[-1]
    session.runs.start()
    batch, _run = worker.held
    assert batch.stopped_at_s is not None
    while model.busy:
        worker.end_oldest()
    assert model.points[-1] is largest
    assert model.points[0].times_ns["simulated"] == pytest.approx(6 * (1000 + 256 / 100))


def test_hiding_the_panel_stops_the_sweep_until_it_shows_again(held_sweep):
    session, worker, model = held_sweep
    model.set_active(False)
    assert worker.held[0].stopped_at_s is not None and not session.jobs.busy
    model.set_active(True)
    while model.busy:
        worker.end_oldest()
    assert all(point.algorithm for point in model.points)


def test_the_collectives_table_follows_the_links_and_its_file(tmp_path):
    def write_nccl(latency_ms):
        text = f"op_name,nccl_dtype,num_gpus,message_size,latency\nall_reduce,half,2,50000000,{latency_ms}\n"
        write(tmp_path / "data/nccl/2/nccl_perf.csv", text)

    def table_ms():
        return [point.times_ns["table"] / 1e6 for point in model.points]

    write_nccl(2)
    session = Session(InlineRunner())
    session.files.open([write(tmp_path / "toy.yaml", SYSTEM)], Options(overrides=("node:intra_node_bw=200e9",)))
    (model := CollectivesModel(session.jobs, session.runs)).set_active(True)
    assert table_ms() == approx([1]) and model.points[0].is_scaled and not model.check_files()
    write_nccl(3.0)
    assert model.check_files() and table_ms() == approx([1.5])
