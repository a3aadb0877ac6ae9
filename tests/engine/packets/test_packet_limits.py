"""Priority, bytes in flight and controllers on the packet engine. The engine contract has their steady rates."""

from dataclasses import replace

import pytest
from building import dma, run, traced
from networks import FLIT, grid
from pytest import approx

from aisim_gui.engine.planning import transfers
from aisim_gui.engine.trace import Cause

ALLOCATORS = [{}, {"vc_allocator": "islip", "switch_allocator": "islip"}]


def waiting_ns(result):
    return result["total_ns"] - result["formula_ns"]


def test_a_source_sends_a_higher_priority_after_only_the_packet_that_it_has_begun():
    bulk = [dma(f"bulk{number}", "t0.n", "t1.n", 40 * FLIT) for number in range(5)]
    fair, urgent = (
        waiting_ns(run(grid(), [*bulk, dma("x", "t0.n", "t1.n", FLIT, at_ns=10, priority=priority)])["x"])
        for priority in (0, 1)
    )
    assert fair >= 4 * 4 and urgent < 4  # a packet of each other transfer, or part of one packet


@pytest.mark.parametrize("keys", ALLOCATORS)
def test_the_higher_priority_keeps_a_link_that_two_routes_share(keys):
    work = [dma("low", "t0.n", "t1.n", 400 * FLIT, priority=-1), dma("high", "t2.n", "t1.n", 400 * FLIT)]
    results = run(grid(**keys), work)
    assert waiting_ns(results["high"]) < 0.03 * 400 and waiting_ns(results["low"]) == approx(400, abs=12)


def test_a_small_transfer_queues_behind_bulk_and_priority_shortens_the_queue():
    chip = grid() | {"changes": ["t3.n:bw_gbs=4"]}
    bulk = [dma(f"bulk{tile}", f"t{tile}.n", "t3.n", 400 * FLIT) for tile in (1, 2, 7)]
    fair, urgent = (
        waiting_ns(run(chip, [*bulk, dma("x", "t0.n", "t3.n", FLIT, at_ns=500, priority=priority)])["x"])
        for priority in (0, 1)
    )
    assert fair > 32 * FLIT / 4 and urgent < 0.6 * fair  # the last link alone buffers 4 × 8 flits


def test_sharing_the_bytes_in_flight_is_charged_to_the_starter():
    chip = grid() | {"changes": ["t0.n:outstanding_bytes=32"]}
    fabric, trace = traced(chip, [dma(name, "t0.n", "t1.n", 200 * FLIT) for name in "ab"])
    held = trace.delays.cause == Cause.OUTSTANDING
    assert {fabric.names[place] for place in trace.delays.place[held]} == {"t0.n"}
    # Each gets half the rate, so it loses as much time as its drain takes alone.
    assert trace.delays.wait_ns[held] == approx(trace.legs.work_ns, rel=0.03)


def test_a_paced_transfer_leaves_the_rest_of_its_link_to_others(monkeypatch):
    def paced(fabric, send, packet_bytes):
        return replace(send, pace=(0, 800)) if send.nbytes == 200 * FLIT else send

    monkeypatch.setattr(transfers, "with_limits", paced)
    sizes = {"paced": 200 * FLIT, "other": 300 * FLIT}
    results = run(grid(), [dma(name, "t0.n", "t1.n", size, packet_bytes=64) for name, size in sizes.items()])
    # The paced one takes a quarter of the link, which leaves the other 400 cycles for its 300 flits.
    assert [waiting_ns(results[name]) for name in sizes] == approx([800 - 200, 400 - 300], abs=8)


@pytest.mark.parametrize("end", [0, -1])
def test_a_payload_that_is_free_at_an_end_skips_that_nodes_bandwidth(monkeypatch, end):
    def free(fabric, send, packet_bytes):
        route = replace(send.route, narrowest_gbs=FLIT)
        return replace(send, route=route, surcharges=((route.places[end], -1.0),))

    monkeypatch.setattr(transfers, "with_limits", free)
    chip = grid() | {"changes": [f"{('t0.n', 't1.n')[end]}:bw_gbs=1"]}
    assert waiting_ns(run(chip, [dma("x", "t0.n", "t1.n", 100 * FLIT, packet_bytes=64)])["x"]) == 0
