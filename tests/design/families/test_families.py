import pickle
from collections import Counter
from pathlib import Path

import pytest

from aisim_gui.design.design import Design
from aisim_gui.design.editing import edited
from aisim_gui.design.families.catalogue import FAMILIES, MisfitError
from aisim_gui.design.families.reading import origin_of
from aisim_gui.design.families.writing import new_chip, starter_workload
from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.workload import read_workload

INSTANT = {"port_bw": 1e6, "link_bw": 1, "router_overhead": 0.001, "wire_delay": 0.0001}


def built(family, *overrides, **settings):
    return read_topology(parse_document(new_chip(family, **settings), "chip.yaml"), overrides)


def network(topology):
    return [link for link in topology.links if all(topology.nodes[end].spec.forwards for end in link[:2])]


def makespan_ns(topology, workload):
    simulation = Simulation(Router(Fabric(topology)))
    simulation.add(demand_of(read_workload(parse_document(workload, "work.yaml")), topology.nodes))
    return simulation.run().makespan_ns


def site_mm(topology, name):
    """A tile is wired from its centre, which lies half way between two opposite corners."""
    if not name.startswith("tile"):
        return topology.nodes[name].pos_mm
    corners = (topology.nodes[f"{name.split('.')[0]}.{part}"].pos_mm for part in ("pe_dma", "sram"))
    return [sum(both) / 2 for both in zip(*corners, strict=True)]


def apart_mm(topology, first, second):
    return sum(abs(a - b) for a, b in zip(site_mm(topology, first), site_mm(topology, second), strict=True))


@pytest.mark.parametrize(
    ("family", "settings", "links", "pitches"),
    [
        ("mesh", {}, 24, 24),
        ("mesh", {"tiles": 12, "columns": 6}, 5 * 2 + 6, 16),
        ("torus", {}, 32, 8 * (2 + 1 + 2 + 1)),
        ("torus", {"wiring": "wrapped"}, 32, 8 * (1 + 1 + 1 + 3)),
        ("torus", {"tiles": 10}, 10 + 5, 2 * 8 + 5),  # a side of two has no second link
        ("ring", {}, 16, 16),
        ("ring", {"tiles": 7}, 7, 6 + 2),
        ("crossbar", {}, 16, 16 * (1 + 1.4)),  # the mean tile is 1 across from the centre, and 1.4 above or below
        ("fat_tree", {}, 16 + 16, 16 * 1.2 + 16 * (2 + 2.15)),
        ("fat_tree", {"radix": 6, "oversubscription": 2}, 16 + 8, 16 * 1.2 + 8 * (2 + 1.55)),
        ("dragonfly", {}, 4 * 6 + 6, 4 * (4 + 2 * 2) + 4 * 1.7 + 2 * 3.4),
        ("chiplets", {}, 24, 16 + 8 * 1.5),
    ],
)
def test_the_network_has_the_links_and_wire_of_its_floorplan(family, settings, links, pitches):
    found = network(built(family, pitch=2, **settings))
    assert (len(found), sum(link.spec.distance_mm for link in found)) == (links, pytest.approx(2 * pitches))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("tiles", "stacks"), [(4, 1), (6, 9), (15, 3), (18, 0), (40, 6)])
def test_every_family_has_the_same_ids_and_honest_lengths(family, tiles, stacks):
    topology = built(family, "params:pitch=5 mm", tiles=tiles, hbm_stacks=stacks)
    parts = [f"tile{tile}.{part}" for tile in range(tiles) for part in ("router", "pe_dma", "sram", "pe_compute")]
    shared = [name for name, node in topology.nodes.items() if node.spec.kind != "switch"]
    assert shared == parts + [f"hbm{stack}" for stack in range(stacks)]
    assert len({node.pos_mm for node in topology.nodes.values()}) == len(topology.nodes)
    spines = [name for name in topology.nodes if name.startswith("spine")]
    for src, dst, spec, _ in topology.links:
        if src.split(".")[0] != dst.split(".")[0]:
            longest_mm = max(apart_mm(topology, src, end) for end in (spines if dst in spines else [dst]))
            assert spec.distance_mm == pytest.approx(longest_mm, abs=0.01), (src, dst)
    assert makespan_ns(topology, starter_workload({"tiles": str(tiles), "hbm_stacks": str(stacks)})) > 0


@pytest.mark.parametrize("family", FAMILIES)
def test_one_workload_runs_on_every_family(family):
    workload = """transactions:
      - {id: a, src: tile0.pe_dma, dst: tile15.sram, nbytes: 4096}
      - {id: b, type: all_reduce, nbytes: 64 KiB, after: [a]}
      - {type: kernel_launch, operator: {op: gemm, quant: bfloat16, m: 1024, n: 1024, k: 1024}, after: [b],
         args: [{shards: [{pe: "*", nbytes: 4096}]}]}
    """
    compute_ns = 2 * 1024**3 / (16 * 8000)
    assert compute_ns < makespan_ns(built(family), workload) < 1.3 * compute_ns


@pytest.mark.parametrize(
    ("family", "settings", "busiest"),
    [
        ("mesh", {}, 16),  # 8 × 8 payloads cross the middle, over 4 links
        ("torus", {}, 8),  # and over 8 links
        ("ring", {}, 32),  # and over 2 links
        ("crossbar", {}, 15),  # a tile's own link
        ("fat_tree", {}, 15),  # the uplinks carry only 4 × 12 / 4 each
        ("fat_tree", {"oversubscription": 2}, 24),
    ],
)
def test_all_to_all_takes_as_long_as_the_busiest_link_of_a_balanced_routing(family, settings, busiest):
    topology = built(family, "*.pe_dma:channels=none", **INSTANT, **settings)
    workload = "transactions: [{generate: all_to_all, src: tile*.pe_dma, dst: tile*.pe_dma, nbytes: 1e6}]"
    assert makespan_ns(topology, workload) == pytest.approx(busiest * 1e6, rel=0.001)


def test_a_dragonfly_joins_every_two_groups_once_and_shares_the_links():
    topology = built("dragonfly", tiles=36, groups=9, global_bw=7)
    ends = [[int(end[4:-7]) for end in link[:2]] for link in network(topology) if link.spec.bw_gbs == 7]
    assert sorted(sorted(tile // 4 for tile in pair) for pair in ends) == [
        [a, b] for a in range(9) for b in range(a + 1, 9)
    ]
    assert set(Counter(tile for pair in ends for tile in pair).values()) == {2}


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [
        ("mesh", {"tiles": 17}, "17 tiles make no squarer grid than 17×1; use 16 tiles or 18 tiles"),
        ("torus", {"columns": 5}, "do not fill rows of 5; use 15 tiles or 20 tiles or 4 columns"),
        ("fat_tree", {"tiles": 64, "radix": 8}, "reach only 32 tiles; use 32 tiles or radix 12"),
        ("dragonfly", {"tiles": 13}, "use 12 tiles or 14 tiles"),
        ("dragonfly", {"tiles": 4096}, "limited to 512 tiles; use 512 tiles"),
        ("chiplets", {"dies": 3}, "use 15 tiles or 18 tiles or 2 dies"),
        ("mesh", {"tiles": 10**9}, "tiles: must be from 2 to 4,096"),
        ("mesh", {"tiles": 2.5}, "tiles: must be a whole number"),
        ("mesh", {"link_bw": "3 ns"}, "link_bw: '3 ns' is a time"),
        ("mesh", {"link_bw": 0}, "link_bw: must be from 0.001"),
        ("mesh", {"radix": 8}, "radix: belongs to fat_tree"),
        ("mesh", {"tile": 8}, "did you mean 'tiles'"),
        ("mesh", {"name": " "}, "name: must be"),
        ("tours", {}, "did you mean 'torus'"),
    ],
)
def test_a_refusal_gives_the_cause_and_the_remedy(family, settings, message):
    with pytest.raises(InputError) as refusal:
        new_chip(family, **settings)
    assert message in str(refusal.value)
    if isinstance(refusal.value, MisfitError):
        for name, value in pickle.loads(pickle.dumps(refusal.value)).remedies:
            FAMILIES[family].checked(settings | {name: value})


@pytest.mark.parametrize("name", ["null", "a: b # c", "[x", "$pitch", "网格 16"])
def test_any_name_reads_back(name):
    assert built("Fat tree", name=name, tiles=4).name == name


@pytest.mark.parametrize("family", FAMILIES)
def test_settings_are_read_back_from_the_edited_text(family):
    given = {"tiles": 24, "hbm_stacks": 3, "hbm_bw": "3200 Gb/s"}
    design = Design(Path("chip.yaml"), new_chip(family, **given).encode())
    design = edited(design, ["params:link_bw=32", "params:sram_capacity=4194304"]).with_overrides("params:pitch=1 cm")
    origin = origin_of(design)
    expected = FAMILIES[family].checked(given | {"link_bw": "32 GB/s", "sram_capacity": "4 MiB", "pitch": "1 cm"})
    assert (origin.family.name, origin.family.checked(origin.settings)) == (family, expected)
    assert not origin.has_other_edits
    assert origin_of(edited(design, ["hbm0:bw_gbs=1"])).has_other_edits


def test_the_origin_counts_the_tiles_that_the_file_has_now():
    text = new_chip("torus", wiring="wrapped")
    settings = origin_of(Design(Path("chip.yaml"), text.replace("[4, 4]", "[6, 4]").encode())).settings
    assert (settings["tiles"], settings["wiring"]) == ("24", "wrapped")
    for other in (text.partition("\n")[2], text + "}", text + "changes: 5", text.replace("new torus", "new cube")):
        assert origin_of(Design(Path("chip.yaml"), other.encode())) is None


@pytest.mark.parametrize(
    ("family", "tiles", "words"), [("mesh", 16, "A 4×4"), ("torus", 32, "An 8×4"), ("chiplets", 256, "each an 8×8")]
)
def test_a_description_has_the_right_article(family, tiles, words):
    assert words in new_chip(family, tiles=tiles)
