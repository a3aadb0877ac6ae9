"""The bundled machines against their published figures and measurements, and the ways into a GPU's die."""

import json
from statistics import fmean

import pytest
from building import run, topology
from pytest import approx

from aisim_gui import InputError, Study, load_system
from aisim_gui.cli.entry import main
from aisim_gui.design.dies import die_of_system
from aisim_gui.design.loading import identify, load_topology
from aisim_gui.operators import Pricer
from aisim_gui.spec.operators import P2P
from aisim_gui.spec.topology.topology import matching

DIE = "params:\n  bw: 100 GB/s  # fitted: to my board\nnodes: {hbm: {kind: hbm, bw_gbs: $bw}}\n"


@pytest.mark.parametrize(
    ("name", "pes", "stacks", "tflops"),
    [
        ("h100_die", 132, 5, 989),
        ("h200_die", 132, 6, 989),
        ("a100_die", 108, 5, 312),
        ("gh200", 132, 6, 989),
        ("mi300x", 304, 8, 1307.4),
        ("tpu_v4_die", 2, 4, 275),
        ("tpu_v5p_die", 2, 6, 459),
    ],
)
def test_a_die_has_its_published_counts_and_a_source_for_every_parameter(name, pes, stacks, tflops):
    study, die = Study(name), load_topology(name)
    assert (len(matching("*.pe_dma", die.nodes)), len(matching("*hbm*", die.nodes))) == (pes, stacks)
    assert sum(node.spec.bfloat16_tc_flops or 0 for node in die.nodes.values()) == approx(tflops * 1e12, rel=1e-4)
    assert list(study.sources()) == [parameter for parameter, _ in die.parameters]


@pytest.mark.parametrize(
    ("name", "load_ns", "read_gbs", "write_gbs"),
    [("a100_die", 391, 1776, 1908), ("gh200", 346, 2775, 3944), ("mi300x", 434, 4199, 4849)],
)
def test_hbm_latency_and_bandwidth_are_within_a_tenth_of_gpu_benches(name, load_ns, read_gbs, write_gbs):
    die = load_topology(name)

    def each_pair(**keys):
        return list(run(die, [{"generate": "burst", **keys}]).values())

    def rate_gbs(rows):
        return sum(row["nbytes"] for row in rows) / max(row["total_ns"] for row in rows)

    reads = {"type": "dma_read", "src": "hbm*", "dst": "*.pe_dma"}
    assert fmean(row["formula_ns"] for row in each_pair(**reads, nbytes=64)) == approx(load_ns, rel=0.1)
    assert rate_gbs(each_pair(**reads, nbytes=2**20)) == approx(read_gbs, rel=0.1)
    assert rate_gbs(each_pair(src="*.pe_dma", dst="hbm*", nbytes=2**20)) == approx(write_gbs, rel=0.1)


def test_a_load_from_a_far_stack_passes_both_halves_of_l2_however_slow_their_link():
    die = identify("h100_die").topology(overrides=["params:l2_link_latency=1 ms", "params:launch_overhead=0 ns"])
    load = run(die, [{"type": "dma_read", "src": "hbm4", "dst": "gpc0.sm0.pe_dma", "nbytes": 64}])["t0"]
    assert load["path"] == ["gpc0.sm0.pe_dma", "gpc0.xbar", "l2_0", "l2_1", "hbm4"]


@pytest.mark.parametrize(
    ("sizes", "links"),
    [((4, 4, 4), 3 * 64), ((4, 4, 8), 3 * 128), ((2, 2, 1), 4), ((4, 4, 2), 24 + 24 + 16), ((4, 4, 6), 72 + 72 + 80)],
)
def test_a_tpu_slice_wraps_only_in_whole_cubes(sizes, links):
    changes = [f"params:size_{axis}={size}" for axis, size in zip("xyz", sizes, strict=True)]
    assert len(identify("tpu_v4").topology(overrides=changes).links) == links


def test_wrap_multiple_needs_something_that_wraps():
    with pytest.raises(InputError, match="wrap_multiple: applies only with `connect:` ring or torus"):
        topology("nodes: {r: {kind: router, count: 4}}\nlinks: [{connect: chain, among: r*, wrap_multiple: 4}]")


@pytest.mark.parametrize(
    ("name", "measured_gbs"), [("h100_sxm", 376), ("h200_sxm", 396), ("a100_sxm", 274), ("mi300x_board", 48.65)]
)
def test_a_peer_copy_is_within_a_twentieth_of_its_measurement(name, measured_gbs):
    machine = load_topology(name)
    src, dst, *_ = matching("*gpu?", machine.nodes)
    copy = run(machine, [{"src": src, "dst": dst, "nbytes": 2**28}])["t0"]
    assert 2**28 / copy["total_ns"] == approx(measured_gbs, rel=0.05)


@pytest.mark.parametrize(("name", "rate_gbs"), [("h100_sxm", 450 * 0.847), ("gb200", 900)])
def test_a_pipeline_hop_is_priced_as_it_runs(name, rate_gbs):
    machine, hop = load_topology(name), P2P(tokens=8192, hidden=8192, link="intra_node")
    src, dst, *_ = matching("*gpu?", machine.nodes)
    run_ns = run(machine, [{"src": src, "dst": dst, "nbytes": 2**27}])["t0"]["total_ns"]
    assert Pricer(load_system(name)).price(hop).latency_ms * 1e6 == approx(run_ns) == 2**27 / rate_gbs + 10_000


def test_a_system_names_its_die_or_none():
    assert die_of_system(load_system("a100_sxm")).stem == "a100_die"
    assert die_of_system(load_system("gb200")) is None


def test_inside_runs_a_command_on_the_die(capsys):
    assert (
        main(["expand", "h200_sxm", "--gpus", "16", "--inside", "node1.gpu7", "--set", "hbm0:bw_gbs=7", "--json"]) == 0
    )
    flat = json.loads(capsys.readouterr().out)
    assert (flat["name"], flat["nodes"]["hbm0"]["bw_gbs"]) == ("h200_die", 7)


@pytest.fixture
def board(tmp_path):
    (tmp_path / "mine.yaml").write_text(DIE)
    nodes = "nodes:\n  a: {kind: gpu, die: mine.yaml}\n  b: {kind: gpu, die: h100_dye}\n  c: {kind: gpu}\n"
    (tmp_path / "board.yaml").write_text(nodes + "links: [{src: a, dst: b, bw_gbs: 10}]\n")
    (tmp_path / "copy.yaml").write_text("transactions: [{src: a, dst: b, nbytes: 1000}]\n")
    return Study(tmp_path / "board.yaml", tmp_path / "copy.yaml")


def test_a_die_of_ones_own_opens_with_an_empty_workload_and_each_design_keeps_its_edits(board):
    board.set("a->b:bw_gbs=20")
    board.open_die()
    assert (board.designs, board.transactions()) == (["board", "mine"], [])
    assert board.sources() == {"bw": "fitted: to my board"}
    board.add_entry(src="hbm", dst="hbm", nbytes=1000)
    board.set("params:bw=200 GB/s")
    board.rename("design", "board", "tray")
    board.leave_die()
    assert board.makespan_ns == 50
    board.open("mine")
    assert board.makespan_ns == 5


@pytest.mark.parametrize(
    ("gpu", "message"),
    [
        ("b", "board.yaml:3: die: 'h100_dye' is neither a bundled topology nor a file.*did you mean 'h100_die'"),
        ("c", "'c' has no die; give a gpu the key die"),
        ("z", "has no node 'z'"),
    ],
)
def test_a_die_that_cannot_be_found_changes_nothing(board, gpu, message):
    with pytest.raises(InputError, match=message):
        board.open_die(gpu)
    assert (board.designs, board.makespan_ns) == (["board"], 100)


def test_a_broken_die_changes_nothing_and_has_no_way_back(board, tmp_path):
    (tmp_path / "mine.yaml").write_text(DIE.replace("kind: hbm", "kind: hmb"))
    with pytest.raises(InputError, match=r"mine\.yaml:3: .*kind"):
        board.open_die("a")
    assert (board.designs, board.makespan_ns) == (["board"], 100)
    with pytest.raises(InputError, match="was not opened as a die"):
        board.leave_die()


@pytest.mark.parametrize("opens_first", [False, True])
def test_a_study_holds_a_die_of_the_users_own(tmp_path, opens_first):
    (tmp_path / "board").mkdir()
    (tmp_path / "die.yaml").write_text(DIE)
    (tmp_path / "board/board.yaml").write_text("nodes: {gpu0: {kind: gpu, die: ../die.yaml}}")
    study = Study(tmp_path / "board/board.yaml")
    if opens_first:
        study.open_die()
        study.set("params:bw=50 GB/s")
        study.leave_die()
    study.save(tmp_path / "first.aisim")
    (tmp_path / "die.yaml").unlink()
    Study(tmp_path / "first.aisim").save(tmp_path / "second.aisim")
    study = Study(tmp_path / "second.aisim")
    study.open_die()
    study.add_entry(src="hbm", dst="hbm", nbytes=1000)
    assert (len(study.designs), study.makespan_ns) == (2, approx(20 if opens_first else 10))


def test_a_tpu_slice_is_never_said_to_have_gpus(capsys):
    assert main(["run", "tpu_v4", "tpu_v4_tour"]) == 0
    assert main(["step", "tpu_v4", "Qwen3-0.6B", "--batch", "1", "--isl", "8"]) == 2
    said = "".join(capsys.readouterr())
    assert "TPU → TPU links" in said and "these TPUs" in said and "GPU" not in said
