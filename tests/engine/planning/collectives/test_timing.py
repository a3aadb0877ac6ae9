"""Times derived by hand. A link is 100 GB/s and 1000 ns, so a step through a switch has a head of 2000 ns."""

from dataclasses import replace

import pytest
from building import assert_problems, dma, problems, run, topology, traced, workload
from pytest import approx

from aisim_gui.analysis.result import Result
from aisim_gui.design.loading import load_topology
from aisim_gui.experiments.graph_engine import GraphEngine
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES
from aisim_gui.spec.topology.overrides import with_overrides
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.saving import save_workload

SIZE = 2_400_000
WHOLE_NS = SIZE / 100  # the whole buffer over one link


def collective(kind="all_reduce", algorithm="ring", nbytes=SIZE, **more):
    return {"id": "c", "type": kind, "algorithm": algorithm, "nbytes": nbytes, **more}


def alone(chip, *arguments, **more):
    return run(chip, [collective(*arguments, **more)])["c"]


@pytest.mark.parametrize(
    ("kind", "algorithm", "count", "head_ns", "wholes"),
    [
        ("all_reduce", "ring", 8, 14 * 2000, 14 / 8),
        ("all_reduce", "ring", 5, 8 * 2000, 8 / 5),
        ("all_gather", "ring", 8, 7 * 2000, 7 / 8),
        ("reduce_scatter", "ring", 3, 2 * 2000, 2 / 3),
        ("alltoall", "ring", 4, 3 * 2000, 3 / 4),
        ("broadcast", "ring", 8, 7 * 2000, 1),
        ("all_reduce", "halving_doubling", 8, 6 * 2000, 14 / 8),
        ("all_reduce", "halving_doubling", 6, 6 * 2000, 10 / 6),
        ("alltoall", "halving_doubling", 8, 3 * 2000, 3 / 2),
        ("all_reduce", "direct", 8, 2 * 2000, 14 / 8),
        ("alltoall", "direct", 8, 2000, 7 / 8),
        ("broadcast", "direct", 4, 2000, 3),
        ("all_reduce", "in_switch", 8, 2 * 1000, 1),
        ("broadcast", "in_switch", 8, 2 * 1000, 1),
        ("all_gather", "in_switch", 8, 2 * 1000, 7 / 8),
        ("reduce", "ring", 8, 7 * 2000, 1),
        ("reduce", "in_switch", 8, 2 * 1000, 1),
        ("reduce", "direct", 4, 2000, 3),
        ("gather", "direct", 4, 2000, 3 / 4),
        ("scatter", "direct", 8, 2000, 7 / 8),
        ("sendrecv", "direct", 5, 2000, 1),
        # The root sends a half to each, which passes it to the other.
        ("broadcast", "tree", 3, 2 * 2000, 1),
    ],
)
def test_on_a_switch(graphs, kind, algorithm, count, head_ns, wholes):
    result = alone(graphs.switch(count, reduces=True), kind, algorithm)
    assert result["total_ns"] == approx(head_ns + wholes * WHOLE_NS)
    assert (result["algorithm"], result["calibration"], result["nbytes"]) == (algorithm, "datasheet", SIZE)


@pytest.mark.parametrize(
    ("sizes", "nbytes", "busiest_bytes", "transfers"),
    [
        ([[0, 100, 200], [0, 900, 500], [0, 0, 0]], 1400, 700, "3 transfers"),  # g2 takes in 200 + 500
        (["1 kB", 0, 300], 1300, 2000, "4 transfers"),  # g0 takes in 1000 from each
    ],
)
def test_an_uneven_all_to_all_lasts_as_long_as_its_busiest_port(graphs, sizes, nbytes, busiest_bytes, transfers):
    result = run(graphs.switch(3), [{"id": "c", "type": "alltoall", "sizes": sizes}])["c"]
    assert (result["total_ns"], result["nbytes"]) == (approx(2000 + busiest_bytes / 100), nbytes)
    assert result["schedule"].startswith(transfers)


def test_ranks_that_keep_all_their_data_take_no_time(graphs):
    assert run(graphs.switch(2), [{"id": "c", "type": "alltoall", "sizes": [[5, 0], [0, 5]]}])["c"]["total_ns"] == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sizes: [1, 2]", "sizes: a row has 2 sizes for 3 ranks"),
        ("sizes: []", "sizes: a row has 0 sizes for 3 ranks"),
        ("sizes: [[1, 2, 3], [1, 2, 3]]", "sizes: has 2 rows for 3 ranks"),
        ("sizes: [1, -2, 3]", "sizes"),
        ("sizes: [1, 2, 3], nbytes: 6", "remove nbytes"),
        ("sizes: [1, 2, 3], algorithm: ring", "remove `algorithm: ring`"),
        ("ranks: 'g*'", "nbytes is required"),
    ],
)
def test_mistakes_in_uneven_sizes(graphs, keys, message):
    found = problems(run, graphs.switch(3), f"transactions:\n- {{type: alltoall, {keys}}}")
    assert_problems(found, f"work.yaml:2 … {message}")


def test_a_tree_is_as_slow_as_it_is_deep(graphs):
    # 15 ranks are four levels: three hops up and three down.
    assert alone(graphs.switch(15), "all_reduce", "tree", 0)["total_ns"] == approx(6 * 2000)


def test_a_ring_and_a_switch_differ_as_their_hops_and_ports_say(graphs):
    # A neighbour is one link away and not two, and each GPU has two ports and not one.
    assert alone(graphs.switch(8))["total_ns"] == approx(14 * (2000 + WHOLE_NS / 8))
    assert alone(graphs.ring(8))["total_ns"] == approx(14 * (1000 + WHOLE_NS / 16))


@pytest.mark.parametrize("kind", ["all_gather", "reduce_scatter"])
def test_a_one_way_ring_is_followed_its_own_way(graphs, kind):
    chip = graphs.ring(4, directed=True)
    for ranks in (["g0", "g1", "g2", "g3"], ["g3", "g2", "g1", "g0"], ["g0", "g2", "g1", "g3"]):
        assert alone(chip, kind, ranks=ranks)["total_ns"] == approx(3 * (1000 + WHOLE_NS / 4))


def test_the_cube_mesh_runs_a_ring_on_each_of_its_six_nvlinks():
    # An NVLink is 20 GB/s and 700 ns there.
    assert alone(load_topology("dgx1"), "all_gather")["total_ns"] == approx(7 * (700 + SIZE / 8 / 6 / 20))


def test_a_3d_torus_runs_a_ring_on_each_of_its_six_ports():
    assert "6 channels" in alone(load_topology("torus_3d"), "broadcast")["schedule"]


def test_ranks_relay_where_gpus_do_not_forward(graphs):
    # The two transfers between the ends cross both links, which each carry a neighbour's third too.
    result = alone(graphs.line(3), "alltoall", "direct")
    assert result["total_ns"] == approx(1000 + 2 * WHOLE_NS / 3)
    assert result["path"][1] == "g1" and len(result["path"]) == 3


def test_rings_leave_a_server_by_every_port(graphs):
    # Four rings, each with a 10 GB/s port to itself.
    assert alone(graphs.servers(4, 4), "all_gather")["total_ns"] == approx(7 * SIZE / 8 / 4 / 10)


def test_hierarchical_sends_only_a_share_between_servers(graphs):
    inside_ns, across_ns = 3 / 4 * SIZE / 100, SIZE / 8 / 10
    assert alone(graphs.servers(4, 4), algorithm="hierarchical")["total_ns"] == approx(2 * (inside_ns + across_ns))


@pytest.mark.parametrize("latency_ns", [0, 0.5, 10**6])
def test_a_tiny_collective_has_no_hidden_floor(graphs, latency_ns):
    chip = graphs.switch(4, latency_ns=latency_ns)
    assert alone(chip, nbytes=4)["total_ns"] == approx(6 * (2 * latency_ns + 1 / 100))


def test_one_slow_link_slows_a_ring_to_its_rate_and_tops_the_hot_spots(graphs):
    chip = with_overrides(topology(graphs.ring(8)), ["g2->g3:bw_gbs=10"])
    fabric, trace = traced(chip, [collective()])
    assert trace.makespan_ns == approx(14 * (1000 + SIZE / 16 / 10))
    assert {fabric.names[place] for place in Result(fabric, trace).hot_spots.place[:2]} == {"g2->g3", "g3->g2"}


def test_groups_of_four_and_six_run_at_once(graphs):
    results = run(graphs.switch(10), [collective(id="four", ranks="g[0-3]"), collective(id="six", ranks="g[4-9]")])
    assert results["four"]["total_ns"] == approx(6 * (2000 + WHOLE_NS / 4))
    assert results["six"]["total_ns"] == approx(10 * (2000 + WHOLE_NS / 6))
    assert results["six"]["start_ns"] == 0


def test_a_copy_takes_half_of_a_link_from_a_ring(graphs):
    result = run(graphs.switch(4), [collective(), dma("copy", "g0", "g1", 100 * SIZE)])["c"]
    assert result["formula_ns"] == approx(6 * (2000 + WHOLE_NS / 4))
    assert result["waits"] == approx({"g0->sw": 3 * WHOLE_NS / 4, "sw->g1": 3 * WHOLE_NS / 4})


@pytest.mark.parametrize("algorithm", ["ring", "tree", "halving_doubling", "direct", "hierarchical", "in_switch"])
def test_waits_sum_to_actual_minus_formula_under_contention(graphs, algorithm):
    chip = graphs.servers(3, 3)
    chip["nodes"]["s0.g1"]["channels"] = 1
    chip["nodes"]["spine"] |= {"slots": 1, "overhead_ns": 300}
    others = [dma("copy", "s0.g1", "s1.g0", SIZE), collective("alltoall", "direct", id="other", at_ns=5000)]
    results = run(chip, [*others, collective(algorithm=algorithm), {"id": "end", "type": "barrier", "after": "c"}])
    # The barrier starts by the clock, whereas total_ns is added up from the waits.
    lost_ns = results["end"]["start_ns"] - results["c"]["formula_ns"]
    assert lost_ns > 1000
    assert sum(results["c"]["waits"].values()) == approx(lost_ns)


def test_spraying_uses_parallel_links(graphs):
    chip = graphs.wired(2, [(0, 1), (0, 1)])
    chip["links"] = [link | {"id": name} for link, name in zip(chip["links"], "ab", strict=True)]
    assert alone(replace(topology(chip), routing="sprayed"))["total_ns"] == approx(2 * (1000 + WHOLE_NS / 4))


@pytest.mark.parametrize("kind", COLLECTIVE_TYPES)
def test_one_rank_takes_no_time(graphs, kind):
    assert alone(graphs.switch(2), kind, "auto", ranks="g1")["total_ns"] == 0


def test_auto_goes_by_the_graph_and_says_so(graphs):
    assert alone(graphs.switch(8, reduces=True), algorithm="auto")["algorithm"] == "in_switch"
    assert alone(graphs.switch(8), algorithm="auto", nbytes=8)["algorithm"] == "direct"
    result = alone(graphs.ring(8), algorithm="auto", nbytes=10**9)
    assert (result["algorithm"], result["schedule"]) == ("ring", "224 transfers, 2 channels, chosen by auto")


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_channels_cut_the_buffer_and_share_the_links(graphs, channels):
    result = alone(graphs.switch(4), "all_gather", channels=channels)
    assert result["schedule"].startswith(f"{12 * channels} transfers")
    assert result["total_ns"] == approx(3 * 2000 + 3 / 4 * WHOLE_NS)


def test_a_run_has_a_limit_on_all_its_steps(graphs, monkeypatch):
    monkeypatch.setattr("aisim_gui.engine.planning.run_size.MAX_STEPS", 60)
    entry = "- {type: all_reduce, nbytes: 8, algorithm: ring}\n"  # of 24 transfers
    assert len(run(graphs.switch(4), "transactions:\n" + entry * 2)) == 2
    assert_problems(problems(run, graphs.switch(4), "transactions:\n" + entry * 3), "work.yaml:4 … past 60 transfers")


def test_auto_keeps_a_large_group_small(graphs):
    result = alone(graphs.switch(256), "all_gather", "auto")
    assert result["total_ns"] == approx(8 * 2000 + 255 / 256 * WHOLE_NS)
    assert result["schedule"] == "2,048 transfers, chosen by auto, which left out direct as too large"


def test_ranks_are_the_pes_where_there_are_no_gpus_and_a_glob_means_accelerators():
    assert alone(load_topology("five_node"), "all_gather")["schedule"] == "2 transfers"
    assert alone(load_topology("a100_sxm", 16), "all_gather", ranks="node1.*")["schedule"] == "56 transfers"


def test_a_broadcast_starts_at_its_root(graphs):
    assert alone(graphs.switch(3), "broadcast", "direct", root="g2")["path"][0] == "g2"


@pytest.mark.parametrize("kind", ["reduce", "gather"])
def test_a_reduce_or_gather_ends_at_its_root(graphs, kind):
    assert alone(graphs.switch(3), kind, "auto", root="g1")["path"][-1] == "g1"


def test_the_python_api_says_what_was_chosen(graphs):
    engine = GraphEngine(topology(graphs.switch(2)))
    assert engine.get_completion(engine.submit(collective(algorithm="Halving-Doubling")))[1]["algorithm"] == (
        "halving_doubling"
    )


def test_a_csv_holds_collectives(tmp_path):
    entries = [
        collective(ranks=["g0", "g[23]"]),
        collective("broadcast", id="b", ranks="g*", root="g1", calibrated=False),
    ]
    save_workload(workload(entries), tmp_path / "work.csv")
    assert "g0 g[23],ring" in (tmp_path / "work.csv").read_text()
    loaded = load_workload(tmp_path / "work.csv")
    assert [entry.spec for entry in loaded.entries] == [entry.spec for entry in workload(entries).entries]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("type: alltoall, algorithm: tree", "algorithm: tree cannot run alltoall … are ring, halving_doubling"),
        ("type: all_reduce, algorithm: in_switch", "algorithm: … `reduces: true`"),
        ("type: all_reduce, algorithm: hierarchical", "algorithm: … several groups"),
        ("type: all_reduce, algorithm: rign", "algorithm: … did you mean 'ring'"),
        (
            "type: all_reduce, algorithm: ring, ranks: 'g*', channels: 8",
            "algorithm: … more than 2,200,000 … `channels: 6`",
        ),
        ("type: all_reduce, channels: 65", "channels: must be at most 64"),
        ("type: all_reduce, ranks: []", "ranks: names no node"),
        ("type: all_reduce, ranks: [g0, g1, g0]", "ranks: 'g0' is listed twice"),
        ("type: all_reduce, ranks: 'x*'", "ranks: … no node 'x*'"),
        ("type: all_reduce, ranks: [g0, island]", "ranks: … unreachable … no links join them"),
        ("type: broadcast, ranks: [g0, g1], root: g2", "root: 'g2' is not one of the ranks"),
        ("type: all_reduce, root: g0", "root is for a broadcast"),
    ],
)
def test_mistakes(graphs, keys, message):
    chip = graphs.switch(400)
    chip["nodes"]["island"] = {"kind": "block"}
    assert_problems(problems(run, chip, f"transactions:\n- {{nbytes: 8, {keys}}}"), f"work.yaml:2 … {message}")


def test_a_stream_cannot_overtake_the_slow_hop_that_feeds_it(graphs):
    chip = with_overrides(topology(graphs.switch(4)), ["g0->sw:bw_gbs=10"])
    assert alone(chip, "broadcast")["total_ns"] == approx(3 * 2000 + SIZE / 10)
