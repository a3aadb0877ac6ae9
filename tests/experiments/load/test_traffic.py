import numpy as np
import pytest
from building import problems, topology
from networks import FLIT, grid, grid_topology, one_way_ring
from pytest import approx

from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.formats.source import Source
from aisim_gui.spec.topology.traffic import parse_pattern
from aisim_gui.study.load_tests import offered_by


def shares_from(sender, pattern, chip=None):
    """Return the share of its link that a sender offers to each tile, at rate 1."""
    traffic = LoadTest(chip or grid_topology(), "packets", parse_pattern(pattern)).traffic
    own = traffic.source == 2 * sender
    return {
        tile: share
        for tile, share in enumerate(np.bincount(traffic.target[own] // 2, traffic.gbs[own] / FLIT))
        if share
    }


@pytest.mark.parametrize(
    ("pattern", "sender", "expected"),
    [
        ("transpose", 0b0111, {0b1101: 1}),
        ("bitcomp", 0b0111, {0b1000: 1}),
        ("bitrev", 0b0111, {0b1110: 1}),
        ("shuffle", 0b1011, {0b0111: 1}),
        ("neighbour", 7, {8: 1}),  # (3, 1) to (0, 2)
        ("diagonal", 15, {0: 1 / 3, 15: 2 / 3}),
        ("asymmetric", 11, {3: 0.5, 11: 0.5}),
        ("uniform", 3, dict.fromkeys(range(16), 1 / 16)),
        ("hotspot", 3, dict.fromkeys(range(16), 1 / 32) | {0: 17 / 32}),
        ("hotspot:t5.n", 3, {5: 1}),
        ("Hot-Spot: t12.n=3, t1?.n=1", 3, dict.fromkeys(range(10, 16), 1 / 8) | {12: 3 / 8}),
    ],
)
def test_patterns(pattern, sender, expected):
    assert shares_from(sender, pattern) == approx(expected)


def test_tornado_follows_the_length_of_each_dimension():
    assert shares_from(7 + 8 * 2, "tornado", grid_topology("torus", (8, 5))) == {2 + 8 * 4: 1}


def test_only_a_loopback_node_sends_to_itself():
    traffic = LoadTest(topology(one_way_ring(3)), "packets").traffic
    assert (traffic.source != traffic.target).all() and traffic.gbs == approx([FLIT / 2] * 6)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("bitcomp", "bitcomp needs a power of two senders, and this chip has 6"),
        ("transpose", "transpose needs a square number of senders, and this chip has 6"),
        ("hotspot:t9.n", "hotspot names 't9.n', which matches no node"),
        ("hotspot:t1.n=0", "hotspot gives no sender another node to send to"),
        ("tornadoe", "unknown traffic 'tornadoe'; did you mean 'tornado'?"),
        ("uniform:t1.n", "only hotspot takes a list of nodes"),
    ],
)
def test_a_pattern_that_does_not_suit_is_refused(pattern, cause):
    assert cause in problems(lambda: LoadTest(topology(grid(size=(3, 2))), "packets", offered_by(pattern)).traffic)[0]


def table_test(text, engine="packets", cycles=40_000):
    return LoadTest(grid_topology(), engine, Source(text, "table.txt"), cycles)


@pytest.mark.parametrize(
    "text", ["% src dst pir\n0 5 0.05\n0 6 0.025 0.025\n\n3 5\n", "0\t5\t0,05\r\n0\t6\t2.5e-2 % b\r\n3\t5"]
)
def test_a_noxim_table_gives_each_pair_its_packets_in_a_cycle(text, tmp_path):
    (path := tmp_path / "table.txt").write_bytes(text.encode("utf-16"))
    traffic = LoadTest(grid_topology(), "packets", offered_by(path)).traffic
    assert traffic.own_rate == approx(0.075 * 4)
    assert traffic.gbs * traffic.own_rate / (4 * FLIT) == approx([0.05, 0.025, 0.01])


@pytest.mark.parametrize("engine", ["flows", "packets"])
def test_flows_of_a_table_that_take_turns_do_not_meet(engine):
    together, in_turns = "0 1 0.15\n2 1 0.15\n", "0 1 0.15 0.15 0 900 2000\n2 1 0.15 0.15 1000 1900 2000\n"
    assert [table_test(text, engine, 10_000).bench.run(0.6).overloaded for text in (together, in_turns)] == [
        True,
        False,
    ]


def test_por_makes_bursts_at_the_rate_of_its_chain():
    """With a chance of 0.01 after a rest and 0.8 after a packet, a source sends in 1 cycle of 21, in bursts of 5."""
    bursty = table_test("0 1 0.01 0.8\n", cycles=200_000)
    assert bursty.traffic.own_rate == approx(4 / 21)
    # In a burst, packet n waits 3n cycles, and n averages 0.8 / 0.2. Bursts that overlap add more.
    assert 15 + 12 < bursty.bench.run(4 / 21).latency_ns < 15 + 18


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 16 0.1", "dst: there is no node 16; this chip's senders are 0 to 15"),
        ("0 1 1.5", "pir: '1.5' is past the limit"),
        ("0", "expected 2 to 7 numbers"),
        ("0 1 0.1 0.1 50 40", "t_off: must be later than t_on"),
    ],
)
def test_a_mistake_in_a_table_has_its_line(line, cause):
    assert problems(lambda: table_test(f"0 1 0.1\n{line}\n").traffic)[0].startswith(f"table.txt:2: {cause}")
