import itertools
import json
import random

import pytest

from aisim_gui import load_topology
from aisim_gui.design.loading import identify
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.reader import read_topology


def plan_of(text):
    return Floorplan(Fabric(read_topology(parse_document(text, "chip.yaml"))))


def centres(plan):
    middles = ((plan.boxes[:, :2] + plan.boxes[:, 2:]) / 2).round(6).tolist()
    return dict(zip(plan.names, map(tuple, middles), strict=True))


def assert_tidy(plan):
    for group in plan.group_named.values():
        left, top, width, height = plan.rect(group)
        boxes = [plan.rect(child) for child in plan.children(group)]
        for x, y, w, h in boxes:
            assert left - 1e-6 <= x and x + w <= left + width + 1e-6
            assert top + plan.title_height[group] - 1e-6 <= y and y + h <= top + height + 1e-6
        for (x, y, w, h), (x2, y2, w2, h2) in itertools.combinations(boxes, 2):
            assert min(x + w, x2 + w2) - max(x, x2) < 1e-6 or min(y + h, y2 + h2) - max(y, y2) < 1e-6


@pytest.mark.parametrize("name", bundled("topology", "system"))
def test_bundled_blocks_nest_and_never_overlap(name):
    assert_tidy(Floorplan(Fabric(load_topology(name))))


@pytest.mark.parametrize("gpus", [1, 5, 73, 300])
def test_a_system_of_any_size_is_tidy(gpus):
    assert_tidy(Floorplan(Fabric(load_topology("gb200", gpus))))


@pytest.mark.parametrize("name", ["h100_sxm", "gb200"])
@pytest.mark.parametrize(
    "keys", ["paths=hashed nodes_per_leaf=2", "fabric=rail_optimised nics_per_node=3", "nodes_per_leaf=25"]
)
def test_leaves_and_spines_are_tidy(name, keys):
    assert_tidy(Floorplan(Fabric(identify(name).topology(157, [f"node:{key}" for key in keys.split()]))))


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_positions_sizes_and_links_is_tidy(seed):
    chance, nodes = random.Random(seed), {}
    for number in range(chance.randint(2, 40)):
        node = {"kind": chance.choice(["router", "pe_dma", "hbm"])}
        if chance.random() < seed % 3 / 2:
            node["pos_mm"] = [chance.randint(-4, 4), chance.randint(-4, 4)]
        if chance.random() < 0.3 * (seed % 2):
            node["size_mm"] = [chance.uniform(0.1, 5), chance.uniform(0.1, 5)]
        nodes[".".join([*chance.choices("abc", k=chance.randint(0, 3)), f"n{number}"])] = node
    pairs = {tuple(sorted(chance.sample(list(nodes), 2))) for _ in nodes}
    assert_tidy(plan_of(json.dumps({"nodes": nodes, "links": [{"src": a, "dst": b} for a, b in sorted(pairs)]})))


def test_a_floorplan_in_millimetres_is_kept_to_scale():
    at = centres(Floorplan(Fabric(load_topology("chiplet"))))
    # One package across (86), and one cube across and down (18, 13.5).
    assert at["sip1.cube5.noc"][0] - at["sip0.cube0.noc"][0] == pytest.approx(86 + 18)
    assert at["sip1.cube5.noc"][1] - at["sip0.cube0.noc"][1] == pytest.approx(13.5)


@pytest.mark.parametrize("pattern", ["mesh", "torus"])
def test_a_lattice_without_positions_is_drawn_as_one(pattern):
    at = centres(
        plan_of(f"""
        nodes: {{r: {{kind: router, count: 12}}, pe: {{kind: pe_dma, count: 12}}}}
        links:
          - {{connect: {pattern}, among: r*, shape: [4, 3]}}
          - {{src: pe*, dst: r*, connect: pairs}}
        """)
    )
    for index in range(12):
        assert at[f"r{index}"] == (at[f"r{index % 4}"][0], at[f"r{index // 4 * 4}"][1])
    assert at["r0"][0] < at["r3"][0] and at["r0"][1] < at["r8"][1]


def test_traffic_reads_from_top_to_bottom():
    at = centres(
        plan_of("""
        nodes: {hbm: {kind: hbm}, noc: {kind: router}, dma: {kind: pe_dma, count: 3}}
        links: [{src: [hbm, dma*], dst: noc}]
        """)
    )
    assert at["dma0"][1] == at["dma2"][1] < at["noc"][1] < at["hbm"][1]


def test_a_link_goes_round_a_block_that_is_in_its_way():
    plan = plan_of("""
        nodes:
          a: {kind: router, pos_mm: [0, 0], size_mm: [2, 2]}
          wall: {kind: block, pos_mm: [5, 0], size_mm: [2, 4]}
          b: {kind: router, pos_mm: [10, 0], size_mm: [2, 2]}
        links: [{src: a, dst: b}]
        """)
    left, top, right, bottom = plan.boxes[2]
    strokes = plan.wires.strokes.tolist()
    assert (tuple(strokes[0][:2]), tuple(strokes[-1][2:])) == (centres(plan)["a"], centres(plan)["b"])
    for (x0, y0, x1, y1), step in itertools.product(strokes, range(21)):
        assert not (left < x0 + (x1 - x0) * step / 20 < right and top < y0 + (y1 - y0) * step / 20 < bottom)
