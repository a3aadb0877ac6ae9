"""The bytes and the utilisation of each link, against values worked out by hand."""

import csv
import io
import json

import numpy as np
import pytest
from building import dma, traced
from pytest import approx

from aisim_gui import Study
from aisim_gui.analysis.metrics.link_traffic import link_traffic, payload_bytes
from aisim_gui.analysis.result import Result
from aisim_gui.cli import main

# Nothing has a head time, so each makespan is a drain time.
TREE = """
nodes: {a: {kind: pe_dma}, r: {kind: router}, s: {kind: router}, x: {kind: sram}, y: {kind: sram}, z: {kind: sram}}
links:
  - {src: a, dst: r, bw_gbs: 10}
  - {src: r, dst: x, bw_gbs: 20}
  - {src: r, dst: s}
  - {src: s, dst: y, bw_gbs: 40}
  - {src: s, dst: z}
"""
PARALLEL = """
system: {routing: sprayed}
nodes: {a: {kind: pe_dma}, m: {kind: hbm}}
links: [{src: a, dst: m, id: p, bw_gbs: 10}, {src: a, dst: m, id: q, bw_gbs: 10}]
"""
PACKETS = """
system: {packet_bytes: 100}
nodes: {a: {kind: pe_dma}, r: {kind: router}, m: {kind: sram}, n: {kind: sram}}
links:
  - {src: a, dst: r, bw_gbs: 100}
  - {src: r, dst: m, bw_gbs: 10, packet_overhead_bytes: 20}
  - {src: r, dst: n, bw_gbs: 100, packet_overhead_bytes: 5}
"""
STAR = {
    "nodes": {"sw": {"kind": "switch"}} | {f"g{rank}": {"kind": "gpu"} for rank in range(4)},
    "links": [{"src": f"g{rank}", "dst": "sw", "bw_gbs": 10} for rank in range(4)],
}
SPOKES = [name for rank in range(4) for name in (f"g{rank}->sw", f"sw->g{rank}")]
# The way from the host to the memory, by way of both CPUs, crosses r->s twice.
DETOUR = """
nodes:
  ep: {kind: pcie_ep}
  r: {kind: router}
  s: {kind: router}
  io: {kind: io_cpu}
  mc: {kind: m_cpu}
  m: {kind: hbm}
links: [{src: ep, dst: r}, {src: r, dst: s, bw_gbs: 10}, {src: s, dst: io}, {src: r, dst: mc}, {src: s, dst: m}]
"""


def multicast(targets, nbytes):
    return {"id": "cast", "type": "multicast", "src": "a", "dst": targets, "nbytes": nbytes}


# chip, workload, and for each link: (nbytes, utilisation)
CASES = {
    "writes add up, and the way back is idle": (
        TREE,
        [dma("one", "a", "x", 300), dma("two", "a", "y", 700)],
        {"a->r": (1000, 1), "r->x": (300, 0.15), "r->s": (700, 0), "s->y": (700, 0.175)},
    ),
    "a read's request is empty": (
        TREE,
        [{"id": "read", "type": "dma_read", "dst": "a", "src": "x", "nbytes": 500}],
        {"r->a": (500, 1), "x->r": (500, 0.5)},
    ),
    "the makespan counts from time 0": (
        TREE,
        [dma("late", "a", "x", 100, at_ns=30)],
        {"a->r": (100, 0.25), "r->x": (100, 0.125)},
    ),
    "a multicast passes each link of its tree once": (
        TREE,
        [multicast(["x", "y", "z"], 400)],
        {"a->r": (400, 1), "r->x": (400, 0.5), "r->s": (400, 0), "s->y": (400, 0.25), "s->z": (400, 0)},
    ),
    "parallel links share the bytes": (
        PARALLEL,
        [dma("odd", "a", "m", 201)],
        {"a->m#p": (101, 1), "a->m#q": (100, 100 / 101)},
    ),
    # Four packets: 301 + 4 × 20 bytes at 10 GB/s take 38.1 ns.
    "packet overhead uses bandwidth": (
        PACKETS,
        [dma("w", "a", "m", 301)],
        {"a->r": (301, 301 / 3810), "r->m": (301, 1)},
    ),
    "each branch has its own overhead": (
        PACKETS,
        [multicast(["m", "n"], 200)],
        {"a->r": (200, 200 / 2400), "r->m": (200, 1), "r->n": (200, 210 / 2400)},
    ),
    # Each rank sends 2 × (4 − 1) quarters.
    "a ring all-reduce": (
        STAR,
        [{"id": "sum", "type": "all_reduce", "nbytes": 4000, "algorithm": "ring"}],
        dict.fromkeys(SPOKES, (6000, 1)),
    ),
    "an all-to-all": (STAR, [{"id": "mix", "type": "alltoall", "nbytes": 4000}], dict.fromkeys(SPOKES, (3000, 1))),
    "a link that is passed twice is used once": (
        DETOUR,
        [{"id": "load", "type": "memory_write", "dst": "m", "nbytes": 100}],
        dict.fromkeys(["ep->r", "s->io", "io->s", "r->mc", "mc->r", "s->m"], (100, 0))
        | {"r->s": (100, 1), "s->r": (100, 1)},
    ),
    "no time passes": (TREE, [dma("free", "s", "z", 64)], {"s->z": (64, 0)}),
    "every byte of a huge transfer counts": (
        TREE,
        [dma("a", "s", "z", 2**52), dma("b", "s", "z", 2**52), dma("c", "s", "z", 1)],
        {"s->z": (2**53 + 1, 0)},
    ),
    "nothing is sent": (TREE, [dma("empty", "a", "x", 0)], {}),
}


@pytest.mark.parametrize(("chip", "work", "expected"), CASES.values(), ids=CASES)
def test_traffic_by_hand(chip, work, expected):
    links = link_traffic(*traced(chip, work))
    assert {link["name"]: link["nbytes"] for link in links} == {name: each[0] for name, each in expected.items()}
    assert {link["name"]: link["utilisation"] for link in links} == approx(
        {name: each[1] for name, each in expected.items()}
    )


def test_overhead_is_listed_apart_and_nodes_are_counted_too():
    fabric, trace = traced(PACKETS, [dma("w", "a", "m", 301)])
    assert [(link["bw_gbs"], link["overhead_bytes"]) for link in link_traffic(fabric, trace)] == [
        (100, 0),
        (10, approx(80)),
    ]
    assert payload_bytes(fabric, trace)[:4].tolist() == [301, 301, 301, 0]


@pytest.mark.parametrize("chip", ["chiplet", "wormhole", "h100_sxm"])
def test_the_count_agrees_with_the_engine_s_rates_over_time(chip):
    result: Result = Study(chip)._result
    counted = np.zeros(len(result.fabric.names))
    for link in link_traffic(result.fabric, result.trace):
        counted[result.fabric.place_of[link["name"]]] = link["utilisation"]
    first = result.fabric.hops.first
    assert counted.any()
    assert counted[first:] == approx(result.utilisation()[first:], abs=1e-6)


def test_the_commands_and_python_give_the_same_links(files, tmp_path, capsys):
    # Two senders of 10 kB each share 100 GB/s, and end at 210 ns.
    paths = list(map(str, files()))
    expected = [["s0->r", 10_000, 10_000 / 84_000], ["s1->r", 10_000, 10_000 / 84_000], ["r->m", 20_000, 200 / 210]]
    assert main(["run", *paths, "--json"]) == 0
    links = json.loads(capsys.readouterr().out)["links"]
    assert [[link["name"], link["nbytes"], approx(link["utilisation"])] for link in links] == expected
    assert Study(*paths).links() == links

    assert main(["run", *paths, "--links", "--csv"]) == 0
    printed = capsys.readouterr().out
    assert list(csv.DictReader(io.StringIO(printed))) == [{key: str(link[key]) for key in link} for link in links]
    assert main(["export", *paths, "--links", "-o", str(tmp_path / "links.csv")]) == 0
    assert (tmp_path / "links.csv").read_text() == printed

    assert main(["run", *paths, "--links"]) == 0
    assert next(line for line in capsys.readouterr().out.splitlines() if "->" in line).split()[::5] == ["r->m", "95.2%"]
    assert main(["export", *paths, "--links", "-o", str(tmp_path / "links.html")]) == 2
    assert "must end in .csv or .parquet" in capsys.readouterr().err


def test_a_table_keeps_names_as_text_and_leaves_a_missing_limit_empty(paths, tmp_path):
    import pyarrow.parquet as pq

    chip = 'nodes: {"=a": {kind: pe_dma}, m: {kind: hbm}}\nlinks: [{src: "=a", dst: m}]'
    study = Study(*paths(chip, dma("w", "=a", "m", 8)))
    for name in ("links.csv", "links.parquet"):
        study.export(tmp_path / name, links=True)
    assert (tmp_path / "links.csv").read_text().splitlines()[1] == "'=a->m,8,0.0,,0.0"
    assert pq.read_table(tmp_path / "links.parquet").to_pylist() == study.links()
