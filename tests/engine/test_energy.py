"""Energy, by hand. The places cost different powers of two, so a sum shows which were passed, and how often."""

import csv
import json

import pyarrow.parquet as pq
import pytest
from pytest import approx

from aisim_gui import GraphEngine, InputError, Study, load_topology, new_chip
from aisim_gui.cli.entry import main

CHIP = """
nodes:
  pe.dma: {kind: pe_dma, pj_per_bit: 1}
  pe.alu: {kind: pe_compute, bfloat16_tc_flops: 1e12, pj_per_flop: 500 fJ/FLOP}
  r: {kind: router, overhead_ns: 1, pj_per_bit: 2}
  m0: {kind: hbm, pj_per_bit: 4}
  m1: {kind: hbm, pj_per_bit: 8}
links:
  - {src: pe.dma, dst: r, bw_gbs: 100, pj_per_bit: 16, packet_overhead_bytes: 10}
  - {src: r, dst: m0, bw_gbs: 100, pj_per_bit: 32}
  - {src: r, dst: m1, bw_gbs: 100, pj_per_bit: 64}
memories:
  both: {among: m?, stripe_bytes: 100}
"""
TO_M0, TO_M1 = 1 + 16 + 2 + 32 + 4, 1 + 16 + 2 + 64 + 8
WRITE = {"id": "w", "type": "dma", "src": "pe.dma", "dst": "m0", "nbytes": 1000}
LAUNCH = {"type": "kernel_launch", "operator": {"flops": 5000}, "args": [{"shards": [{"pe": "pe", "nbytes": 0}]}]}
CASES = {
    "write": (WRITE, 8000 * TO_M0),
    "read": ({"type": "dma_read", "src": "m1", "dst": "pe.dma", "nbytes": 1000}, 8000 * TO_M1),
    "multicast": (WRITE | {"type": "multicast", "dst": ["m0", "m1"]}, 8000 * (TO_M0 + 64 + 8)),
    "striped": (WRITE | {"dst": "both", "nbytes": 300}, 1600 * TO_M0 + 800 * TO_M1),
    "local": (WRITE | {"src": "m0"}, 8000 * 4),
    "flops": (LAUNCH, 2500),
}


@pytest.fixture
def written(tmp_path):
    def write(chip, *transactions):
        (tmp_path / "chip.yaml").write_text(chip)
        (tmp_path / "work.json").write_text(json.dumps({"transactions": transactions}))
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.json")

    return write


@pytest.mark.parametrize("engine", ["flows", "packets"])
def test_each_type_pays_for_its_payload_at_the_places_that_it_passes(written, engine):
    study = Study(*written(CHIP, *(request | {"id": name} for name, (request, _) in CASES.items())))
    study.set_engine(engine)
    assert {row["id"]: row["energy_pj"] for row in study.transactions()} == {k: pj for k, (_, pj) in CASES.items()}
    energy = study.energy()
    assert energy["energy_pj"] == sum(pj for _, pj in CASES.values()) and not energy["energy_is_partial"]
    assert energy["mean_power_w"] == approx(energy["energy_pj"] * 1e-12 / (study.makespan_ns * 1e-9))
    of_links = sum(link["energy_pj"] for link in study.links())
    assert of_links + sum(energy["energy_by_node_pj"].values()) == energy["energy_pj"]
    assert energy["energy_by_kind_pj"]["links"] == of_links and energy["energy_by_kind_pj"]["flops"] == 2500


def test_requests_give_their_energy(written):
    engine = GraphEngine(load_topology(written(CHIP)[0]))
    handles = [engine.submit(request | {"id": name}) for name, (request, _) in CASES.items()]
    assert [engine.get_completion(each)[1]["energy_pj"] for each in handles] == [pj for _, pj in CASES.values()]


def test_a_sprayed_transfer_pays_for_each_part_and_a_collective_for_each_step(written):
    chip = """
system: {routing: sprayed}
nodes: {g0: {kind: gpu}, g1: {kind: gpu}, a: {kind: switch, pj_per_bit: 1}, b: {kind: switch, pj_per_bit: 3}}
links: [{connect: all, src: g?, dst: [a, b], bw_gbs: 10}]
"""
    reduce = {"type": "all_reduce", "algorithm": "ring", "nbytes": 4096}
    copy, ring = Study(*written(chip, WRITE | {"src": "g0", "dst": "g1"}, reduce)).transactions()
    assert copy["energy_pj"] == 4000 * 1 + 4000 * 3
    assert ring["energy_pj"] == 4 * 2048 * 8 * 2  # each rank sends a half twice, at a mean of 2 pJ/bit


def test_no_figures_give_no_energy_and_some_give_a_partial_total(written, capsys):
    bare = "nodes: {pe.dma: {kind: pe_dma}, m0: {kind: hbm}}\nlinks: [{src: pe.dma, dst: m0, bw_gbs: 100}]"
    study = Study(*(files := written(bare, WRITE)))
    assert study.energy() == {"energy_pj": None} and "energy_pj" not in study.transactions()[0] | study.links()[0]
    assert study.table()[0]["overall_energy_pj"] is None
    study.set("m0:pj_per_bit=4")
    assert study.energy()["no_energy_figure"] == ["pe.dma", "pe.dma->m0"] and study.links()[0]["energy_pj"] is None
    assert study.transactions()[0]["energy_is_partial"] and study.table()[0]["runs"][0]["energy_is_partial"]
    assert main(["run", *files, "--set", "m0:pj_per_bit=4"]) == 0
    line = "Energy at least 32 nJ (mean power 3.2 W; hbm 100%; partial: no figure for 1 node and 1 link)"
    assert line in capsys.readouterr().out
    study.set("pe.dma:pj_per_bit=0", "pe.dma->m0:pj_per_bit=0")
    assert not study.energy()["energy_is_partial"]


def test_flops_without_a_figure_make_the_total_partial(written):
    study = Study(*written(CHIP, WRITE, LAUNCH))
    study.set("pe.alu:pj_per_flop=none")
    assert [row.get("energy_is_partial", False) for row in study.transactions()] == [False, True]


def test_wire_pays_by_its_length_unless_the_link_has_its_own_figure(written):
    study = Study(*written(CHIP.replace("pj_per_bit: 32", "distance_mm: 5"), WRITE))
    study.set("system:pj_per_bit_mm=200 fJ/bit/mm", "pe.dma->r:distance_mm=7")
    assert [link["energy_pj"] for link in study.links()] == approx([8000 * 16, 8000 * 1])


@pytest.mark.parametrize("text", ["0.5", "0.5 pJ/bit", "500 fJ/b", "4 pJ/B", "0.004nJ/byte"])
def test_units(written, text):
    assert load_topology(written(CHIP.replace("bit: 4}", f"bit: {text}}}"))[0]).nodes["m0"].spec.pj_per_bit == 0.5


@pytest.mark.parametrize("text", ["4 pJ", "4 pJ/FLOP", "4 W"])
def test_a_wrong_unit_is_refused_with_the_right_ones(written, text):
    with pytest.raises(InputError, match=r"chip\.yaml:6: pj_per_bit: .*pJ/bit or pJ/B"):
        load_topology(written(CHIP.replace("bit: 4}", f"bit: {text}}}"))[0])


def test_sweeps_tables_and_exports_carry_the_energy(written, tmp_path):
    study, whole_pj = Study(*written(CHIP, WRITE)), 8000 * TO_M0
    assert [point["energy_pj"] for point in study.sweep("m0:pj_per_bit=4,5")] == [whole_pj, whole_pj + 8000]
    for name in ("run.csv", "run.html"):
        study.export(tmp_path / name)
    study.export(tmp_path / "links.parquet", links=True)
    assert float(next(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))["energy_pj"]) == whole_pj
    assert pq.read_table(tmp_path / "links.parquet")["energy_pj"].to_pylist() == [8000 * 16, 8000 * 32]
    assert "Energy 440 nJ" in (tmp_path / "run.html").read_text()
    study.add_workload("large", text=json.dumps({"transactions": [WRITE | {"nbytes": 4000}]}))
    study.add_design("frugal")
    study.set("r->m0:pj_per_bit=10", "r->m0:bw_gbs=50")
    study.add_design("worst")
    study.set("r->m0:pj_per_bit=40")
    table = study.table()
    assert [design["overall_energy_pj"] for design in table] == approx([16000 * pj for pj in (55, 33, 63)])
    assert ["energy_pj" in design["pareto"] for design in table] == [True, True, False]


@pytest.mark.parametrize("family", ["mesh", "torus", "ring", "chiplets", "crossbar", "fat_tree", "dragonfly"])
def test_a_new_chip_has_every_figure_and_its_energy_follows_the_pitch(written, family):
    reads = {"generate": "all_to_all", "type": "dma_read", "src": "hbm*", "dst": "tile*.pe_dma", "nbytes": 64}
    study = Study(*written(new_chip(family), reads))
    before = study.energy()
    study.set("params:pitch=6 mm")
    assert not before["energy_is_partial"] and before["energy_by_kind_pj"]["hbm"] == approx(64 * 512 * 3.97)
    assert study.energy()["energy_by_kind_pj"]["links"] > 1.5 * before["energy_by_kind_pj"]["links"]
