"""Calibrated collectives on several servers: against published measurements, and against sums made by hand."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import pytest
from building import dma, run
from pytest import approx

from aisim_gui.design.loading import identify
from aisim_gui.engine.collective_fit import calibrate
from aisim_gui.engine.planning.collectives import protocols
from aisim_gui.engine.planning.collectives.protocols import Corrections, Protocol
from aisim_gui.experiments.collective_curves import relative_errors
from aisim_gui.spec.topology.calibration import overlaid
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, Timing

GIB = 2**30
DRAINED = GIB - 4096  # the start-up includes the first packet


@cache
def cluster(name, gpus, *changes):
    return identify(name).topology(gpus, [f"node:{change}" for change in changes])


def alone(chip, nbytes, kind="all_reduce", **keys):
    return run(chip, [{"id": "c", "type": kind, "nbytes": nbytes} | keys])["c"]


# The sources are in docs/validation.md.
@pytest.mark.parametrize(
    ("name", "gpus", "nbytes", "keys", "measured_us", "tolerance"),
    [
        ("h100_sxm", 16, 8192, {}, 37, 0.15),
        ("h100_sxm", 16, 8 * GIB, {}, 34_448, 0.05),
        ("b200_sxm", 16, 8 * GIB, {}, 23_563, 0.05),
        ("a100_sxm", 16, 2 * GIB, {"algorithm": "ring"}, 20_749, 0.05),
        ("h100_sxm", 16, 8 * GIB, {"kind": "alltoall", "ranks": "*.gpu0"}, 4 * GIB / 48e3, 0.03),
        ("gb200", 72, 8 * GIB, {}, 20_300, 0.05),
        ("gb200", 1440, 4 * GIB, {}, 24_800, 0.05),
    ],
)
def test_published_times(name, gpus, nbytes, keys, measured_us, tolerance):
    assert alone(cluster(name, gpus), nbytes, **keys)["total_ns"] / 1e3 == approx(measured_us, rel=tolerance)


@pytest.fixture
def round_figures(monkeypatch):
    """One protocol: 120 µs to start, 1 µs inside, 10 µs across, 2 µs a peer, and half of a NIC's rate.

    A factor of 2 doubles the protocol's latencies. A hop across is then 8 µs, and twice a NIC's 1 µs.
    """
    families = "ring", "tree", "in_switch", "send"
    halves = [Protocol(each, "Simple", 60_000, 500, 4000, 1000 * (each == "send"), 1, 0.5) for each in families]
    monkeypatch.setattr(protocols, "PROTOCOLS", halves)
    monkeypatch.setattr(protocols, "FITTED", Corrections(2, 0, 1000, 0, 1, efa_ns=3000, ethernet_ns=0))


@pytest.mark.usefixtures("round_figures")
@pytest.mark.parametrize(
    ("kind", "algorithm", "inside_hops", "network_hops", "peers", "nic_share"),
    [
        # A ring of 4 × 8 has 28 hops inside and 4 across, and a part makes all but one. Eight rings share the bytes.
        ("all_gather", "ring", 27, 4, 0, 31 / 32 / 8),
        ("all_reduce", "ring", 54, 8, 0, 2 * 31 / 32 / 8),
        # Up a chain of 8 and two levels of servers, then down. The busiest server sends four halves.
        ("all_reduce", "tree", 14, 4, 0, 2 / 8),
        ("all_reduce", "in_switch", 4, 4, 0, 2 / 8),
        ("alltoall", "direct", 0, 1, 31, 24 / 32),
        ("sendrecv", "direct", 0, 1, 1, 1),
    ],
)
def test_a_time_is_the_longest_chain_and_the_busiest_nic(kind, algorithm, inside_hops, network_hops, peers, nic_share):
    chip = cluster("h100_sxm", 32, "inter_node_bw=10e9", "network=efa")
    start_ns = 120_000 + inside_hops * 1000 + network_hops * (10_000 + 2 * 3000) + peers * 2000
    assert alone(chip, GIB, kind, algorithm=algorithm)["total_ns"] == approx(start_ns + DRAINED * nic_share / 5)


@pytest.mark.usefixtures("round_figures")
def test_each_correction_adds_its_own_part(monkeypatch):
    chip = cluster("h100_sxm", 32, "inter_node_bw=10e9")
    monkeypatch.setattr(
        protocols, "FITTED", protocols.FITTED._replace(post_ns=700, fill_factor=3, many_servers_share=0.8)
    )
    ring_ns = 120_000 + 27 * 1000 + 4 * 10_000 + 31 * 700 + DRAINED * 31 / 32 / 8 / 5
    assert alone(chip, GIB, "all_gather")["total_ns"] == approx(ring_ns)
    # A tree's chunks stop growing at 256 MiB. Its eight NICs carry the bytes twice.
    start_ns = 120_000 + 14 * 1000 + 4 * 10_000
    for nbytes in (2**26, GIB):
        fill_ns = 3 * (start_ns * min(nbytes, 2**28) * 2 / 8 / 5) ** 0.5
        tree_ns = start_ns + fill_ns + (nbytes - 4096) * 2 / 8 / (5 * 0.8)
        assert alone(chip, nbytes, algorithm="tree")["total_ns"] == approx(tree_ns)


@pytest.mark.usefixtures("round_figures")
def test_other_traffic_and_slower_routes_slow_it():
    request = {"id": "c", "type": "sendrecv", "nbytes": GIB, "ranks": "*.gpu0"}
    shared = run(cluster("h100_sxm", 16), [request, dma("copy", "node0.gpu0", "node1.gpu0", 10 * GIB)])
    assert shared["c"]["total_ns"] == approx(132_000 - 4096 / 25 + GIB / 12.5)
    assert run(cluster("h100_sxm", 16, "p2p_latency=15e-6"), [request])["c"]["total_ns"] == approx(
        137_000 + DRAINED / 25
    )


@pytest.mark.usefixtures("round_figures")
def test_a_window_limits_the_payload_over_the_routes_own_round_trip():
    # 100 kB for each 20 µs is 5 GB/s, however long the collective takes to start.
    chip = identify("h100_sxm").topology(16, ["*.gpu0:outstanding_bytes=100 kB"])
    assert alone(chip, GIB, "sendrecv", ranks="*.gpu0")["total_ns"] == approx(132_000 - 4096 / 25 + GIB / 5)


def test_auto_changes_algorithm_and_protocol_with_size_and_says_why():
    small, large = (alone(cluster("h100_sxm", 16), nbytes) for nbytes in (1024, GIB))
    assert (small["algorithm"], small["protocol"]) == ("tree", "LL")
    assert small["reason"].startswith("lower latency: ") and small["reason"].endswith("for in_switch (Simple)")
    assert (large["algorithm"], large["protocol"]) == ("in_switch", "Simple")
    assert large["reason"].startswith("more bandwidth: ")
    assert alone(cluster("a100_sxm", 32), GIB)["algorithm"] == "ring"  # its switches do not reduce
    assert alone(cluster("h100_sxm", 8), GIB)["reason"] == "the calibrated algorithm"
    assert "reason" not in alone(cluster("h100_sxm", 16), GIB, algorithm="ring")


@pytest.mark.parametrize("kind", COLLECTIVE_TYPES)
@pytest.mark.parametrize("calibrated", [True, False])
def test_more_servers_are_never_quicker_for_a_small_message(kind, calibrated):
    chips = [cluster("b200_sxm", gpus, "inter_node_bw=800e9") for gpus in (8, 16, 24, 40)]
    times_ns = [alone(chip, 1024, kind, calibrated=calibrated)["total_ns"] for chip in chips]
    assert all(later >= earlier * (1 - 1e-9) for earlier, later in pairwise(times_ns))
    assert times_ns[1] > times_ns[0] or not calibrated


@pytest.mark.parametrize("name", ["a100_sxm", "gb200"])
@pytest.mark.parametrize("kind", ["all_reduce", "all_gather", "alltoall", "broadcast"])
def test_another_gpu_is_never_quicker_for_a_small_message(name, kind):
    times_ns = [alone(cluster(name, gpus), 1024, kind)["total_ns"] for gpus in (2, 3, 4, 5, 6, 8, 9, 16, 17, 32)]
    assert all(later >= earlier * (1 - 1e-9) for earlier, later in pairwise(times_ns))


@pytest.mark.parametrize("kind", ["all_reduce", "all_gather", "alltoall", "sendrecv"])
def test_a_narrower_link_in_a_rack_is_no_quicker_as_it_turns_into_a_nic(kind):
    chips = [cluster("gb200", 16, f"inter_node_bw={gbs}e9") for gbs in (900, 600, 300, 201, 200, 100)]
    times_ns = [alone(chip, GIB, kind)["total_ns"] for chip in chips]
    assert all(later >= earlier * (1 - 1e-9) for earlier, later in pairwise(times_ns))
    assert times_ns[-1] > times_ns[0]


def test_the_servers_switches_reduce_if_the_shared_one_is_behind_narrow_links():
    # Through the shared switch, each GPU would send the whole buffer at 200 GB/s. With trees between the servers, its
    # NVLink carries the buffer once. The longest chain takes 10 µs in a server and 10 µs a level, up and then down.
    result = alone(cluster("h100_sxm", 32, "inter_node_bw=200e9"), GIB, calibrated=False)
    assert (result["algorithm"], result["total_ns"]) == ("in_switch", approx(GIB / 450 + 6 * 10_000))


@pytest.mark.parametrize("calibrated", [True, False])
def test_networks_differ_in_latency(calibrated):
    chips = [cluster("h100_sxm", 16, f"network={network}") for network in ("infiniband", "roce", "efa")]
    infiniband, roce, efa = (alone(chip, 1024, calibrated=calibrated)["total_ns"] for chip in chips)
    assert infiniband < roce < efa / 2


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_narrower_nic_never_speeds_up_a_large_all_gather(calibrated):
    chips = [cluster("h100_sxm", 32, f"inter_node_bw={gbs}e9") for gbs in (450, 330, 320, 100, 50)]
    times_ns = [alone(chip, GIB, "all_gather", calibrated=calibrated)["total_ns"] for chip in chips]
    assert all(later >= earlier * 0.99 for earlier, later in pairwise(times_ns))


def test_an_all_to_all_keeps_to_its_rails_if_the_spines_are_narrow():
    flat = alone(cluster("h100_sxm", 32), 4 * GIB, "alltoall")
    rails = alone(cluster("h100_sxm", 32, "fabric=rail_optimised", "oversubscription=4"), 4 * GIB, "alltoall")
    assert (flat["algorithm"], rails["algorithm"]) == ("direct", "hierarchical")
    assert flat["total_ns"] < rails["total_ns"] == approx(flat["total_ns"], rel=0.001)


def test_the_transfers_grow_only_as_the_ranks_do():
    # Each GPU sends to its switch and hears back. Each of 8 rails has two trees of 127 hops, used up and down.
    result = alone(cluster("h100_sxm", 1024), GIB // 4)
    assert result["schedule"].startswith(f"{2 * 1024 + 8 * 2 * 127 * 2:,} transfers")


def test_a_log_from_two_servers_replaces_the_model_there_and_only_there():
    # Its 480 GB/s of bus bandwidth are more than a ring could get from eight NICs.
    chip, rows = cluster("h100_sxm", 16), [Timing(4**power, 90_000 + 4**power / 256) for power in range(5, 17)]
    fit = calibrate(chip, "all_reduce", 16, rows, "log")
    fitted = replace(chip, collectives=overlaid(chip.collectives, fit.calibrations))
    assert not fit.capped
    assert relative_errors(fitted, "all_reduce", 16, rows) == approx([0] * len(rows), abs=0.005)
    assert alone(fitted, GIB, ranks="node0.*") == alone(chip, GIB, ranks="node0.*")
