import itertools
import json

import pytest
from building import assert_problems, dma, problems, run
from pytest import approx

from aisim_gui import load_topology

NODE = {
    "num_gpus_per_node": 2,
    "num_gpus_per_rack": 4,
    "intra_node_bw": 100e9,
    "inter_node_bw": 10e9,
    "inter_rack_bw": 1e9,
    "pcie_bw": 50e9,
    "p2p_latency": 1e-6,
}


@pytest.fixture
def expanded(tmp_path):
    def expand(gpus=None, **changes):
        figures = ", ".join(f"{key}: {value}" for key, value in (NODE | changes).items() if value is not None)
        (tmp_path / "toy.yaml").write_text(f"data_dir: data\ngpu: {{mem_bw: 1e12}}\nnode: {{{figures}}}\n")
        return load_topology(tmp_path / "toy.yaml", gpus)

    return expand


def gpus_of(chip):
    return [name for name, node in chip.nodes.items() if node.spec.kind == "gpu"]


@pytest.mark.parametrize("gpus", [2, 3, 4, 5, 7, 9])
@pytest.mark.parametrize(
    ("changes", "across_racks_gbs"), [({}, 1), ({"inter_rack_bw": None}, 10), ({"num_gpus_per_rack": None}, 10)]
)
def test_every_pair_of_gpus_gets_its_tier_and_one_p2p_latency(expanded, gpus, changes, across_racks_gbs):
    chip = expanded(gpus, **changes)
    names, pairs = gpus_of(chip), list(itertools.permutations(range(gpus), 2))
    work = [dma(f"t{turn}", names[a], names[b], 1000, at_ns=turn * 1e4) for turn, (a, b) in enumerate(pairs)]
    tiers_gbs = [100 if a // 2 == b // 2 else 10 if a // 4 == b // 4 else across_racks_gbs for a, b in pairs]
    assert len(names) == gpus
    assert [row["total_ns"] for row in run(chip, work).values()] == approx([1000 + 1000 / gbs for gbs in tiers_gbs])


def test_every_gpu_has_its_tiers_bandwidth_to_itself(expanded):
    chip = expanded(8)
    names = gpus_of(chip)
    results = run(chip, [dma(src, src, names[(index + 4) % 8], 1000) for index, src in enumerate(names)])
    assert [row["total_ns"] for row in results.values()] == approx([2000] * 8)


def test_a_gpu_has_one_limit_in_a_rack_wide_domain_beside_its_nic(expanded):
    chip = expanded(8, inter_node_bw=100e9, inter_rack_bw=50e9)
    me, same_tray, other_tray, _, other_rack, *_ = gpus_of(chip)
    work = [dma(f"to {peer}", me, peer, 1e5) for peer in (same_tray, other_tray, other_rack)]
    results = run(chip, [*work, dma("back", other_tray, me, 1e5)])
    # Two transfers share 100 GB/s, the NIC adds its 50, and the other direction is free.
    assert [row["total_ns"] for row in results.values()] == approx([3000, 3000, 3000, 2000])


def test_a_tapered_domain_keeps_both_the_tier_and_the_one_limit(expanded):
    chip = expanded(intra_node_bw=1000e9, inter_node_bw=400e9)
    me, same_tray, other_tray, _ = gpus_of(chip)
    results = run(chip, [dma("near", me, same_tray, 6e5), dma("far", me, other_tray, 4e5)])
    assert [row["total_ns"] for row in results.values()] == approx([2000, 2000])


def test_nvlink_and_a_nic_add_up(expanded):
    chip = expanded()
    me, same_node, other_node, _ = gpus_of(chip)
    results = run(chip, [dma("near", me, same_node, 1e5), dma("far", me, other_node, 1e4)])
    assert [row["total_ns"] for row in results.values()] == approx([2000, 2000])


def test_the_flat_form_keeps_the_network(expanded, tmp_path):
    assert expanded().nic_transport == "infiniband"
    (tmp_path / "flat.json").write_text(json.dumps(expanded(network="efa").flat_form()))
    assert load_topology(tmp_path / "flat.json").nic_transport == "efa"


def test_the_default_is_one_rack_else_one_node(expanded):
    assert gpus_of(expanded()) == ["rack0.node0.gpu0", "rack0.node0.gpu1", "rack0.node1.gpu0", "rack0.node1.gpu1"]
    assert gpus_of(expanded(num_gpus_per_rack=None)) == ["node0.gpu0", "node0.gpu1"]


def test_the_host_reaches_even_a_single_gpu_over_pcie(expanded):
    write = {"id": "w", "type": "memory_write", "dst": "rack0.node0.gpu0", "nbytes": 1000}
    row = run(expanded(1), [write])["w"]
    assert (row["path"], row["total_ns"]) == (["rack0.node0.pcie0", "rack0.node0.gpu0"], 1000 / 50)


@pytest.mark.parametrize("gpus", [0, -1, 10**12])
def test_sizes_out_of_range(expanded, gpus):
    assert_problems(problems(expanded, gpus), "--gpus: must be from 1 to 131,072")


def test_only_a_system_has_a_size():
    assert_problems(problems(load_topology, "mesh", 4), "--gpus: sizes a system")
