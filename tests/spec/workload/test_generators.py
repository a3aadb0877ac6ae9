"""Workload entries, and the transactions that generators expand into."""

from collections import Counter, namedtuple

import pytest
from building import assert_problems, problems, workload
from pytest import approx

from aisim_gui.spec.workload.demand import demand_of

NODES = [f"{letter}{index}" for letter in "pm" for index in range(4)]


Row = namedtuple("Row", "id request after")


def transactions_of(work, nodes):
    demand = demand_of(work, nodes)
    return [Row(name, demand.request(row)[0], demand.after.get(row, ())) for row, name in enumerate(demand.id)]


def made(pattern, **keys):
    entry = {"id": "g", "generate": pattern, "src": "p*", "dst": "m*", "nbytes": 8} | keys
    return transactions_of(workload([entry]), NODES)


def ends(pattern, **keys):
    return [f"{transaction.request.src}{transaction.request.dst}" for transaction in made(pattern, **keys)]


@pytest.mark.parametrize(
    ("pattern", "keys", "expected"),
    [
        ("burst", {"src": ["p0", "p1"], "dst": "m0", "count": 2}, "p0m0 p1m0 p0m0 p1m0"),
        ("neighbour", {}, "p0m1 p1m2 p2m3 p3m0"),
        ("Neighbor", {"shift": -1}, "p0m3 p1m0 p2m1 p3m2"),
        ("transpose", {}, "p0m0 p1m2 p2m1 p3m3"),
        ("transpose", {"dst": "p*"}, "p1p2 p2p1"),
        ("all-to-all", {"src": "p[012]", "dst": "p[012]"}, "p0p1 p1p2 p2p0 p0p2 p1p0 p2p1"),
        ("hot_spot", {"src": "p0", "hot": "m2", "hot_share": "100%", "count": 2}, "p0m2 p0m2"),
        ("hot_spot", {"src": "p0", "dst": "p[01]", "hot_share": 1, "count": 2}, "p0p1 p0p1"),
        ("hot_spot", {"src": "m*", "dst": "p0", "type": "dma_read", "hot": "m3", "hot_share": 1}, "m3p0"),
    ],
)
def test_patterns(pattern, keys, expected):
    assert ends(pattern, **keys) == expected.split()


def test_uniform_traffic_is_even_seeded_and_never_to_the_sender():
    pairs = ends("uniform", dst="p*", count=2400)
    assert Counter(pairs) == {f"p{a}p{b}": approx(200, abs=50) for a in range(4) for b in range(4) if a != b}
    assert ends("uniform", dst="p*", count=2400, arrivals="poisson", gap_ns=5) == pairs
    assert ends("uniform", dst="p*", count=2400, seed=1) != pairs


@pytest.mark.parametrize(("hot_share", "expected"), [(0, 0.25), (0.6, 0.6 + 0.4 / 4)])
def test_a_hot_spot_gets_its_share_and_its_part_of_the_rest(hot_share, expected):
    targets = [pair[2:] for pair in ends("hot_spot", count=2000, hot_share=hot_share)]
    assert targets.count("m0") / 2000 == approx(expected, abs=0.04)


def test_arrivals():
    even = made("uniform", count=3001, at_ns=10, gap_ns=1 / 3)
    assert [even[index].request.at_ns for index in (0, 3, 3000)] == [10, 11, 1010]
    assert made("uniform", count=2001, gap_ns=5, arrivals="poisson")[-1].request.at_ns == approx(10_000, rel=0.1)


def test_a_size_sweep_runs_one_size_at_a_time():
    sweep = made("size_sweep", src=None, dst="m0", type="memory_write", max_bytes=200, factor=4)
    assert [(row.id, row.request.nbytes, row.after) for row in sweep] == [
        ("g.0", 8, ()),
        ("g.1", 32, (0,)),
        ("g.2", 128, (1,)),
    ]


def test_after_names_a_whole_generator_or_one_of_its_transactions():
    one = {"src": "p0", "dst": "m0", "nbytes": 1}
    entries = [one | {"id": "g", "generate": "burst", "count": 2}, one | {"after": "g"}, one | {"after": ["g.1"]}]
    rows = transactions_of(workload([*entries, one | {"id": " t1 "}]), NODES)
    assert [(row.id, row.after) for row in rows[2:]] == [("t1_", (0, 1)), ("t2", (1,)), ("t1", ())]


@pytest.mark.parametrize(
    ("pattern", "keys", "cause"),
    [
        ("unifrom", {}, "did you mean 'uniform'"),
        ("uniform", {"count": 10**12}, "past the limit of 2,000,000"),
        ("uniform", {"src": "q*"}, "no node matches"),
        ("uniform", {"src": "p0", "dst": "p0"}, "only the same node"),
        ("uniform", {"hot": "m0"}, "belongs to hot_spot"),
        ("uniform", {"type": "memory_read"}, "has the host at this end"),
        ("hot_spot", {"src": "p0", "hot": "p0"}, "the only node that could send"),
        ("hot_spot", {"hot_share": 60}, "past the limit of 1"),
        ("neighbour", {"dst": "p*", "shift": 4}, "makes no traffic"),
        ("neighbour", {"dst": "m0"}, "equally many sources and destinations"),
        ("transpose", {"src": "p[012]", "dst": "m[012]"}, "square"),
        ("size_sweep", {"max_bytes": 4}, "up to max_bytes"),
        ("burst", {"after": ["g.3"]}, "cycle"),
    ],
)
def test_generators_that_cannot_run(pattern, keys, cause):
    assert_problems(problems(lambda: made(pattern, **keys)), cause)


def test_every_mistake_is_listed_at_once():
    source = """
        descripton: x
        transactions:
          - {id: a, type: dmaa}
          - {id: b, src: p0, dst: m0, nbytes: 1, after: [a, nobody]}
          - {id: b, src: p0, dst: m0, nbytes: 1}
          - {id: c, src: p0, dst: m0, nbytes: 1, after: d}
          - {id: d, src: p0, dst: m0, nbytes: 1, after: c}
          - {src: p0, dst: m0, dst_pa: 0, nbytes: 1}
          - {type: kernel_launch, operator: {op: gem}, at_ns: -1}
    """
    assert_problems(
        problems(workload, source),
        "work.yaml:1: descripton: … did you mean 'description'",
        ":3: type: … did you mean 'dma'",
        ":4: after: no transaction has the id 'nobody'",
        ":5: id: 'b' is already used on line 4",
        "cycle … c → d",
        ":8: give dst or dst_pa, not both",
        ":9: op: … did you mean 'gemm'",
        ":9: at_ns: must not be negative",
    )
