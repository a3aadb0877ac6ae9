"""A mesh or torus routes in dimension order unless it is told otherwise. Expected times are derived by hand."""

import json
import random

import pytest
from building import assert_problems, dma, problems, run, topology

from aisim_gui import Study
from aisim_gui.cli import main
from aisim_gui.spec.topology.overrides import with_overrides

NAMES = [f"r{number}" for number in range(16)]


def grid(connect, names=NAMES, **more):
    link = {"connect": connect, "among": names, "shape": [4, 4], "bw_gbs": 10}
    return {"nodes": {name: {"kind": "router"} for name in names}, "links": [link], **more}


def all_to_all_ns(chip, names=NAMES):
    transfers = [dma(f"{a} {b}", a, b, 1000) for a in names for b in names if a != b]
    return max(row["total_ns"] for row in run(chip, transfers).values())


# A mesh's middle link carries 2 sources × 8 targets. On a torus, a link carries 4 targets of its own source, and 4 of
# one source's half-way traffic. Each transfer needs 100 ns of the link.
@pytest.mark.parametrize(("connect", "busiest"), [("mesh", 16), ("torus", 8)])
@pytest.mark.parametrize("seed", range(3))
def test_an_all_to_all_takes_the_same_time_whatever_the_tiles_are_called(connect, busiest, seed):
    names = random.Random(seed).sample(NAMES, 16)
    assert all_to_all_ns(grid(connect, names)) == pytest.approx(busiest * 100)
    assert all_to_all_ns(topology(grid(connect, names)).flat_form()) == pytest.approx(busiest * 100)


def path(chip, src, dst):
    # Alone, a transfer is routed in bulk; a read is routed by itself.
    rows = run(chip, [dma("x", src, dst, 0), {"id": "y", "type": "dma_read", "dst": src, "src": dst, "nbytes": 0}])
    assert rows["x"]["path"] == rows["y"]["path"]
    return " ".join(rows["x"]["path"])


def test_shortest_routes_can_be_asked_for_and_the_flat_form_keeps_its_tie_rule():
    assert path(grid("mesh"), "r5", "r0") == "r5 r4 r0"
    assert path(grid("mesh", system={"routing": "shortest"}), "r5", "r0") == "r5 r1 r0"
    assert path(grid("mesh", changes=["system:routing=shortest"]), "r5", "r0") == "r5 r1 r0"
    flat = topology(grid("mesh")).flat_form()
    assert flat.pop("system")["routing"] == "dimension_order"
    assert path(flat, "r5", "r0") == "r5 r1 r0"
    assert path(with_overrides(topology(flat), ["system:routing=dimension_order"]), "r5", "r0") == "r5 r4 r0"


def test_traffic_goes_round_a_failed_link_without_doubling_back():
    chip = grid("mesh", changes=["r0->r1:failed=true"])
    assert path(chip, "r0", "r1") == "r0 r4 r5 r1"
    chip["nodes"]["cpu"] = {"kind": "m_cpu"}
    chip["links"].append({"src": "r4", "dst": "cpu"})
    assert path(chip, "r0", "r1") == "r0 r4 r5 r1"
    assert path(chip, "r5", "r0") == "r5 r4 r0"


def test_the_policy_says_where_it_was_chosen():
    text = "nodes: {r: {kind: router, grid: [2, 2]}}\nlinks: [{connect: %s, among: r*}]\n"
    assert topology(text % "ring").routing_origin == "default"
    assert topology(text % "mesh").routing_origin == "default for a mesh or torus"
    assert topology(text % "mesh" + "system: {routing: hashed}").routing_origin == "chip.yaml:3"


def test_any_key_under_system_can_be_set(tmp_path, capsys):
    chip, work = tmp_path / "chip.yaml", tmp_path / "work.csv"
    nodes = "nodes: {a: {kind: gpu}, system: {kind: gpu}}\nlinks: [{src: a, dst: system, distance_mm: 10}]\n"
    chip.write_text(f"system: {{ns_per_mm: 1}}  # slow\n{nodes}")
    work.write_text("src,dst,nbytes\na,system,0\n")
    changes = "--set", "system:ns_per_mm=3", "--set", "system:overhead_ns=5"
    assert main(["run", str(chip), str(work), "--json", *changes]) == 0
    assert json.loads(capsys.readouterr().out)["makespan_ns"] == 35
    study = Study(chip, work)
    assert [point["makespan_ns"] for point in study.sweep("system:ns_per_mm=2,4")] == [20, 40]
    study.set("system:routing=sprayed")
    study.save(chip)
    assert chip.read_text() == f"system: {{ns_per_mm: 1, routing: sprayed}}  # slow\n{nodes}"
    assert_problems(problems(study.set, "system:routing=shortes"), "routing … did you mean 'shortest'")
    assert_problems(problems(with_overrides, topology(grid("mesh")), ["system:rooting=x"]), "did you mean 'routing'")
