"""Cluster networks on the bundled systems. A NIC has 50 GB/s, so 1 GB takes 20 ms on it."""

from collections import Counter
from itertools import pairwise

import pytest
from building import assert_problems, dma, problems, run
from pytest import approx

from aisim_gui import Pricer, Study, load_system
from aisim_gui.design.loading import identify
from aisim_gui.spec.operators import MoeDispatch
from aisim_gui.spec.system import with_system_overrides


def cluster(gpus, keys="", name="h100_sxm"):
    return identify(name).topology(gpus, [key if ":r" in key else f"node:{key}" for key in keys.split()])


def shifted(chip, places):
    gpus = [node.id for node in chip.nodes.values() if node.spec.kind == "gpu"]
    work = [dma(src, src, gpus[(index + places) % len(gpus)], 10**9) for index, src in enumerate(gpus)]
    return list(run(chip, work).values())


def slowest_ms(rows):
    return approx(max(row["total_ns"] for row in rows) / 1e6, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "places", "expected_ms"),
    [
        ("", 32, 20),
        ("fabric=fat_tree", 32, 20),
        ("oversubscription=4", 32, 80),
        ("oversubscription=3:2", 32, 30),
        ("oversubscription=4", 8, 20),  # only a quarter of the transfers leave their leaf
        ("oversubscription=4 fabric=non_blocking", 32, 20),
        ("oversubscription=4 nodes_per_leaf=8", 32, 20),
        ("oversubscription=4 fabric=rail_optimised", 32, 20),
        ("oversubscription=4 fabric=rail-optimized", 33, 80),
        ("nics_per_node=2", 32, 80),
        ("nics_per_node=3", 32, 60),  # the NICs serve 3, 3 and 2 GPUs
        ("nics_per_node=2 oversubscription=2 nodes_per_leaf=4", 32, 160),
    ],
)
def test_a_shift_takes_the_time_of_its_narrowest_cut(keys, places, expected_ms):
    assert slowest_ms(shifted(cluster(64, keys), places)) == expected_ms


@pytest.mark.parametrize("keys", ["paths=hashed", "system:routing=hashed"])
def test_hashed_paths_take_the_time_of_the_fullest_uplink(keys):
    rows = shifted(cluster(64, f"oversubscription=4 {keys}"), 32)
    uplinks = Counter(hop for row in rows for hop in pairwise(row["path"]) if hop[1].startswith("spine"))
    assert len({spine for _, spine in uplinks}) == 8 and max(uplinks.values()) > 4
    assert slowest_ms(rows) == 20 * max(uplinks.values())


def test_one_pooled_spine_is_as_fast_as_spraying_over_eight():
    assert slowest_ms(shifted(cluster(64, "oversubscription=4 paths=hashed system:routing=sprayed"), 32)) == 80


def test_each_leaf_and_spine_adds_its_latency():
    work = [dma(dst, "node0.gpu0", dst, 0) for dst in ("node0.gpu1", "node1.gpu0", "node4.gpu0")]
    rows = run(cluster(64, "fabric=fat_tree switch_latency=1us"), work)
    assert [row["total_ns"] for row in rows.values()] == approx([10_000, 11_000, 13_000])


def test_hashing_keeps_a_rack_on_nvlink_and_racks_cross_the_spines():
    chip = cluster(144, "fabric=rail_optimised paths=hashed nics_per_node=2", "gb200")
    for row in shifted(chip, 1) + shifted(chip, 4):
        leaves_rack = row["path"][0][:5] != row["path"][-1][:5]
        assert any(".nic" in node for node in row["path"]) == leaves_rack
    assert slowest_ms(shifted(cluster(144, "oversubscription=3", "gb200"), 72)) == 60


def test_an_expert_exchange_pays_for_shared_nics_and_uplinks():
    def drain_ms(*keys):
        system = with_system_overrides(load_system("h100_sxm"), [f"node:{key}" for key in keys])
        exchange = MoeDispatch(tokens=4096, hidden=7168, experts=256, topk=8, moe_ep=64)
        return Pricer(system, mode="sol").price(exchange).latency_ms

    assert drain_ms("nics_per_node=4") == approx(2 * drain_ms())
    # Four of the seven other nodes are on the other leaf.
    assert drain_ms("oversubscription=7") == approx(4 * drain_ms())


def test_advice_mends_the_network(tmp_path):
    rows = (f"- {{src: node{n}.gpu{g}, dst: node{n + 4}.gpu{g}, nbytes: 1 GB}}" for n in range(4) for g in range(8))
    (tmp_path / "shift.yaml").write_text("\n".join(["transactions:", *rows]))
    study = Study("h100_sxm", tmp_path / "shift.yaml", gpus=64)
    study.set("node:oversubscription=4")
    advice = {each.changes: each.makespan_ns / 1e6 for each in study.advise()}
    assert advice["node:fabric=rail_optimised",] == approx(20, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("oversubscription=4:0", "must be more than zero"),
        ("oversubscription=1e-6", "must be from 0.125 to 1024"),
        ("fabric=fattree", "did you mean 'fat_tree'"),
        ("nics_per_node=9", "must be at most 8"),
    ],
)
def test_mistakes(keys, message):
    assert_problems(problems(cluster, 16, keys), message)
