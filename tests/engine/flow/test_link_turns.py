"""Head-of-line blocking and queued reads, against times worked out by hand."""

import itertools
import random

import pytest
from building import dma, run, traced
from pytest import approx
from small_chips import blamed_ns

from aisim_gui import Study
from aisim_gui.analysis.explanations.bound import BoundKind, bound_of
from aisim_gui.analysis.result import Result
from aisim_gui.spec.files.documents import dump_yaml


def line(system=None, **link):
    """Four cores on a line of routers, with no latency. Every link carries 10 GB/s."""
    nodes = {f"c{n}": {"kind": "pe_dma"} for n in range(4)} | {f"r{n}": {"kind": "router"} for n in range(4)}
    pairs = [(f"c{n}", f"r{n}") for n in range(4)] + [(f"r{n}", f"r{n + 1}") for n in range(3)]
    links = [{"src": src, "dst": dst, "bw_gbs": 10, **link} for src, dst in pairs]
    return {"nodes": nodes, "links": links, "system": system or {}}


def read(name, src, dst, nbytes, **more):
    return dma(name, src, dst, nbytes, type="dma_read", **more)


def ends_ns(results):
    return [row["start_ns"] + row["total_ns"] for row in results.values()]


def test_a_blocked_write_keeps_the_links_behind_it():
    work = [dma("a", "c2", "c3", 1000), dma("b", "c0", "c3", 100), dma("c", "c1", "c2", 100)]
    results = run(line(live_writes=1), work)
    assert ends_ns(results) == approx([100, 110, 120])  # c shares no link with a
    assert results["c"]["waits"] == approx({"r1->r2": 110})
    assert ends_ns(run(line(live_reads=1), work)) == approx([110, 20, 20])


def test_a_long_write_lets_others_in_after_each_packet():
    work = [dma("long", "c0", "c3", 1000), dma("short", "c1", "c2", 100, at_ns=5)]
    assert ends_ns(run(line({"packet_bytes": 200}, live_writes=1), work)) == approx([110, 30])


def test_routers_serve_queued_reads_from_each_input_in_turn():
    work = [read(f"{core}.{n}", "c0", core, 100) for core in ("c3", "c2", "c1") for n in range(12)]
    ends = {name: row["total_ns"] for name, row in run(line(queued_reads=1), work).items()}
    assert sorted(ends.values()) == approx(range(10, 370, 10))
    # Once the buffers' first contents have gone, the nearest reader gets a half, and the others a quarter each.
    served = [name[:2] for name in sorted(ends, key=ends.get)][8:24]
    assert [served.count(core) for core in ("c1", "c2", "c3")] == [8, 4, 4]


@pytest.mark.parametrize("more", [{}, {"packet_bytes": 10**6}])
def test_read_efficiency_slows_only_reads(more):
    work = [read("a", "c0", "c1", 100, **more), dma("b", "c2", "c3", 100, **more)]
    assert [row["formula_ns"] for row in run(line(read_efficiency=0.5), work).values()] == approx([20, 10])


@pytest.mark.parametrize("seed", range(8))
def test_no_traffic_deadlocks_on_any_graph(seed):
    chance, names = random.Random(seed), [f"n{n}" for n in range(9)]
    order = chance.sample(names, len(names))
    pairs = {*zip(order, order[1:] + order[:1], strict=True), *chance.sample(list(itertools.permutations(names, 2)), 3)}
    limits = {"directed": True, "bw_gbs": 10, "live_writes": 1, "live_reads": 1, "queued_reads": 1}
    links = [{"src": src, "dst": dst, "dimension": chance.randrange(2), **limits} for src, dst in sorted(pairs)]
    work = [
        chance.choice((dma, read))(f"t{n}", *chance.sample(names, 2), 100, priority=chance.randrange(2))
        for n in range(300)
    ]
    results = run({"nodes": {name: {"kind": "router"} for name in names}, "links": links}, work)
    assert all(row["total_ns"] >= 10 - 1e-9 for row in results.values())  # one that never ended has NaN


def test_blame_names_the_writes_that_held_the_link():
    work = [dma("a", "c0", "c3", 1000), dma("b", "c1", "c2", 100), dma("elsewhere", "c3", "c0", 1000)]
    assert blamed_ns(Result(*traced(line(live_writes=1), work)), 1) == approx([100, 0, 0])


def test_waits_for_a_link_with_bandwidth_to_spare_are_congestion(tmp_path):
    chip = line(live_writes=1)
    chip["nodes"]["c3"]["bw_gbs"] = chip["nodes"]["c2"]["bw_gbs"] = 1
    work = [dma("a", "c0", "c3", 1200), dma("b", "c1", "c2", 1000)]
    assert bound_of(Result(*traced(chip, work))).kind == BoundKind.CONGESTION
    (tmp_path / "chip.yaml").write_text(dump_yaml(chip))
    (tmp_path / "work.yaml").write_text(dump_yaml({"transactions": work}))
    gains = {each.title: each.gain for each in Study(tmp_path / "chip.yaml", tmp_path / "work.yaml").advise()}
    assert max(gain for title, gain in gains.items() if title.startswith("Double the turns")) == approx(1000 / 2200)
