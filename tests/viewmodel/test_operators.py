"""The Operators panel's model holds the answer to the latest query only."""

from dataclasses import replace
from types import SimpleNamespace

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.study.session import Session
from aisim_gui.viewmodel.operators import OperatorsModel, example_query
from aisim_gui.viewmodel.systems import StudySystems
from aisim_gui.workers.runner import InlineRunner, Job, WorkerLostError


def model_on(runner):
    session = Session(runner)
    return OperatorsModel(session.jobs, StudySystems(session.inputs, session.runs)), session.jobs


def test_a_mistake_keeps_the_last_answer_until_it_is_fixed():
    model, _ = model_on(InlineRunner())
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


def test_only_the_latest_query_is_answered():
    sol_query = replace(example_query(), mode="sol")
    running, queued, latest = waiting = [Job(price, (), ()) for _ in range(3)]
    running.set_running_or_notify_cancel()
    model, jobs = model_on(SimpleNamespace(submit=lambda *_: waiting.pop(0)))
    for tp in (1, 2, 4):
        model.change(tp=tp)
        model.start()
    assert running.stopped_at_s is None  # stopping it would kill the worker, with its loaded tables
    running.set_result(price(sol_query))
    jobs.collect()
    assert queued.cancelled()
    assert model.busy and model.answer is None and not model.problems
    latest.set_result(answer := price(sol_query))
    jobs.collect()
    assert model.answer is answer and not model.busy


def test_a_worker_that_dies_is_a_problem_and_not_a_crash():
    job = Job(price, (), ())
    model, jobs = model_on(SimpleNamespace(submit=lambda *_: job))
    model.start()
    job.set_exception(WorkerLostError())
    jobs.collect()
    assert "worker process was stopped" in model.problems[0].cause
    assert not model.busy
