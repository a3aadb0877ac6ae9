"""Plans follow the graph. Each time is the bytes that must pass the narrowest cut, divided by its bandwidth."""

import json
import random

import pytest
import yaml
from building import run, topology
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.design.loading import identify
from aisim_gui.engine.planning.collectives.team import Team, wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.topology.overrides import with_overrides

SIZE = 720_000_000
RACKS = """\
data_dir: none
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 1e15}
node: {num_gpus_per_node: 2, intra_node_bw: 600e9, inter_node_bw: 600e9, num_gpus_per_rack: 6, inter_rack_bw: 20e9}
"""
ONE_NIC = """\
templates:
  box:
    nodes: {gpu: {kind: gpu, count: 4}, sw: {kind: switch}, pcie: {kind: bridge}, nic: {kind: nic}}
    links: [{src: gpu*, dst: sw, bw_gbs: 300}, {src: gpu*, dst: pcie, bw_gbs: 30}, {src: pcie, dst: nic, bw_gbs: 30}]
nodes: {box: {template: box, count: 2}, leaf: {kind: switch}}
links: [{src: box*.nic, dst: leaf, bw_gbs: 10}]
"""
LEVELS = "topology: [Switch, Switch, Switch]\nnpus_count: [2, 3, 4]\nbandwidth: [300, 60, 10]\nlatency: [0, 0, 0]\n"


@pytest.fixture
def aisim_run(tmp_path, capsys):
    def aisim_run(chip, kind="all_reduce", *flags, name="chip.yaml", **keys):
        (tmp_path / name).write_text(chip if isinstance(chip, str) else yaml.safe_dump(chip))
        (tmp_path / "work.yaml").write_text(yaml.safe_dump({"transactions": [{"type": kind, "nbytes": SIZE} | keys]}))
        assert main(["run", str(tmp_path / name), str(tmp_path / "work.yaml"), "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)["transactions"][0]["total_ns"]

    return aisim_run


def team_of(chip):
    wiring = wiring_of(Router(Fabric(chip)))
    return Team(wiring, wiring.accelerators)


def test_rings_use_every_nic_of_a_rack(aisim_run):
    assert aisim_run(RACKS, "all_reduce", "--gpus", "18", algorithm="ring") == approx(2 * 17 / 18 * SIZE / (6 * 20))


def test_hierarchical_takes_one_level_after_another(aisim_run):
    levels_ns = 2 * SIZE * (1 / 2 / 300 + 1 / 2 * 2 / 3 / 60 + 1 / 6 * 3 / 4 / 10)
    arguments = LEVELS, "all_reduce", "--assume", "bandwidth_unit=GB/s"
    assert aisim_run(*arguments, name="net.yml", algorithm="hierarchical") == approx(levels_ns)
    # A ring overlaps the levels, and leaves each group of six by all its six links.
    assert aisim_run(*arguments, name="net.yml") == approx(2 * 23 / 24 * SIZE / (6 * 10), rel=0.02)


@pytest.mark.parametrize("kind", ["all_reduce", "broadcast", "reduce"])
def test_a_tree_crosses_between_servers_once(aisim_run, kind):
    assert aisim_run(ONE_NIC, kind, algorithm="tree") == approx(SIZE / 10)


def test_rings_fill_all_three_links_of_four_gpus(aisim_run, graphs):
    chip = graphs.wired(4, [(a, b) for a in range(4) for b in range(a)], latency_ns=0)
    assert aisim_run(chip, "broadcast") == approx(SIZE / 300)
    assert aisim_run(chip, "all_gather", algorithm="ring") == approx(3 / 4 * SIZE / 300)


@pytest.mark.parametrize(
    ("side", "routing", "tolerance"),
    [(4, "dimension_order", 1e-6), (6, "dimension_order", 1e-6), (6, "shortest", 0.05), (10, "shortest", 0.05)],
)
def test_half_way_traffic_goes_both_ways_round_a_torus(aisim_run, side, routing, tolerance):
    chip = {
        "system": {"routing": routing},
        "nodes": {"npu": {"kind": "gpu", "transit": True, "grid": [side, side]}},
        "links": [{"connect": "torus", "among": "npu*", "bw_gbs": 40}],
    }
    # Half of the ranks send half of their bytes over the 2 × side links that halve the torus.
    assert aisim_run(chip, "alltoall") == approx(side**2 / 4 * SIZE / (2 * side * 40), rel=tolerance)


@pytest.mark.parametrize("far_ns", [0, 30])
def test_parallel_switches_add_up(aisim_run, graphs, far_ns):
    planes = {"a": (90, 0), "b": (90, 0), "c": (60, far_ns)}
    chip = graphs.wired(4, [], {name: {"kind": "switch"} for name in planes})
    chip["links"] = [
        {"src": "g*", "dst": name, "bw_gbs": bw_gbs, "latency_ns": ns} for name, (bw_gbs, ns) in planes.items()
    ]
    assert aisim_run(chip) == approx(2 * 3 / 4 * SIZE / 240, rel=1e-4)


def test_so_do_parallel_switches_that_reduce(aisim_run, graphs):
    switches = {name: {"kind": "switch", "reduces": True} for name in "ab"}
    chip = graphs.wired(4, [(rank, name) for rank in range(4) for name in switches], switches, latency_ns=0)
    assert aisim_run(chip) == approx(SIZE / 200)


def test_switches_reduce_in_each_server_with_a_tree_between(aisim_run, graphs):
    chip = graphs.servers(4, 4)
    chip["nodes"] |= {"spine": {"kind": "switch"}} | {f"s{at}.sw": {"kind": "switch", "reduces": True} for at in (0, 1)}
    assert aisim_run(chip, algorithm="in_switch") == approx(SIZE / (4 * 10))


def railed(servers, size):
    """Each GPU has 100 GB/s to its server's switch, and 10 GB/s to its rail's switch. Rails do not meet."""
    gpus = [(server, seat) for server in range(servers) for seat in range(size)]
    links = [(f"s{s}.g{g}", end, bw) for s, g in gpus for end, bw in ((f"s{s}.sw", 100), (f"rail{g}", 10))]
    return {
        "nodes": {src: {"kind": "gpu"} for src, _, _ in links} | {dst: {"kind": "switch"} for _, dst, _ in links},
        "links": [{"src": src, "dst": dst, "bw_gbs": bw_gbs, "latency_ns": 100} for src, dst, bw_gbs in links],
    }


@pytest.mark.parametrize("algorithm", ["ring", "tree", "hierarchical"])
def test_names_and_file_order_change_nothing(algorithm):
    chip, request = railed(4, 3), [{"id": "c", "type": "all_reduce", "nbytes": SIZE, "algorithm": algorithm}]
    shuffled = random.Random(1).sample(list(chip["nodes"]), len(chip["nodes"]))
    names = {name: f"x{number}" for number, name in enumerate(shuffled)}
    renamed = {
        "nodes": {names[name]: chip["nodes"][name] for name in shuffled},
        "links": [link | {"src": names[link["src"]], "dst": names[link["dst"]]} for link in chip["links"]],
    }
    assert run(renamed, request)["c"]["total_ns"] == approx(run(chip, request)["c"]["total_ns"])


@pytest.mark.parametrize("seed", range(3))
def test_rails_line_up_over_three_levels_in_any_file_order(aisim_run, tmp_path, capsys, seed):
    (tmp_path / "net.yml").write_text(LEVELS.replace("2, 3, 4", "4, 6, 2").replace("300, 60", "400, 100"))
    assert main(["expand", str(tmp_path / "net.yml"), "--json", "--assume", "bandwidth_unit=GB/s"]) == 0
    chip = json.loads(capsys.readouterr().out)
    chip["nodes"] = dict(random.Random(seed).sample(list(chip["nodes"].items()), len(chip["nodes"])))
    # The buffer passes once each way between the two halves, over 24 rails of 10 GB/s.
    assert aisim_run(json.dumps(chip), name="chip.json", algorithm="tree") == approx(SIZE / 240)


def test_levels_are_found_at_any_depth_and_one_slow_link_makes_none(graphs):
    pods = identify("h100_sxm").topology(64, ["node:fabric=rail_optimised", "node:nodes_per_leaf=4"])
    assert team_of(pods).whole.shape == (2, 4, 8)
    assert team_of(identify("gb200").topology(144)).whole.shape == (2, 18, 4)
    slowed = with_overrides(topology(graphs.servers(4, 4, 4)), ["s0.g1->s0.sw:bw_gbs=50"])
    assert team_of(slowed).whole.shape == (3, 4)


def test_auto_pipelines_a_ring_too_long_to_step_through(graphs):
    result = run(graphs.ring(200), [{"id": "c", "type": "all_reduce", "nbytes": SIZE}])["c"]
    assert result["total_ns"] == approx(398 * (1000 + SIZE / 200 / 2 / 100))
    assert result["schedule"].startswith("400 transfers, 2 channels, pipelined")
