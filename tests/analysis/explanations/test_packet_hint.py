"""When a flow run is worth checking with packets. Payloads share one link of 16 GB/s between two routers."""

import pytest
from building import dma, traced

from aisim_gui.analysis.explanations.verdict import verdict_of
from aisim_gui.analysis.result import Result
from aisim_gui.cli.verdict_output import verdict_text


def verdict_on(transactions, kind="router", engine="flows"):
    nodes = {"s": {"kind": "pe_dma"}, "a": {"kind": kind}, "b": {"kind": kind}, "m": {"kind": "sram"}}
    links = [{"src": "s", "dst": "a"}, {"src": "a", "dst": "b", "bw_gbs": 16}, {"src": "b", "dst": "m"}]
    fabric, trace = traced({"system": {"engine": engine}, "nodes": nodes, "links": links}, transactions)
    return verdict_of(Result(fabric, trace, (len(transactions) - 1,)))


def pair(nbytes=1600, at_ns=0):
    return [dma(name, "s", "m", nbytes, at_ns=at_ns) for name in "xy"]


def test_a_full_and_shared_link_between_routers_gets_a_line_in_the_verdict():
    line = (
        "Links between routers are up to 100% busy, so buffers and VCs may decide the time; check with --engine packets"
    )
    assert line in verdict_text(verdict_on(pair()), None).splitlines()


@pytest.mark.parametrize(
    ("transactions", "keys"),
    [
        pytest.param(pair()[:1], {}, id="full but not shared"),
        pytest.param(pair(at_ns=300), {}, id="busy for only 200 of 500 ns"),
        pytest.param(pair(nbytes=64_000_000), {}, id="8 million flits on each of 3 links"),
        pytest.param(pair(), {"kind": "switch"}, id="no routers"),
        pytest.param(pair(), {"engine": "packets"}, id="on packets already"),
    ],
)
def test_other_runs_get_no_hint(transactions, keys):
    assert verdict_on(transactions, **keys).packet_hint == ""


@pytest.mark.parametrize(("at_ns", "hint"), [(0, ""), (5000, "1 small transfer may queue")])
def test_a_small_transfer_queues_behind_bulk_only_while_the_bulk_moves(at_ns, hint):
    chip = {
        "nodes": {"s": {"kind": "pe_dma"}, "a": {"kind": "router", "overhead_ns": 100}, "m": {"kind": "sram"}},
        "links": [{"src": "s", "dst": "a"}, {"src": "a", "dst": "m", "bw_gbs": 16}],
    }
    both = [dma("small", "s", "m", 8, at_ns=at_ns), dma("bulk", "s", "m", 160_000, at_ns=200)]
    assert verdict_of(Result(*traced(chip, both))).packet_hint.partition(" behind")[0] == hint
