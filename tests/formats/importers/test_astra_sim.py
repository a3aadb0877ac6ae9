import json

import pytest


def network(shapes, counts, bandwidths="50", latencies="500"):
    return f"topology: [{shapes}]\nnpus_count: [{counts}]\nbandwidth: [{bandwidths}]\nlatency: [{latencies}]\n"


def test_bandwidth_is_binary_unless_corrected_or_written_with_a_unit(opened):
    # 1 MiB at 50 × 2^30 B/s is 10^9 / 51,200 ns.
    assert opened(network("Ring", 8)).time_ns(2**20, "npu0>npu1") == 500 + 19531.25
    assert opened(network("Ring", 8), bandwidth_unit="GB/s").time_ns(5000, "npu0>npu1") == 500 + 100
    assert opened(network("Ring", 8, "400 Gb/s", "1 us")).time_ns(5000, "npu0>npu1") == 1000 + 100


@pytest.mark.parametrize(
    ("shape", "hops", "drain_to_both_sides_ns"),
    [("Ring", [1, 4, 2], 100), ("Switch", [2, 2, 2], 200), ("FullyConnected", [1, 1, 1], 100)],
)
def test_shapes_differ_as_their_hops_and_ports_say(opened, shape, hops, drain_to_both_sides_ns):
    chip = opened(network(shape, 8), bandwidth_unit="GB/s")
    assert [chip.time_ns(5000, f"npu0>npu{dst}") for dst in (1, 4, 6)] == [500 * count + 100 for count in hops]
    assert chip.times_ns(5000, "npu0>npu1", "npu0>npu7") == pytest.approx([500 * hops[0] + drain_to_both_sides_ns] * 2)


def test_first_dimension_varies_fastest_and_npus_forward(opened):
    chip = opened("astra.yml", bandwidth_unit="GB/s")
    assert chip.of_kind("gpu") == [f"group{npu // 4}.npu{npu}" for npu in range(8)]
    assert chip.time_ns(1000, "npu1>npu2") == 2 * 200 + 10
    assert chip.time_ns(1000, "npu1>npu5") == 1000 + 40
    assert chip.time_ns(1000, "npu1>npu6") == 2 * 200 + 1000 + 40


def test_routes_take_the_first_dimension_first(opened):
    chip = opened(network("Ring, Ring", "4, 4", "1, 1", "1, 1"))
    assert (chip.path("npu0>npu5"), chip.path("npu5>npu0")) == ("npu0 npu1 npu5", "npu5 npu4 npu0")


def test_an_outer_switch_joins_only_the_npus_in_the_same_place(opened):
    chip = opened(network("Ring, Ring, Switch", "2, 1, 3", "1, 1, 1", "1, 50, 10"))
    assert (chip.path("npu0>npu4"), chip.path("npu1>npu3")) == ("npu0 switch0 npu4", "npu1 switch1 npu3")
    assert len(chip.topology.links) == 3 + 6


def test_figures_keep_their_lines(opened):
    written = opened("astra.yml").links("npu0", "npu4")[0].written
    assert (written.line_of("bw_gbs"), written.line_of("latency_ns")) == (4, 5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (network("Ring", 4, "tbd", "tbd"), "3: bandwidth: expected a number, found 'tbd'\npasted:4: latency: expected"),
        (network("Rign", 4), "1: topology: unknown value 'Rign'; did you mean 'Ring'?"),
        (network("Ring", "4, 2"), "2: npus_count: needs one value for each dimension: it has 2, and topology has 1"),
        (network("Ring", 4, "0"), "3: bandwidth: must be more than zero"),
        (network("Ring", 4).replace("npus_count", "npu_count"), "2: npu_count: unknown key; did you mean 'npus_count'"),
        (network("Ring", "1e12"), "2: npus_count: this makes 1,000,000,000,000 nodes, past the limit"),
        (network("FullyConnected", 3000), "2: npus_count: this makes 4,498,500 links, past the limit"),
    ],
)
def test_refusals(refusal, text, expected):
    assert f"pasted:{expected}" in refusal(text)


def old_network(shapes, counts, **keys):
    lists = {"topologies_per_dim": shapes, "units_count": counts, "link_bandwidth": [25] * len(counts)}
    lists |= {"link_latency": [400] * len(counts)} | keys
    return json.dumps({key.replace("_", "-"): value for key, value in lists.items() if value}, indent=1)


@pytest.mark.parametrize(
    ("shape", "size", "head_ns", "gbs"),
    [("Switch", 4, 800 + 20 + 7, 150), ("Ring", 4, 420, 75), ("Ring", 2, 420, 150), ("FullyConnected", 4, 420, 50)],
)
def test_the_older_json_deals_an_npus_links_among_its_neighbours(opened, shape, size, head_ns, gbs):
    chip = opened(old_network([shape], [size], links_count=[6], nic_latency=[10], router_latency=[7]))
    assert chip.time_ns(3000, "npu0>npu1") == head_ns + 3000 / gbs


def test_the_older_json_may_name_a_whole_topology(opened):
    chip = opened(old_network(None, [4, 4], topology_name="Torus2D", link_latency=[400], hbm_scale=[1]))
    assert chip.time_ns(2500, "npu0>npu5") == 2 * 400 + 100
    assert "HBM" in chip.notes[0]


NS3 = """6 3 5
3 4 5
0 3 200Gbps 0.005ms 0
1 3 8000000000 1e-6 0
2 4 400Gbps 25ns 0.01
3 4 100Gbps 1us 0
4 3 100Gbps 1us 0
4 5 100Gbps 1us 0

First line: total node #, switch node #, link #
"""


@pytest.mark.parametrize("header", ["6 3 5", "6 2 1 2 5 H100"])
def test_an_ns3_topology(opened, header):
    chip = opened(NS3, ("6 3 5", header))
    assert chip.of_kind("gpu") == ["npu0", "npu1", "npu2"] and chip.topology.routing == "hashed"
    assert chip.time_ns(1000, "npu0>npu1") == 5000 + 1000 + 1000
    assert chip.time_ns(1000, "npu0>npu2") == 5000 + 1000 + 25 + 80
    assert len(chip.links("switch3", "switch4")) == 2
    assert [note.split(" (")[1] for note in chip.notes] == ["line 5)", "line 8)"]


def test_an_ns3_topology_without_switches(opened):
    assert opened("2 0 1\n\n0 1 8Gbps 1us 0\n").time_ns(1000, "npu0>npu1") == 2000


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (old_network(["Ring"], [4], dimensions_count=2), "dimensions-count: is 2, but the lists have 1"),
        (old_network(["Ring"], [4], link_count=[2]), "link-count: unknown key; did you mean 'links-count'"),
        (old_network(["Ring"], [4], links_count=[2, 2]), "links-count: needs one value for each dimension"),
        (NS3.replace("6 3 5", "6 3 9"), "1: counts: promises 9 links"),
        (NS3.replace("6 3 5", "6 4 5"), "1: counts: gives the switches as 4, but the list has 3"),
        (NS3.replace("6 3 5", "9999999999 3 5"), "1: counts: this makes 9,999,999,999 nodes"),
        (NS3.replace("2 4 400", "2 6 400"), "5: link: there is no node 6"),
        (NS3.replace("25ns", "25nz"), "5: delay: unknown unit 'nz'"),
    ],
)
def test_refusals_of_the_other_formats(refusal, text, expected):
    assert expected in refusal(text)
