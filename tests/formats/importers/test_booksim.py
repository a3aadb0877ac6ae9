import pytest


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
        ("booksim.cfg", ("= anynet;", "= mesh;"), "2: topology: of BookSim's topologies only anynet is read"),
        ("booksim.cfg", ("anynet;  //", "gone;  //"), "4: network_file: there is no file 'gone' beside this one"),
    ],
)
def test_refusals(refusal, file, change, expected):
    assert refusal(file, change).startswith(f"{file}:{expected}")
