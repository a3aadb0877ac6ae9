"""The Python API. On five_node, n bytes from a DMA engine to the HBM take 7 + 23 + n / 100 ns alone."""

import math
import runpy

import numpy as np
import pytest
from building import run, topology
from pytest import approx
from random_cases import contended_case

from aisim_gui import Completion, Component, ComputeUnit, GraphEngine, InputError, PhysicalAddress, load_topology
from aisim_gui.spec.files.bundled import DATA_ROOT

WRITE = {"type": "dma", "src": "dma0", "dst": "hbm", "nbytes": 10_000}


def five_node(**overrides):
    return GraphEngine(load_topology("five_node"), component_overrides=overrides)


def stalling(stall_ns):
    return type("Stalling", (Component,), {"stall_ns": lambda self, now_ns, nbytes: stall_ns})


def trace_of(engine, request):
    return engine.get_completion(engine.submit(request))[1]


def test_a_completion_and_its_trace():
    engine = five_node()
    handle = engine.submit(WRITE | {"id": "w", "at_ns": 5})
    assert engine.now_ns == 0
    engine.wait(handle)
    trace = {"total_ns": 130, "formula_ns": 130, "nbytes": 10_000, "path": ["dma0", "noc", "hbm"], "waits": []}
    trace["energy_pj"] = 80_000 * 6
    assert (engine.now_ns, engine.get_completion(handle)) == (135, (Completion("w", 5, 135), trace))


def test_a_request_submitted_between_waits_meets_those_still_running():
    engine = five_node()
    long = engine.submit(WRITE | {"nbytes": 100_000})
    engine.wait(engine.submit({"src": "dma1", "dst": "sram", "nbytes": 18_400}))  # 3 + 5 + 92
    completion, trace = engine.get_completion(engine.submit(WRITE | {"src": "dma1"}))
    # It starts at 100, and from 130 drains at half rate. The long one loses the same 100 ns.
    assert (completion.start_ns, completion.end_ns) == approx((100, 330))
    assert trace["waits"] == [{"at": "noc->hbm", "ns": approx(100)}]
    assert engine.get_completion(long)[1]["total_ns"] == approx(1030 + 100)


def test_after_names_running_or_finished_requests_and_time_never_goes_back():
    engine = five_node()
    first = engine.submit(WRITE)
    second = engine.submit(WRITE | {"src": "dma1", "after": [first.id]})
    assert engine.get_completion(second)[0].start_ns == 130
    engine.wait(first)
    assert engine.get_completion(engine.submit(WRITE | {"after": first.id, "at_ns": 1}))[0].start_ns == 260


def test_waiting_in_any_order_gives_the_results_of_one_run():
    chip, transactions = contended_case(11)
    transactions = [row | {"after": []} for row in transactions]
    engine, expected = GraphEngine(topology(chip)), run(chip, transactions)
    for handle in reversed([engine.submit(row) for row in transactions]):
        assert engine.get_completion(handle)[1]["total_ns"] == expected[handle.id]["total_ns"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type": "teleport"}, "unsupported transaction type 'teleport'"),
        ({"dst": "hmb"}, "did you mean 'hbm'"),
        ({"nbytes": -1}, "must not be negative"),
        ({"nbytes": True}, "expected a number"),
        ({"after": ["nobody"]}, "no request has the id"),
        ({"id": "first"}, "already used"),
    ],
)
def test_a_refused_request_leaves_the_engine_as_it_was(change, message):
    engine = five_node()
    engine.submit(WRITE | {"id": "first"})
    with pytest.raises(InputError, match=message):
        engine.submit(WRITE | change)
    assert trace_of(engine, WRITE)["total_ns"] == 260


def test_things_of_the_wrong_type_are_refused():
    with pytest.raises(TypeError, match="unsupported request"):
        five_node().submit(object())
    with pytest.raises(TypeError, match="load_topology"):
        GraphEngine("five_node")
    with pytest.raises(ValueError, match="not a handle"):
        five_node().wait(five_node().submit(WRITE))


def test_numpy_values_and_addresses_are_accepted():
    engine = five_node()
    engine.submit(WRITE | {"id": np.int64(7), "nbytes": np.int32(10_000), "at_ns": np.float32(0.5)})
    request = {"src": np.str_("dma1"), "dst_pa": PhysicalAddress(0, 0, 0), "nbytes": np.float64(1e4)}
    completion, _ = engine.get_completion(engine.submit(request | {"after": np.array([7])}))
    assert completion.end_ns == 260.5
    assert trace_of(engine, {"type": "kernel_launch", "args": [np.float32(2), np.bool_(True)]})["pe_exec_ns"] == 0


def test_a_stall_is_a_wait_that_keeps_the_slot():
    engine = five_node(hbm=stalling(50))
    first, second = (engine.submit(WRITE | {"src": src, "nbytes": 0}) for src in ("dma0", "dma1"))
    assert engine.get_completion(first)[1]["formula_ns"] == 30
    # The first holds the slot for 50 + 20, and then the second stalls for its own 50.
    assert engine.get_completion(second)[1]["waits"] == [{"at": "hbm", "ns": 120}]


def test_an_override_by_id_wins_over_one_by_kind():
    engine = five_node(dma1=stalling(7), pe_dma=stalling(1))
    assert [trace_of(engine, WRITE | {"src": src})["total_ns"] for src in ("dma0", "dma1")] == [131, 137]


def test_a_compute_unit_can_be_replaced():
    class Slow(ComputeUnit):
        def compute_ns(self, compute_type, flops):
            return 2 * super().compute_ns(compute_type, flops)

    chip = topology("""
        nodes: {pe.dma: {kind: pe_dma}, pe.alu: {kind: pe_compute, bfloat16_tc_flops: 1e12}, hbm: {kind: hbm}}
        links: [{src: pe.dma, dst: hbm}]
    """)
    launch = {"type": "kernel_launch", "operator": {"flops": 5000}, "args": [{"shards": [{"pe": "pe", "nbytes": 1}]}]}
    trace = trace_of(GraphEngine(chip, {"pe_compute": Slow}), launch)
    assert (trace["pe_exec_ns"], trace["formula_ns"]) == approx((10, 10))


def test_bad_overrides_are_refused():
    with pytest.raises(ValueError, match="did you mean 'hbm'"):
        five_node(hmb=Component)
    with pytest.raises(TypeError, match="subclass of ComputeUnit"):
        five_node(pe_compute=Component)


@pytest.mark.parametrize("stall_ns", [-1, math.nan, math.inf])
def test_an_impossible_stall_stops_the_request(stall_ns):
    engine = five_node(hbm=stalling(stall_ns))
    handle = engine.submit(WRITE)
    with pytest.raises(ValueError, match=r"Stalling\.stall_ns gave"):
        engine.wait(handle)
    with pytest.raises(RuntimeError, match="earlier error"):
        engine.wait(handle)


def test_the_refresh_example(capsys):
    runpy.run_path(str(DATA_ROOT / "resources" / "examples" / "hbm_refresh.py"), run_name="__main__")
    rows = [[int(cell) for cell in line.split()] for line in capsys.readouterr().out.splitlines()[1:]]
    # A head reaches the HBM 10 ns after its start, and refreshes end at 260 and 4160.
    assert rows == [[0, 130, 130 + 250], [1000, 130, 130], [4000, 130, 130 + 150]]
