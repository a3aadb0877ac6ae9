"""Verdicts on runs that can be worked out by hand. A lone transfer of N bytes takes 10 + N / 100 ns."""

import json

import pytest
from pytest import approx
from small_chips import dma

from aisim_gui import Study
from aisim_gui.cli.entry import main
from aisim_gui.experiments.advice.best_change import best_change_text

CHIP = """
nodes: {a: {kind: pe_dma}, b: {kind: pe_dma}, r: {kind: router}, m: {kind: hbm, overhead_ns: 10}}
links: [{src: a, dst: r}, {src: b, dst: r}, {src: r, dst: m, bw_gbs: 100}]
"""


def write(name, nbytes=10_000, src="a", **keys):
    return dma(name, src, "m", nbytes) | keys


def run_of(paths, *work, changes=()):
    return Study(*paths(f"{CHIP}changes: {list(changes)}", *work))._session.runs.latest


@pytest.mark.parametrize(
    ("work", "makespan_ns", "formula_ns", "setters"),
    [
        ([write("x")], 110, 110, "x"),
        ([write("x"), write("y")], 210, 110, "x y"),
        # The waiting is over long before the last transaction is due.
        ([write("x"), write("y"), write("z", at_ns=1000)], 1110, 1110, "z"),
        # `after` names later rows, and a delay follows them.
        ([write("w", after=["z"]), write("z", after=["x", "y"], delay_ns=5), write("x"), write("y")],
         435, 335, "x z w"),
        # Without waiting, the chain through `late` is the longer one.
        ([write("x"), write("y"), write("late", 0, at_ns=150), write("z", after=["x", "late"])], 320, 270, "x z"),
    ],
)  # fmt: skip
def test_slowdown_is_the_makespan_over_that_of_a_run_without_waiting(paths, work, makespan_ns, formula_ns, setters):
    run = run_of(paths, *work)
    assert (run.verdict.makespan_ns, run.verdict.slowdown) == approx((makespan_ns, makespan_ns / formula_ns))
    assert [run.result.trace.transactions.id[row] for row in run.result.makespan_setters] == setters.split()


@pytest.mark.parametrize(
    ("changes", "work", "kind", "short"),
    [
        ([], [write("x", 100_000)], "link", "link r → m"),
        (["m:bw_gbs=50"], [write("x", 100_000)], "memory", "HBM (m)"),
        (["r:bw_gbs=50"], [write("x", 100_000)], "node", "router bandwidth (r)"),
        (["m:slots=1"], [write(name, 0) for name in "xyz"], "queue", "HBM slots (m)"),
        (["a:channels=1"], [write(name, 0) for name in "vwxyz"], "queue", "DMA channels (a)"),
        ([], [write("x", 100)], "latency", "latency"),
        ([], [write("x", 100, at_ns=900)], "start times", "start times"),
        ([], [write("x", 100), write("y", 100, after=["x"]), write("z", 100, after=["y"])],
         "dependency chain", "a dependency chain"),
        # 12 ns of drain, 10 of overhead and 8 before it is due.
        ([], [write("x", 1200, at_ns=8)], "link", "router → HBM links, in part"),
    ],
)  # fmt: skip
def test_every_run_has_a_short_bound(paths, changes, work, kind, short):
    bound = run_of(paths, *work, changes=changes).verdict.bound
    assert (bound.kind, bound.short) == (kind, short)


def test_the_best_change_is_named_only_if_it_shortens_the_run(paths):
    title, effect = best_change_text(Study(*paths(CHIP, write("x", 99_000))).advise())
    assert title == "Double the bandwidth of r → m" and effect.endswith("to 505 ns")
    title, why = best_change_text(Study(*paths(CHIP, write("x"), write("z", 0, at_ns=1e6))).advise())
    assert title == "No tested change shortens this run" and "mean latency by 42%" in why  # 120 ns becomes 70


def test_the_table_the_json_and_python_give_the_same_verdict(paths, capsys):
    files = paths(CHIP, write("x"), write("y"))
    verdict = Study(*files).verdict()
    assert (verdict["slowdown"], verdict["bound"]["at"]) == (approx(210 / 110), ["r->m"])
    assert (verdict["best_change"]["changes"], verdict["best_change"]["makespan_ns"]) == (["r->m:bw_gbs=200"], 110)
    for flags, expected in ((["--advice"], verdict), ([], Study(*files).verdict(advice=False))):
        assert main(["run", *files, "--json", *flags]) == 0
        printed = json.loads(capsys.readouterr().out)["verdict"]
        assert printed == expected and ("best_change" in printed) == bool(flags)
    assert main(["run", *files]) == 0
    assert capsys.readouterr().out.splitlines()[1:5] == [
        "Makespan 210 ns (2 transactions)",
        "Slowdown 1.91× (110 ns formula + 100 ns waiting)",
        "Best next change: Double the bandwidth of r → m (−47.6%, to 110 ns)",
        "  --set 'r->m:bw_gbs=200'",
    ]
