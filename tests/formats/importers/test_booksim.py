import pytest
from building import topology

CONFIG = """\
// A small network
topology = mesh; k = 4;
n = 2;
routing_function = dor;
num_vcs = 2;
num_vcs = 3;  // the last one wins
packet_size = 5;  # flits
injection_rate = 0.02;
"""


def test_a_latency_applies_only_to_the_direction_written(opened):
    chip = opened("anynet")
    assert chip.time_ns(160, "node0>node2") == (1 + 5 + 2 + 1) + 10
    assert chip.time_ns(160, "node2>node0") == (1 + 2 + 1 + 1) + 10
    assert chip.time_ns(0, "node0>node1") == 1 + 3
    assert chip.time_ns(0, "node1>node0") == 3 + 1


def test_clock_flit_and_router_delay(opened):
    chip = opened("anynet", cycle_time="500 ps", flit_size="32", router_cycles="4")
    assert chip.time_ns(640, "node0>node2") == (9 + 3 * 4 + 20) / 2


def test_a_line_may_start_with_a_node(opened):
    assert opened("node 0 router 0 7\nrouter 0 node 0 node 1\n").time_ns(0, "node1>node0") == 1 + 7


@pytest.mark.parametrize("name", ["anynet", "examples/anynet/anynet"])
def test_a_configuration_finds_its_network_from_any_folder(opened, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "anynet").write_text("router 0 node 0\n")
    chip = opened("booksim.cfg", ("network_file = anynet", f"network_file = {name}"))
    assert chip.topology.flat_form() == opened("anynet").topology.flat_form()
    assert chip.topology.links[0].written.file.endswith("anynet")


@pytest.mark.parametrize(
    ("file", "change", "expected"),
    [
        ("anynet", ("node 2", "node 3"), "3: there is a node 3 but no node 2"),
        ("anynet", ("node 2", "node 1"), "3: node 1 is already on router 0, on line 1"),
        ("anynet", ("node 2", "node 1000000000000"), "3: node: '1000000000000' is past the limit"),
        ("anynet", ("node 2", "node tbd"), "3: node: expected a number, found 'tbd'"),
        ("anynet", ("router 2 2", "ruoter 2 2"), "2: expected router or node, found 'ruoter'; did you mean 'router'?"),
        ("anynet", ("router 2 2", "router 1"), "2: router 1 cannot be joined to router 1"),
        (
            "booksim.cfg",
            ("= anynet;", "= fly;"),
            "2: topology: aisim does not model 'fly'; use mesh or torus or anynet",
        ),
        ("booksim.cfg", ("anynet;  //", "gone;  //"), "4: network_file: there is no file 'gone' beside this one"),
    ],
)
def test_refusals(refusal, file, change, expected):
    assert refusal(file, change).startswith(f"{file}:{expected}")


def test_a_configuration_brings_its_routers_and_traffic_and_survives_as_a_topology(opened):
    chip = opened(CONFIG).topology
    for each in (chip, topology(chip.flat_form())):
        routers = each.routers
        assert (each.engine, each.packet_bytes, len(each.nodes), len(each.links)) == ("packets", 80, 32, 16 + 24)
        assert (routers.vcs, routers.buffer_flits, routers.vc_allocator) == (3, 8, "islip")
        assert (routers.traffic, routers.traffic_rate) == ("uniform", pytest.approx(0.1))


@pytest.mark.parametrize(
    ("change", "pair", "hops", "router_cycles", "link_cycles"),
    [
        (("n = 2", "n = 2"), "node0>node15", 6, 4, 1),
        (("n = 2", "n = 3"), "node0>node63", 9, 4, 1),
        (("n = 2", "routing_delay = 0"), "node5>node5", 0, 3, 1),
        (("dor;", "dim_order; topology = torus;"), "node0>node15", 2, 4, 2),
        (("dor;", "dim_order; topology = torus; use_noc_latency = 0;"), "node0>node10", 4, 4, 1),
        (("dor;", "dim_order; topology = torus; k = 2;"), "node0>node3", 2, 4, 2),
    ],
)
def test_a_packet_alone_takes_booksims_zero_load_time(opened, change, pair, hops, router_cycles, link_cycles):
    assert opened(CONFIG, change).time_ns(80, pair) == (hops + 1) * router_cycles + hops * link_cycles + 5 + 2


@pytest.mark.parametrize(
    ("written", "traffic"),
    [
        ("hotspot({{1,2},{3,1}})", "hotspot:tile1.node1=3,tile2.node2=1"),
        ("hotspot({ {1, 2, 1}, {4} })", "hotspot:tile1.node1=8,tile2.node2=4"),
        ("hotspot({7})", "hotspot:tile7.node7=1"),
        ("tornado", "tornado"),
    ],
)
def test_traffic(opened, written, traffic):
    assert opened(f"{CONFIG}traffic = {written};").topology.routers.traffic == traffic


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("input_speedup = 2;", "input_speedup: aisim does not model '2'; use 1"),
        ("internal_speedup = 1.5;", "internal_speedup: aisim does not model '1.5'"),
        ("sw_alloc_delay = 2;", "sw_alloc_delay: aisim does not model '2'"),
        ("st_prepare_delay = 1;", "st_prepare_delay: aisim models a switch of one cycle"),
        ("routing_delay = 2;", "routing_delay: aisim does not model '2'; use 0 or 1"),
        ("injection_process = on_off;", "injection_process: aisim does not model 'on_off'"),
        ("sw_allocator = wavefront;", "sw_allocator: aisim does not model 'wavefront'"),
        ("routing_function = romm;", "routing_function: aisim does not model 'romm'"),
        ("sim_type = batch;", "sim_type: aisim does not model 'batch'"),
        ("traffic = randperm;", "traffic: aisim does not model 'randperm'"),
        ("traffic = hotspot({16});", "traffic: a hot spot must be a node from 0 to 15"),
        ("packet_size = {1,4};", "packet_size: aisim does not model a list"),
        ("num_vc = 4;", "num_vc: is not a key of BookSim; did you mean 'num_vcs'?"),
        ("num_vcs = 0;", "num_vcs: must be at least 1"),
        ("k = 100000;", "k: this makes 20,000,000,000 nodes, past the limit"),
        ("k = 4\nn = 2;", "expected `key = value;`, found 'k = 4'"),
    ],
)
def test_a_key_that_is_not_modelled_is_refused_by_name(refusal, statement, expected):
    assert refusal(CONFIG + statement).startswith(f"pasted:9: {expected}")
