"""Interleaved memories, and the capacity of memories."""

import random
from collections import Counter

import pytest
from building import assert_problems, dma, document, problems, run, topology, traced
from pytest import approx

from aisim_gui.fabric.memories import End, parts_between
from aisim_gui.spec.topology.reader import read_topology

CHIP = """
params: {stripe: 100}
memories: {vram: {among: "hbm*", stripe_bytes: $stripe}}
nodes:
  host: {kind: pcie_ep}
  pe: {kind: pe_dma, channels: 1}
  l2: {kind: sram, transit: true, capacity_bytes: 1000}
  scratch: {kind: sram, capacity_bytes: 1 KiB}
  hbm: {kind: hbm, count: 3, bw_gbs: 10, capacity_bytes: 5000}
links:
  - {src: [pe, host, scratch], dst: l2}
  - {src: l2, dst: "hbm*", latency_ns: 5}
"""


def bytes_by_memory(chip, work):
    fabric, trace = traced(chip, work)
    held = Counter()
    for route, nbytes in zip(trace.legs.route, trace.legs.nbytes, strict=True):
        ends = {fabric.names[place] for place in trace.routes[route][[0, -1]]}
        held.update(dict.fromkeys(ends - {"pe", "host"}, nbytes))
    return dict(+held)


@pytest.mark.parametrize(
    ("keys", "head_ns"),
    [
        ({"type": "dma", "src": "pe", "dst": "vram"}, 5),
        ({"type": "dma_read", "src": "vram", "dst": "pe"}, 10),
        ({"type": "memory_write", "dst": "vram"}, 10),
        ({"type": "memory_read", "src": "vram"}, 10),
    ],
)
def test_stripes_are_dealt_in_turn_and_move_at_once_on_one_channel(keys, head_ns):
    work = [{"id": "a", "nbytes": 450, **keys}]
    assert bytes_by_memory(CHIP, work) == {"hbm0": 200, "hbm1": 150, "hbm2": 100}
    result = run(CHIP, work)["a"]
    assert (result["nbytes"], result["total_ns"], result["formula_ns"]) == approx((450, head_ns + 20, head_ns + 20))
    assert result["path"][1:] == ["l2", "hbm0"]


def test_a_striped_transfer_waits_for_its_channel():
    results = run(CHIP, [dma(name, "pe", "vram", 300) for name in "ab"])
    assert (results["b"]["total_ns"], results["b"]["waits"]) == (approx(30), {"pe": approx(15)})


def test_an_offset_moves_the_first_stripe_and_generated_transfers_follow_one_another():
    assert bytes_by_memory(CHIP, [dma("a", "pe", "vram", 100, offset_bytes=250)]) == {"hbm0": 50, "hbm2": 50}
    burst = {"generate": "burst", "src": "pe", "dst": "vram", "nbytes": 50, "count": 5}
    assert bytes_by_memory(CHIP, [burst]) == {"hbm0": 100, "hbm1": 100, "hbm2": 50}


@pytest.mark.parametrize("seed", range(10))
def test_a_copy_between_two_memories_pairs_each_byte(seed):
    chance = random.Random(seed)
    src, dst = (End(tuple(range(chance.randint(1, 4))), chance.randint(1, 6)) for _ in range(2))
    nbytes, offset = chance.randrange(1, 500), chance.randrange(50)
    bytewise = Counter(
        tuple(byte // end.stripe_bytes % len(end.nodes) for end in (src, dst))
        for byte in range(offset, offset + nbytes)
    )
    assert parts_between(src, dst, nbytes, offset) == bytewise


def test_a_memory_follows_changes_and_survives_expansion():
    changed = read_topology(document(CHIP, "chip.yaml"), ["vram:stripe_bytes=30", "hbm1:failed=true"])
    work = [dma("a", "pe", "vram", 100)]
    assert bytes_by_memory(changed, work) == {"hbm0": 60, "hbm2": 40}
    assert bytes_by_memory(topology(CHIP).flat_form(), [dma("a", "pe", "vram", 150)]) == {"hbm0": 100, "hbm1": 50}


def test_mistakes_in_a_memory_name_their_line():
    assert_problems(problems(topology, CHIP.replace('among: "hbm*"', "among: hbn0")), "chip.yaml:2 … hbn0 … hbm0")
    assert_problems(problems(topology, CHIP.replace("vram", "l2")), "chip.yaml:2 … also the id of a node")
    multicast = {"type": "multicast", "src": "pe", "dst": "vram", "nbytes": 1}
    assert_problems(problems(run, CHIP, [multicast]), "'vram' is an interleaved memory")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (dma("a", "pe", "scratch", 2048), "2 KiB does not fit in scratch, which holds 1 KiB"),
        (dma("a", "scratch", "pe", 1025, type="dma_read"), "1,025 B does not fit in scratch, which holds 1,024 B"),
        (dma("a", "pe", "vram", 18_000), "6 kB does not fit in hbm0, which holds 5 kB"),
        (dma("a", "pe", "scratch", 2048, type="multicast"), "does not fit in scratch"),
    ],
)
def test_what_does_not_fit_is_refused(entry, cause):
    assert_problems(problems(run, CHIP, [entry]), f"nbytes … {cause}")


def test_what_does_not_fit_in_a_cache_spills_to_the_hbm_behind_it():
    assert bytes_by_memory(CHIP, [dma("a", "pe", "l2", 1000)]) == {"l2": 1000}
    work = [dma("a", "pe", "l2", 4000)]
    assert bytes_by_memory(CHIP, work) == {"l2": 1000, "hbm0": 1000, "hbm1": 1000, "hbm2": 1000}
    details = traced(CHIP, work)[1].transactions.details
    assert details[0] == {"capacity": "3 kB spills through l2, which holds 1 kB, to hbm0 and 2 others"}
