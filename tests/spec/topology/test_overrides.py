import pytest
from building import assert_problems, problems, topology

from aisim_gui.spec.topology.overrides import with_overrides

CHIP = topology("""
    nodes: {c.m: {kind: hbm, count: 2, slots: 4}, r: {kind: router}}
    links:
      - {src: c.m0, dst: r, bw_gbs: 1}
      - {src: c.m1, dst: r, bw_gbs: 1, id: x}
      - {src: c.m1, dst: r, bw_gbs: 1, id: y}
      - {src: c.m0, dst: c.m1, bw_gbs: 1, directed: true}
""")


def test_nodes_change_in_turn_and_the_original_does_not():
    changed = with_overrides(CHIP, ["*.m*:overhead_ns=1 us", "c.m1: overhead_ns = 5", "c.m0:slots=none"])
    values = [(node.spec.overhead_ns, node.spec.slots) for node in changed.nodes.values()]
    assert values == [(1000, None), (5, 4), (0, None)]
    assert (CHIP.nodes["c.m0"].spec.slots, CHIP.nodes["c.m0"].written.line_of("slots")) == (4, 1)


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("c.m0->r", [50, 1, 1, 1]),
        ("r -> c.m0", [50, 1, 1, 1]),
        ("r->c.m1#y", [1, 1, 50, 1]),
        ("c.m1->r", [1, 50, 50, 1]),
        ("*->c.m1", [1, 50, 50, 50]),
    ],
)
def test_links_by_either_spelling(glob, expected):
    assert [link.spec.bw_gbs for link in with_overrides(CHIP, [f"{glob}:bw_gbs=400 Gb/s"]).links] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slots=2", "expected GLOB:key=value"),
        ("c.m2:slots=2", "no node matches"),
        ("c.m1->c.m0:bw_gbs=2", "no link matches"),
        ("r:slot=2", "did you mean 'slots'"),
        ("r:bw_gbs=0", "more than zero"),
        ("r:bw_gbs=", "needs a value"),
        ("c.m0->r:directed=true", "change it in the file"),
    ],
)
def test_mistakes_name_the_flag(text, cause):
    assert_problems(problems(with_overrides, CHIP, [text]), f"--set {text!r} … {cause}")


def test_each_change_finds_the_links_that_earlier_changes_left():
    changes = [
        "c.m1->r#x:removed=true",
        "c.m0->r:failed=true",
        "+r->c.m0:bw_gbs=2",
        "c.m0->r:bw_gbs=3",
        "r->c.m1:bw_gbs=4",
    ]
    links = [(link.name(link.src, link.dst), link.spec.bw_gbs) for link in with_overrides(CHIP, changes).links]
    assert links == [("c.m1->r#y", 4), ("c.m0->c.m1", 1), ("r->c.m0", 3)]
    assert [link.spec.bw_gbs for link in CHIP.links] == [1, 1, 1, 1]
    gone = ["c.m1->r:bw_gbs=2", "c.m1:failed=true", "r->c.m1:bw_gbs=3"]
    assert_problems(problems(with_overrides, CHIP, gone), "--set 'r->c.m1:bw_gbs=3' … no link matches")
