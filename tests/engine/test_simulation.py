"""Runs are repeatable. Late in a run, times are either right or the workload is refused."""

import pickle

import numpy as np
import pytest
from building import assert_problems, dma, problems, run, topology, workload
from pytest import approx
from random_cases import contended_case

from aisim_gui.experiments.graph_engine import GraphEngine
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError

CHIP = {
    "nodes": {"a": {"kind": "pe_dma"}, "b": {"kind": "hbm", "overhead_ns": 20.3, "slots": 1}},
    "links": [{"src": "a", "dst": "b", "bw_gbs": 1}],
}
HOUR_NS = 3600e9


def test_a_rerun_is_identical_even_after_its_input_has_been_pickled():
    chip, transactions = contended_case(7)
    for row in transactions[::3]:
        row["type"] = "dma_read"
    inputs = topology(chip), workload(transactions)
    router = Router(Fabric(inputs[0]))
    chip_copy, work_copy = pickle.loads(pickle.dumps(inputs))
    traces = simulate(router, inputs[1]), simulate(router, inputs[1]), simulate(Router(Fabric(chip_copy)), work_copy)
    for trace in traces[1:]:
        for table in ("waits", "legs", "delays", "loads"):
            np.testing.assert_equal(vars(getattr(trace, table)), vars(getattr(traces[0], table)))


def test_heads_queue_at_the_end_of_the_hour_as_at_its_start():
    results = run(CHIP, [dma(name, "a", "b", 1, at_ns=HOUR_NS) for name in "xyz"])
    assert [each["total_ns"] for each in results.values()] == approx([21.3, 41.6, 61.9], abs=1e-3)


def test_a_transfer_may_take_far_longer_than_an_hour():
    results = run(CHIP, [dma(name, "a", "b", 10**17) for name in "xy"])
    assert [each["total_ns"] for each in results.values()] == approx([2e17, 2e17])


def test_a_transaction_may_start_late_if_it_is_long_enough():
    entries = [dma("w", "a", "b", 10**14), dma("x", "a", "b", 10**6, after=["w"]), dma("y", "a", "a", 0, at_ns=7200e9)]
    assert run(CHIP, entries)["x"]["total_ns"] == approx(10**6 + 20.3, abs=0.1)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([dma("x", "a", "b", 1, at_ns=3e17)], "at_ns: … 'x' would start at 300,000,000 s"),
        ([dma("w", "a", "b", 1), dma("x", "a", "b", 1, after=["w"], delay_ns=2e15)], "delay_ns: … 'x'"),
        ([dma("g", "a", "b", 1, generate="burst", count=5, gap_ns=1e14)], "gap_ns: … 'g.1'"),
        ([dma("w", "a", "b", 10**17), dma("x", "a", "b", 1, after=["w"])], "after: … 'x'"),
        ([dma("w", "a", "b", 1, at_ns=1e13), dma("x", "a", "b", 1, after=["w"], delay_ns=1e13)], "after: … 'x'"),
    ],
)
def test_a_start_too_late_for_its_length_is_refused(entries, message):
    assert_problems(problems(run, CHIP, entries), f"too late for the clock … {message}")


def test_the_engine_refuses_a_request_once_waiting_has_gone_too_far():
    engine = GraphEngine(topology(CHIP))
    engine.wait(engine.submit(dma("w", "a", "b", 10**17)))
    with pytest.raises(InputError, match="too late for the clock"):
        engine.submit(dma("x", "a", "b", 1))


def test_the_ids_of_a_large_run_stay_packed_and_read_as_a_list_does(monkeypatch):
    monkeypatch.setattr("aisim_gui.engine.recorder.MAX_UNPACKED_IDS", 2)
    names = ["x", "é", "zz"]
    trace = simulate(Router(Fabric(topology(CHIP))), workload([dma(name, "a", "b", 1) for name in names]))
    ids = pickle.loads(pickle.dumps(trace)).transactions.id
    assert not isinstance(ids, list)
    assert (list(ids), ids[np.int64(1)], ids[-1], ids[1:9], ids[::-2], ids[2:1]) == (
        names,
        "é",
        "zz",
        names[1:],
        ["zz", "x"],
        [],
    )
