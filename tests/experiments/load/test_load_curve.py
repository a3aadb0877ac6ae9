import json

import pytest
from building import problems, topology
from networks import grid, grid_topology, one_way_ring
from pytest import approx

from aisim_gui import Study
from aisim_gui.cli.entry import main
from aisim_gui.experiments.load.curve import load_curve
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.topology.traffic import parse_pattern

# BookSim 2 gives this configuration 25.5 cycles at zero load, 29.39 at a load of 0.16, and a saturation of 0.320.
BOOKSIM = """\
topology = mesh; k = 4; routing_function = dim_order; num_vcs = 2; vc_buf_size = 2; packet_size = 4;
vc_allocator = separable_input_first; sw_allocator = separable_input_first; injection_rate = 0.04;
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "mesh.cfg").write_text(BOOKSIM)
    return str(tmp_path / "mesh.cfg")


def printed(capsys, *arguments):
    assert main(["load", *arguments]) == 0
    return capsys.readouterr().out


def test_the_curve_of_a_booksim_configuration_is_booksims(config, capsys):
    curve = json.loads(printed(capsys, config, "--json", "--cycles", "30000", "--jobs", "1"))
    assert (curve["engine"], curve["zero_load_ns"], curve["saturation"]) == ("packets", 25.5, approx(0.32, rel=0.04))
    points = {point["rate"]: point for point in curve["points"]}
    assert list(points) == sorted(points) and points[max(points)]["latency_ns"] > 3 * 25.5
    assert (points[0.16]["latency_ns"], points[0.16]["accepted"]) == (approx(29.39, rel=0.02), approx(0.16, rel=0.01))


def test_points_are_the_same_in_any_process_and_from_python(config, capsys):
    flags = config, "--rates", "0.2,10%", "--cycles", "2e3"
    curve = json.loads(printed(capsys, *flags, "--json", "--jobs", "2"))
    assert curve == {"format": 1} | json.loads(json.dumps(Study(config).load_curve(rates=[0.2, 0.1], cycles=2000)))
    assert [point["rate"] for point in curve["points"]] == [0.2, 0.1] and curve["saturation"] is None
    assert curve != json.loads(printed(capsys, *flags, "--json", "--jobs", "1", "--set", "system:seed=5"))
    assert printed(capsys, *flags, "--csv", "--jobs", "1").splitlines()[1].startswith("0.2,")
    assert "uniform traffic on packets: 25.5 ns at zero load." in printed(capsys, *flags, "--jobs", "1")


def test_a_source_is_a_queue_with_a_fixed_service_time():
    """Each tile sends to itself. With a chance p of a packet of S flits, the mean wait is pS(S − 1) / 2(1 − pS)."""
    test = LoadTest(grid_topology(size=(2, 2), router_ns=2), "packets", parse_pattern("tornado"), 200_000)
    for point in load_curve(test, [0.2, 0.6]).points:
        assert point.latency_ns == approx(8 + point.rate * 3 / 2 / (1 - point.rate), rel=0.01)
    assert test.bench.zero_load_ns == 8


@pytest.mark.parametrize("engine", ["flows", "packets"])
def test_overload_is_a_result(engine):
    """Sixteen senders share one link, so each gets a sixteenth."""
    curve = load_curve(LoadTest(grid_topology(), engine, parse_pattern("hotspot:t5.n"), 8000), [0.03, 0.5, 3])
    assert [point.overloaded for point in curve.points] == [False, True, True]
    assert [point.accepted for point in curve.points] == approx([0.03, 1 / 16, 1 / 16], rel=0.08)


def test_a_run_that_is_shorter_than_a_route_is_not_overloaded():
    (point,) = load_curve(LoadTest(grid_topology(size=(8, 8), link_ns=30), "packets", cycles=200), [0.1]).points
    assert not point.overloaded and point.accepted > 0.03


def test_flows_saturate_at_the_capacity_of_the_bisection_and_packets_sooner():
    """On a line of 8, a quarter of all traffic crosses the middle in each direction: 8 × rate / 4 = 1."""
    flows, packets = (
        load_curve(LoadTest(grid_topology(size=(8, 1), vcs=1), each, effort=0.1)) for each in ("flows", "packets")
    )
    assert flows.zero_load_ns == packets.zero_load_ns == approx(10 + 5 * 63 / 24)
    assert 0.44 < flows.saturation <= 0.5 and 0.2 < packets.saturation < 0.5 * 4 / 6


def test_a_deadlock_under_load_is_a_point_with_its_circle():
    curve = load_curve(LoadTest(topology(one_way_ring(4, vcs=1, buffer_flits=2)), "packets", cycles=5000), [0.9])
    assert "can deadlock" in curve.warning
    assert curve.points[0].overloaded and sorted(curve.points[0].deadlock) == ["r0->r1", "r1->r2", "r2->r3", "r3->r0"]


def test_the_saturation_is_never_above_a_deadlock():
    curve = load_curve(LoadTest(topology(one_way_ring(8, vcs=1, buffer_flits=2)), "packets", effort=0.03))
    assert 0 < curve.saturation <= min(point.rate for point in curve.points if point.deadlock)


@pytest.mark.parametrize("name", bundled("topology"))
def test_every_bundled_chip_takes_a_light_load_at_its_formula(name):
    chip = Study(name)._result.fabric.topology
    flows, packets = (load_curve(LoadTest(chip, each, effort=0.02), [0.002]) for each in ("flows", "packets"))
    assert packets.zero_load_ns == approx(flows.zero_load_ns, rel=0.05, abs=8)
    assert packets.points[0].p50_ns < 2 * packets.zero_load_ns and not packets.points[0].overloaded


def test_a_workload_is_traffic_too(capsys):
    curve = json.loads(printed(capsys, "five_node", "--traffic", "five_node_tour", "--rates", "0.1", "--json"))
    assert curve == {"format": 1} | Study("five_node").load_curve("workload", [0.1]) | {"points": curve["points"]}
    assert curve["traffic"] == "workload" and curve["points"][0]["latency_ns"] > curve["zero_load_ns"] > 100


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"rates": [0.0]}, "a rate is a share of a sender's link"),
        ({"rates": [float("nan")]}, "a rate is a share of a sender's link"),
        ({"rates": []}, "give 1 to 1,000 rates"),
        ({"cycles": 5}, "must be from 100 to 100,000,000"),
        ({"rates": [1e-6], "cycles": 100}, "no packet was made after the warm-up"),
        ({"engine": "flits"}, "there is no engine 'flits'"),
        ({"traffic": "missing.txt"}, "missing.txt"),
    ],
)
def test_refusals(config, keys, cause):
    assert cause in problems(lambda: Study(config).load_curve(**keys))[0]


def test_run_sweep_and_compare_take_the_engine(tmp_path, capsys):
    """One flit of buffer passes a flit in each credit loop of 5 cycles, so 4 flits lose 12 cycles."""
    chip, work = tmp_path / "chip.json", tmp_path / "work.csv"
    chip.write_text(json.dumps(grid(engine="flows", flit_bytes=16, buffer_flits=1)))
    work.write_text("src,dst,nbytes\nt0.n,t1.n,64\n")

    def answer(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert [answer("run", chip, work, *flags)["makespan_ns"] for flags in ((), ("--engine", "packets"))] == [15, 27]
    points = answer("sweep", chip, work, "--engine=packets", "--vary=system:buffer_flits=1,2,8", "--jobs=1")["points"]
    assert [point["makespan_ns"] for point in points] == [27, 18, 15]
    (design,) = answer("compare", chip, "--workload", work, "--engine=packets", "--jobs=1")["designs"]
    assert design["runs"][0]["makespan_ns"] == 27
    best = answer("run", chip, work, "--engine=packets", "--advice")["verdict"]["best_change"]
    assert (best["changes"], best["makespan_ns"]) == (["system:buffer_flits=2"], 18)


@pytest.mark.parametrize("engine", ["flows", "packets"])
def test_a_pattern_shares_controllers_but_skips_a_senders_own_limits(engine):
    nodes = {"pe": {"kind": "pe_dma", "outstanding_bytes": 1, "issue_ns": 1000}, "noc": {"kind": "router"}}
    nodes |= {name: {"kind": "hbm", "bw_gbs": 4} for name in ("port0", "port1")}
    links = [{"src": "noc", "dst": ["pe", "port*"], "bw_gbs": 16, "latency_ns": 2}]
    chip = topology({"nodes": nodes, "links": links, "controllers": {"bank": {"among": "port*"}}})
    point = LoadTest(chip, engine=engine, offered=parse_pattern("memory"), cycles=4000).bench.run(0.4)
    assert point.accepted == approx(4 / 16, rel=0.05)
