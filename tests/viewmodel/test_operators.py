"""The Operators panel's model holds the answer to the latest query only."""

from types import SimpleNamespace

import pytest

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput
from aisim_gui.study.jobs import Jobs
from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.workers.runner import InlineRunner, Job, WorkerLostError

SYSTEM = """\
data_dir: none
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 100e12}
node: {num_gpus_per_node: 4, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""
OPERATORS = """\
operators:
  - {op: gemm, m: 1000, n: 1000, k: 1000, name: context_square, count: 3}
  - {op: elementwise, tokens: 1000, dim_in: 5000, dim_out: 5000}
  - {op: p2p, tokens: 100, hidden: 6000}
  - {op: gemm, m: 8, n: 8, k: 8, count: 0}
"""


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "toy.yaml").write_text(SYSTEM)
    (tmp_path / "ops.yaml").write_text(OPERATORS)
    return OperatorQuery(tmp_path / "toy.yaml", PricingInput("operators", tmp_path / "ops.yaml"), mode="sol")


def test_a_mistake_keeps_the_last_answer_until_it_is_fixed():
    model = OperatorsModel(Jobs(InlineRunner()))
    model.change(mode="sol")
    model.start()
    good = model.answer
    model.change(batch=2**16, isl=2**23)
    model.start()
    assert model.answer is good
    assert [problem.key for problem in model.problems] == ["isl"]
    model.change(batch=1, isl=1)
    model.start()
    assert (model.problems, model.answer.sheets["prefill"].title) == ((), "Prefill of 1 × 1 token")


def test_only_the_latest_query_is_answered(listed):
    running, queued, latest = waiting = [Job(price, (), ()) for _ in range(3)]
    running.set_running_or_notify_cancel()
    model = OperatorsModel(jobs := Jobs(SimpleNamespace(submit=lambda *_: waiting.pop(0))))
    for tp in (1, 2, 4):
        model.change(tp=tp)
        model.start()
    assert running.stopped_at_s is None  # stopping it would kill the worker, with its loaded tables
    running.set_result(price(listed))
    jobs.collect()
    assert queued.cancelled()
    assert model.busy and model.answer is None and not model.problems
    latest.set_result(answer := price(listed))
    jobs.collect()
    assert model.answer is answer and not model.busy


def test_a_worker_that_dies_is_a_problem_and_not_a_crash():
    job = Job(price, (), ())
    model = OperatorsModel(jobs := Jobs(SimpleNamespace(submit=lambda *_: job)))
    model.start()
    job.set_exception(WorkerLostError())
    jobs.collect()
    assert "worker process was stopped" in model.problems[0].cause
    assert not model.busy
