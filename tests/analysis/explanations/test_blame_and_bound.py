"""Blame and bounds, against values derived by hand and against reruns."""

import re

import pytest
from pytest import approx
from small_chips import CROSSBAR, EXCHANGE, LAUNCH, MESH, STACKS, STREAM, dma, total_ns

from aisim_gui import Study
from aisim_gui.analysis.explanations.blame import blame_of
from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.resources import Resource
from aisim_gui.analysis.result import Result
from aisim_gui.cli.entry import main


def blame(result, name):
    found = blame_of(result, result.position_of[name])
    ids, others = result.trace.transactions.id, found.others
    return found.own_ns, {ids[row]: ns for row, ns in zip(others.rows, others.time_ns, strict=True)}


@pytest.mark.parametrize("chip", [MESH, CROSSBAR], ids=["mesh", "crossbar"])
@pytest.mark.parametrize("collective", [EXCHANGE, EXCHANGE | {"type": "all_reduce"}], ids=["alltoall", "all_reduce"])
def test_another_transaction_is_blamed_for_what_taking_it_away_gains(paths, chip, collective):
    both = Study(*paths(chip, LAUNCH, collective))
    for one, other in ((collective, LAUNCH), (LAUNCH, collective)):
        gain_ns = total_ns(both, one["id"]) - total_ns(Study(*paths(chip, one)), one["id"])
        assert blame(both._result, one["id"])[1].get(other["id"], 0) == approx(gain_ns, abs=1e-3)


def test_an_exchange_mostly_waits_for_itself_also_where_that_is_estimated(paths):
    """Each link of the crossbar carries 800 kB of the exchange (4 µs) and 20 kB of the launch (0.1 µs)."""
    study = Study(*paths(CROSSBAR, LAUNCH, EXCHANGE))
    assert re.search(
        r"is waiting: 3\.5 µs caused by its own transfers, and (100|9\d\.?\d?) ns caused by k\.", study.why("a")
    )
    own_ns, others = blame(Result(study._result.fabric, study._result.trace), "a")
    assert (own_ns, others) == (approx(3500, abs=50), {"k": approx(100, abs=50)})


def test_on_one_link_each_is_blamed_for_the_bytes_that_it_moved_meanwhile(paths, files):
    """At 100 GB/s a kB costs 10 ns. `early` has moved 3 of its 4 kB when `big` begins."""
    others = dma("early", "s1", "m", 4000), dma("mid", "s1", "m", 3000, at_ns=40), dma("tiny", "s1", "m", 100, at_ns=60)
    study = Study(*paths(files.chip, dma("big", "s0", "m", 20_000, at_ns=30), *others))
    assert blame(study._result, "big") == (0, approx({"early": 10, "mid": 30, "tiny": 1}))
    assert study.why("big").endswith("It lost 41 ns sharing r → m with mid (30 ns), early (10 ns) and tiny (1 ns).")


def test_a_queue_is_blamed_on_those_ahead_by_how_long_each_held_it(paths, files):
    study = Study(
        *paths(files.chip, *(dma(name, "s0", "m", size) for name, size in (("a", 9000), ("b", 1000), ("c", 1))))
    )
    study.set("s0:channels=1")
    assert blame(study._result, "c") == (0, approx({"a": 100, "b": 20}))


def test_a_multicast_is_blamed_on_every_branch_of_its_tree(paths):
    cast = {"id": "cast", "type": "multicast", "src": "tile0.dma", "dst": ["tile8.dma", "tile3.dma"], "nbytes": 10_000}
    study = Study(*paths(MESH, cast, dma("d", "tile0.dma", "tile3.dma", 10_000)))
    assert study.why("d").endswith("sharing tile0.router → tile3.router with cast.")


def test_a_saturated_run_says_first_what_bounds_it(paths, tmp_path, capsys):
    line, files = "Bound by HBM: all 4 at 100%, 200 GB/s", paths(STACKS, STREAM)
    study = Study(*files)
    assert study.why().splitlines()[0] == f"{line}."
    assert study._session.runs.latest.verdict.bound.short == "HBM (all 4)"
    assert main(["run", *files]) == 0 and capsys.readouterr().out.splitlines()[0] == line
    study.export(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f'<p class="headline">{line}.</p>' in page
    # Each memory causes 4 × 6 µs of waiting, in a run of 8.
    quoted_us = re.findall(r"([\d.]+) µs", " ".join((page, study.why(), *(each.verdict for each in study.advise()))))
    assert max(map(float, quoted_us)) == approx(8.01)


@pytest.mark.parametrize(
    ("changes", "work", "resource", "line"),
    [
        ([], [dma("a", "s0", "m", 100_000)], "bandwidth", "Bound by one link: r → m at 99%, 99 GB/s"),
        ([], [dma("a", "s0", "m", 100)], "latency", "Bound by latency: wires and overheads are 91%"),
        ([], [dma("a", "s0", "m", 9000, at_ns=900)], "start times", "Bound by start times"),
        (["m:slots=1"], [dma(f"t{n}", "s0", "m", 0) for n in range(5)], "slots", "Bound by HBM slots: m at 100%"),
        (["s0:channels=1"], [dma(f"t{n}", "s0", "m", 0) for n in range(5)], "channels", "Bound by DMA channels: s0"),
        ([], [dma("a", "s0", "m", 1000, at_ns=10)], None, "No single bound: the critical path is 33% "),
    ],
)  # fmt: skip
def test_each_kind_of_bound(paths, files, changes, work, resource, line):
    study = Study(*paths(f"{files.chip}changes: {changes}", *work))
    bound = bound_of(study._result)
    assert bound.resource == resource and str(bound).startswith(line)


def test_a_busy_link_that_the_critical_path_never_uses_is_no_bound(paths, files):
    study = Study(*paths(files.chip, dma("bulk", "s0", "m", 100_000), dma("far", "s1", "r", 0)))
    study.set("s1:overhead_ns=1020")
    assert bound_of(study._result).resource == Resource.LATENCY


def test_a_queue_for_channels_is_charged_to_the_link_that_its_holders_share(paths):
    """Two at a time share the link, so more channels would gain nothing. It is busy for 800 ns of 1,200."""
    chip = "nodes: {a: {kind: pe_dma, channels: 2}, m: {kind: hbm}}\nlinks: [{src: a, dst: m, bw_gbs: 100}]"
    study = Study(*paths(chip, *(dma(f"t{number}", "a", "m", 10_000) | {"at_ns": 400} for number in range(8))))
    assert str(bound_of(study._result)) == "Bound by one link: a → m is 67% of the critical path"


def test_blame_is_the_same_in_a_long_run_where_only_nearby_transfers_are_searched(paths):
    """`early` has ended before `late` starts, but it set the pace at which the other two moved before then."""
    sizes = {"early": (0, 10_000), "long": (50, 40_000), "longer": (100, 50_000), "late": (700, 10_000)}
    crowd = [
        dma(name, f"pe{pe}", "hbm0", nbytes, at_ns=at_ns) for pe, (name, (at_ns, nbytes)) in enumerate(sizes.items())
    ]
    lone = [dma(f"lone{number}", "pe0", "hbm0", 1000, at_ns=5000 + 100 * number) for number in range(60)]
    short, long = (Study(*paths(STACKS, *crowd, *more))._result for more in ([], lone))
    assert (short.traffic.legs_near((700, 710)), long.traffic.legs_near((700, 710)).tolist()) == (None, [0, 1, 2, 3])
    assert set(blame(long, "late")[1]) == {"long", "longer"}
    for name in sizes:
        assert blame(long, name)[1] == approx(blame(short, name)[1])


def test_a_changed_collective_runs_alone_again(paths):
    """Alone, each link of the crossbar carries 8/9 of the exchange's bytes at 200 GB/s, and two routers add 2 ns."""
    study = Study(*paths(CROSSBAR, LAUNCH, EXCHANGE))
    assert study._result.alone_ns[1] == approx(4002)
    study.set("workload:a:nbytes=450000")
    assert study._result.alone_ns[1] == approx(2002)
