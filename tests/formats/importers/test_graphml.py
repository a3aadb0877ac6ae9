import networkx as nx
import pytest


def written(graph):
    return "\n".join(nx.generate_graphml(graph))


def test_attributes_defaults_and_bonded_edges(opened):
    chip = opened("graph.graphml")
    assert (chip.of_kind("gpu"), chip.of_kind("switch")) == (["a", "b", "c"], ["hub"])
    assert chip.time_ns(4000, "a>b") == 10 + 30 + 4000 / (20 + 20)
    assert chip.time_ns(4000, "c>hub") == 10 + 30 + 4000 / 50
    (given,), (guessed,) = chip.links("b", "hub"), chip.links("b", "c")
    assert (given.written.line, given.written["bw_gbs"]) == (13, "400 Gb/s")
    assert (guessed.written.line, guessed.written["bw_gbs"]) == (14, "assumed: link_bw")


def test_corrections(opened):
    chip = opened("graph.graphml", bandwidth_unit="Gb/s", link_bw="1", all_forward="no")
    assert chip.time_ns(4000, "a>b") == 40 + 4000 / 5
    assert chip.time_ns(4000, "b>c") == 10 + 4000
    with pytest.raises(ValueError, match="forwards only with"):
        chip.path("c>hub")


def test_a_plain_networkx_graph(opened):
    graph = nx.cycle_graph(6)
    nx.set_edge_attributes(graph, 8.0, "weight")
    assert opened(written(graph), link_latency="7").time_ns(800, "0>3") == 3 * 7 + 8
    assert opened(written(graph), bandwidth_attribute="weight").time_ns(800, "0>3") == 100


def test_directed_edges(opened):
    ring = written(nx.cycle_graph(4, nx.DiGraph))
    assert opened(ring).path("1>0") == "1 2 3 0"
    assert opened(ring, directed_edges="two_way").path("1>0") == "1 0"
    chip = opened(written(nx.DiGraph([("a", "b", {"bw_gbs": 1}), ("b", "a", {"bw_gbs": 4})])))
    assert (chip.time_ns(8, "a>b"), chip.time_ns(8, "b>a")) == (8, 2)


def test_parallel_edges_that_differ_in_latency_stay_apart(opened):
    graph = nx.MultiGraph([("a", "b", {"bw_gbs": 1, "latency_ns": 5}), ("a", "b", {"bw_gbs": 4, "latency_ns": 9})])
    chip = opened(written(graph))
    assert [link.spec.id for link in chip.topology.links] == ["0", "1"]
    assert chip.time_ns(8, "a>b") == 5 + 8


def test_labels_positions_parameters_and_foreign_types(opened):
    graph = nx.Graph([("n0", "n1")])
    graph.add_node("n0", label="rack.$a->b", x=1.0, y=2.0, type="NPU", overhead_ns=3)
    graph.add_node("n1", label="rack.store", type="Flash disk")
    nodes = opened(written(graph), kind_of_flash_disk="hbm").topology.nodes
    assert [(node.id, node.spec.kind, node.pos_mm, node.spec.overhead_ns) for node in nodes.values()] == [
        ("rack._a_b", "gpu", (1, 2), 3),
        ("rack.store", "hbm", None, 0),
    ]


def test_nested_graphs_without_a_namespace(opened):
    frame = '<node id="frame"><graph><node id="a"/></graph></node>'
    chip = opened("graph.graphml", ('<node id="a"/>', frame), (' xmlns="http://graphml.graphdrawing.org/xmlns"', ""))
    assert chip.topology.flat_form() == opened("graph.graphml").topology.flat_form()


@pytest.mark.parametrize("attr_type", ["string", "double", "boolean"])
def test_an_empty_default_is_no_default(opened, attr_type):
    keys = "".join(
        f'<key id="{name}" for="all" attr.name="{name}" attr.type="{attr_type}"><default xml:space="preserve"/></key>'
        for name in ("kind", "distance_mm")
    )
    chip = opened("graph.graphml", ("<key ", keys + "<key "))
    assert chip.topology.flat_form() == opened("graph.graphml").topology.flat_form()


def test_a_loop_is_left_out_with_a_note(opened):
    chip = opened("graph.graphml", ("</graph>", '<edge source="a" target="a"/></graph>'))
    assert chip.topology.flat_form() == opened("graph.graphml").topology.flat_form()
    assert chip.notes == ("left out 1 edge from a node to itself (line 15)",)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([('target="hub"', 'target="hubb"')], "11: target: no node is called 'hubb'; did you mean 'hub'?"),
        ([('<node id="c"/>', '<node id="c"><graph><node id="d"/></graph></node>')], "14: target: 'c' is a group"),
        ([('source="b" target="c"', 'source="z" target="z"')], "14: source: no node is called 'z'"),
        ([('id="c"', 'id="a"')], "9: id: 'a' is already on line 7"),
        ([(">30<", ">tbd<")], "13: latency_ns: expected a number, found 'tbd'"),
        ([("400 Gb/s", "0")], "13: bandwidth: must be more than zero"),
        ([('"type"', '"kind"'), ("Switch", "swtich")], "10: kind: unknown value 'swtich'; did you mean 'switch'?"),
        ([('<data key="l"', '<data key="z"')], "13: Bad GraphML data: no key z"),
        ([('<node id="c"/>', "<hyperedge/>")], "9: a link has two ends"),
        ([('<node id="c"/>', "<desc>" * 100)], "9: nested deeper than the limit"),
    ],
)
def test_refusals(refusal, changes, expected):
    assert refusal("graph.graphml", *changes).startswith(f"graph.graphml:{expected}")


def test_too_many_nodes_are_refused_before_parsing(refusal):
    assert "1,000,001 nodes, past the limit" in refusal("<graphml>\n" + "<node " * 1_000_001)
