"""Packet overhead, live transfers and head rules. Every expected value is derived by hand."""

import numpy as np
import pytest
from building import assert_problems, dma, problems, run, topology, traced

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.result import Result

PACKETS = """
system: {packet_bytes: 100}
nodes: {a: {kind: pe_dma}, b: {kind: sram}}
links: [{src: a, dst: b, bw_gbs: 12, packet_overhead_bytes: 20}]
"""


@pytest.mark.parametrize(
    ("nbytes", "more", "wire_bytes"), [(300, {}, 360), (301, {}, 381), (40, {}, 60), (300, {"packet_bytes": 20}, 600)]
)
def test_each_packet_pays_its_overhead(nbytes, more, wire_bytes):
    result = run(topology(PACKETS).flat_form(), [dma("x", "a", "b", nbytes, **more)])["x"]
    assert (result["total_ns"], result["formula_ns"]) == pytest.approx((wire_bytes / 12, wire_bytes / 12))


def test_payload_rates_are_shared_equally_whatever_their_overhead():
    # They take 1.2 and 2 bytes of link for each of payload, so each gets 12 / 3.2 = 3.75 GB/s for 80 ns.
    # The large one then sends its other 300 bytes alone, at 10 GB/s.
    results = run(PACKETS, [dma("large", "a", "b", 600), dma("small", "a", "b", 300, packet_bytes=20)])
    assert [results[name]["total_ns"] for name in ("small", "large")] == pytest.approx([80, 110])
    assert results["large"]["waits"] == pytest.approx({"a->b": 110 - 60})


TILE = """
head_latency:
  - {type: dma, dst: "south.*", base_ns: 40, per_hop_ns: 10}
  - {type: dma_read, src: "south.*", base_ns: 70, per_hop_ns: 9}
nodes:
  home.core: {kind: pe_dma, live_transfers: 1}
  home.r: {kind: router}
  east.r: {kind: router}
  east.mem: {kind: sram}
  south.r: {kind: router}
  south.mem: {kind: sram}
links:
  - {src: home.core, dst: home.r, latency_ns: 5}
  - {src: home.r, dst: [east.r, south.r], bw_gbs: 10}
  - {src: east.r, dst: east.mem}
  - {src: south.r, dst: south.mem}
"""


def test_live_transfers_are_counted_for_each_way_out():
    transactions = [
        dma("first", "home", "east", 1000),
        dma("second", "home", "east", 1000),
        dma("aside", "home", "south", 1000),
    ]
    results = run(TILE, transactions)
    assert [results[name]["total_ns"] for name in results] == [5 + 100, 5 + 200, 50 + 100]
    assert results["second"]["waits"] == {"home.core": 100}
    result = Result(*traced(TILE, transactions))
    segments = result.timing.in_order(np.arange(len(result.trace.legs.route)))
    second = segments.leg == segments.leg[segments.phase == Phase.WAITING][0]
    assert segments.phase[second].tolist() == [Phase.WIRE, Phase.WAITING, Phase.DRAIN]


def test_a_rule_for_reads_counts_the_hops_both_ways():
    read = {"id": "x", "type": "dma_read", "src": "south", "dst": "home", "nbytes": 100}
    result = run(topology(TILE).flat_form(), [read])["x"]
    assert (result["total_ns"], result["formula_ns"]) == (70 + 2 * 9 + 10, 70 + 2 * 9 + 10)


def test_a_rule_that_fits_no_node_is_refused():
    assert_problems(
        problems(topology, TILE.replace('dst: "south.*"', "dst: south.men")), "chip.yaml:2: dst … 'south.mem'"
    )


def test_a_barrier_records_what_it_waited_for():
    writes = [dma(name, "home", "east", 1000, at_ns=at_ns) for name, at_ns in (("a", 10), ("b", 20))]
    fabric, trace = traced(TILE, [*writes, {"type": "barrier", "after": ["a", "b"], "node": "home"}])
    barriers = trace.barriers
    assert (barriers.transaction[0], fabric.names[barriers.node[0]]) == (2, "home.core")
    assert (barriers.began_ns[0], barriers.formula_end_ns[0], trace.transactions.end_ns[2]) == (10, 20 + 105, 10 + 205)
