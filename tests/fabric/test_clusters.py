"""The bundled clusters: their wiring, times worked out by hand, and what each tour claims to show."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from building import dma, run

from aisim_gui.design.chip import Chip
from aisim_gui.design.loading import identify, load_topology
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.ui.canvas.scene import Scene

MIB = 2**20
# NVLinks between each two GPUs of a DGX-1.
NVLINKS = ["01122000", "10210200", "12020010", "21200001", "20000112", "02001021", "00101202", "00012120"]


def alone(name, src, dst, nbytes=1_000_000):
    return run(load_topology(name), [dma("t", src, dst, nbytes)])["t"]


def tour_ns(name, **changes):
    """The longest time among the transactions of each of the tour's entries."""
    chip = replace(load_topology(name), **changes)
    table = simulate(Router(Fabric(chip)), load_workload(f"{name}_tour")).transactions
    entries = np.array([transaction.partition(".")[0] for transaction in table.id])
    return {entry: table.total_ns[entries == entry].max() for entry in set(entries.tolist())}


def test_dgx1_joins_exactly_the_pairs_that_have_nvlinks_at_their_summed_rate():
    links = [link for link in load_topology("dgx1").links if link.src.startswith("gpu") and link.dst.startswith("gpu")]
    rates = {frozenset((link.src, link.dst)): link.spec.bw_gbs for link in links}
    assert len(links) == 16
    for first, second in itertools.permutations(range(8), 2):
        assert rates.get(frozenset((f"gpu{first}", f"gpu{second}")), 0) == 20 * int(NVLINKS[first][second])


def test_in_dgx1_two_nvlinks_are_twice_as_fast_as_one():
    double, single = alone("dgx1", "gpu0", "gpu3"), alone("dgx1", "gpu0", "gpu1")
    assert (double["path"], single["path"]) == (["gpu0", "gpu3"], ["gpu0", "gpu1"])
    assert (double["total_ns"], single["total_ns"]) == pytest.approx((700 + 25_000, 700 + 50_000))


def test_in_dgx1_a_pair_with_no_nvlink_goes_over_pcie():
    far = alone("dgx1", "gpu0", "gpu5", 900_000)
    assert far["path"] == ["gpu0", "socket0.pcie0", "socket0.cpu", "socket1.cpu", "socket1.pcie0", "gpu5"]
    # Four PCIe links, two switches, two CPUs and the link between those, which is the narrowest.
    assert far["total_ns"] == pytest.approx(4 * 400 + 2 * 150 + 2 * 200 + 200 + 900_000 / 9)


@pytest.mark.parametrize(
    ("dst", "switches", "metres"), [("pod0.gpu1", 1, 4), ("pod0.gpu2", 3, 24), ("pod3.gpu3", 5, 84)]
)
def test_a_fat_tree_climbs_only_as_far_as_it_must(dst, switches, metres):
    expected_ns = 2 * 500 + switches * 300 + metres * 5 + 1_000_000 / 50
    assert alone("fat_tree", "pod0.gpu0", dst)["total_ns"] == pytest.approx(expected_ns)


def test_hashed_flows_collide_in_the_fat_tree_and_sprayed_ones_do_not():
    unhindered_ns, hashed = 2920 + 8 * MIB / 50, tour_ns("fat_tree")
    assert tour_ns("fat_tree", routing="sprayed")["one_flow"] == pytest.approx(unhindered_ns)
    assert hashed["one_flow"] >= 2920 + 2 * 8 * MIB / 50 - 1
    assert unhindered_ns < hashed["eight_flows"] < hashed["one_flow"]


def test_rails_bypass_the_spines_and_a_server_bypasses_the_rails():
    inside, along = (alone("rail_optimised", "server0.gpu1", dst) for dst in ("server0.gpu2", "server3.gpu1"))
    assert inside["total_ns"] == pytest.approx(2 * 500 + 100 + 2 * 50 + 1_000_000 / 400)
    assert along["path"][1:-1] == ["server0.nic1", "rail1", "server3.nic1"]
    assert along["total_ns"] == pytest.approx(2 * (500 + 100 + 400 + 50) + 300 + 1_000_000 / 50)


def test_spraying_fills_all_four_cables_of_a_rail():
    head_ns = 2 * (500 + 100 + 400 + 50 + 150) + 3 * 300
    # One NIC gets 4 × 12.5 GB/s, and in the tour four NICs share that.
    assert alone("rail_optimised", "server0.gpu0", "server1.gpu1")["total_ns"] == pytest.approx(head_ns + 1e6 / 50)
    assert tour_ns("rail_optimised") == pytest.approx(
        {"same_rail": 2400 + 8 * MIB / 50, "next_rail": head_ns + 8 * MIB / 12.5}
    )


def test_a_dragonfly_route_crosses_one_global_link():
    router = Router(fabric := Fabric(load_topology("dragonfly")))
    for src, dst in itertools.permutations(fabric.nodes_of_kind["gpu"], 2):
        groups = [fabric.names[node].partition(".")[0] for node in router.route(src, dst).nodes]
        assert len(groups) <= 6 and set(groups) == {groups[0], groups[-1]}


def test_one_global_link_carries_a_whole_group_in_the_dragonfly_jam():
    times_ns = tour_ns("dragonfly")
    assert times_ns["jam"] == pytest.approx(6 * 6 * MIB / 100, rel=0.01)
    assert times_ns["next"] == pytest.approx(6 * 2 * MIB / 100, rel=0.03)


def test_the_torus_wraps_in_x_then_y_then_z():
    there, back = alone("torus_3d", "tray0.gpu0", "tray11.gpu2"), alone("torus_3d", "tray11.gpu2", "tray0.gpu0")
    assert there["path"] == ["tray0.gpu0", "tray0.gpu2", "tray3.gpu2", "tray11.gpu2"]
    assert back["path"] == ["tray11.gpu2", "tray11.gpu0", "tray8.gpu0", "tray0.gpu0"]
    assert there["total_ns"] == pytest.approx(4 * 100 + 3 * 400 + 1_000_000 / 50)
    # The twelve GPUs of another layer all arrive over one z link.
    assert tour_ns("torus_3d")["gather"] == pytest.approx(12 * MIB / 50, rel=0.01)


@pytest.mark.parametrize("name", ["fat_tree", "rail_optimised", "dragonfly", "torus_3d", "dgx1"])
def test_no_link_is_drawn_through_the_middle_of_a_gpu_that_it_does_not_end_at(name):
    found = identify(name)
    scene = Scene(chip := Chip(found.topology(), found))
    along = np.linspace(0, 1, 200)[:, None]
    for stroke, link in zip(scene.strokes[scene.floorplan.wires.stroke], scene.floorplan.wires.link, strict=True):
        points, ends = stroke[:2] + along * (stroke[2:] - stroke[:2]), chip.topology.links[link]
        for gpu in chip.fabric.nodes_of_kind["gpu"]:
            box, gpu_id = scene.boxes[scene.floorplan.block_of_node[gpu]], chip.fabric.names[gpu]
            crossed = (np.abs(points - (box[:2] + box[2:]) / 2) < (box[2:] - box[:2]) / 4).all(axis=1).any()
            assert not crossed or gpu_id in (ends.src, ends.dst), (ends.src, ends.dst, gpu_id)
