"""The bound, blame, why and advice for bytes in flight, issue time, controllers, priority and spills."""

import pytest
from building import dma, traced
from pytest import approx
from small_chips import blamed_ns

from aisim_gui import Study
from aisim_gui.analysis.explanations.bound import BoundKind, bound_of
from aisim_gui.analysis.explanations.verdict import verdict_of
from aisim_gui.analysis.explanations.waterfall import Stage, steps_of
from aisim_gui.analysis.explanations.why import plain, why_transaction
from aisim_gui.analysis.result import Result
from aisim_gui.spec.files.documents import dump_yaml

SHARED = {"controllers": {"bank": {"among": "port*"}}}


def chip(pe=None, **sections):
    """Two DMA engines and two memories of 10 GB/s on a router. A head takes 20 ns."""
    nodes = {name: {"kind": "pe_dma", **(pe or {})} for name in ("pe0", "pe1")} | {"noc": {"kind": "router"}}
    nodes |= {name: {"kind": "hbm", "bw_gbs": 10} for name in ("port0", "port1")}
    links = [{"src": "noc", "dst": ["pe*", "port*"], "bw_gbs": 100, "latency_ns": 10}]
    return {"nodes": nodes, "links": links, **sections}


def result_of(chip, work):
    return Result(*traced(chip, work))


NARROW = chip({"outstanding_bytes": 80}), [dma("a", "pe0", "port0", 4000)]
SLOW_TO_ISSUE = chip({"issue_ns": 50}), [dma(f"t{number}", "pe0", "port0", 10) for number in range(40)]
ONE_BANK = chip(**SHARED), [dma("a", "pe0", "port0", 10_000), dma("b", "pe1", "port1", 10_000)]


def test_a_drain_is_located_at_the_window_that_sets_its_rate():
    result = result_of(*NARROW)
    pe, steps, spots = result.fabric.place_of_node["pe0"], steps_of(result, 0), result.hot_spots
    assert (steps[len(steps) - 1].stage, steps.place[-1]) == (Stage.DRAIN, pe)
    assert (spots.place.tolist(), spots.drain_ns) == ([pe], approx([2000]))
    assert str(bound_of(result)) == "Bound by bytes in flight: pe0 at 99%, 1.98 GB/s"
    assert plain(why_transaction(result, 0)).endswith("80 B in flight over a round trip of 40 ns is 2 GB/s.")


def test_a_window_is_blamed_on_the_transfers_that_share_it():
    work = [dma("a", "pe0", "port0", 400), dma("b", "pe0", "port1", 400), dma("c", "pe1", "port1", 400)]
    assert blamed_ns(result_of(chip({"outstanding_bytes": 80}), work), 0) == approx([0, 200, 0])


def test_an_issuer_bounds_a_run_only_if_commands_wait_for_it():
    result = result_of(*SLOW_TO_ISSUE)
    assert (bound_of(result).kind, bound_of(result).short) == (BoundKind.ISSUE, "issuing commands (pe0)")
    assert blamed_ns(result, 2)[:4] == approx([50, 50, 0, 0])
    assert bound_of(result_of(SLOW_TO_ISSUE[0], SLOW_TO_ISSUE[1][:1])).kind == BoundKind.LATENCY


def test_a_controller_is_blamed_on_the_traffic_of_its_other_ports():
    result = result_of(*ONE_BANK)
    assert str(bound_of(result)) == "Bound by a controller: bank at 99%, 9.9 GB/s"
    assert blamed_ns(result, 0) == approx([0, 1000])
    assert "sharing the controller of port0 with b" in plain(why_transaction(result, 0))
    assert bound_of(result_of(ONE_BANK[0], ONE_BANK[1][:1])).kind == BoundKind.MEMORY


def test_a_lower_priority_is_not_blamed_for_what_a_higher_one_took():
    work = [dma(name, "pe0", "port0", 1000, priority=rank) for name, rank in (("low", -1), ("mid", 0), ("high", 1))]
    result = result_of(chip(), work)
    assert blamed_ns(result, 1) == approx([0, 0, 100])
    assert "Higher priorities went first, which cost it 100 ns" in plain(why_transaction(result, 1))


def test_small_transfers_beside_bulk_point_to_packets():
    bulk, small = dma("bulk", "pe0", "port0", 100_000), dma("small", "pe1", "port0", 1, at_ns=500)
    assert verdict_of(result_of(chip(), [bulk, small])).packet_hint.startswith("1 small transfer may queue behind")
    assert not verdict_of(result_of(chip(), [bulk, small | {"dst": "port1"}])).packet_hint


def test_the_verdict_tells_of_a_spill():
    cached = chip()
    cached["nodes"]["noc"] = {"kind": "sram", "transit": True, "capacity_bytes": "1 KiB"}
    assert verdict_of(result_of(cached, [dma("a", "pe0", "noc", 3072)])).spills.startswith("In a, 2 KiB spills through")


@pytest.mark.parametrize(
    ("case", "title"),
    [
        (NARROW, "Double the bytes in flight of pe0"),
        (SLOW_TO_ISSUE, "Halve the issue time of pe0"),
        (ONE_BANK, "Double the bandwidth of the two like port0"),
    ],
)
def test_advice_relieves_each_limit(case, title, tmp_path):
    (tmp_path / "chip.yaml").write_text(dump_yaml(case[0]))
    (tmp_path / "work.yaml").write_text(dump_yaml({"transactions": case[1]}))
    gains = {each.title: each.gain for each in Study(tmp_path / "chip.yaml", tmp_path / "work.yaml").advise()}
    assert gains[title] == approx(0.5, abs=0.01)
