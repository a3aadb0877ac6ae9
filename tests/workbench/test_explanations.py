"""Blame, bounds, advice and comparisons, against values derived by hand and against reruns."""

import re

import numpy as np
import pytest
import yaml
from pytest import approx

from aisim_gui import Study
from aisim_gui.analysis.explanations.blame import blame_of
from aisim_gui.analysis.explanations.bound import Resource, bound_of
from aisim_gui.analysis.result import Result
from aisim_gui.cli.entry import main
from aisim_gui.experiments.fabric_metrics import Payloads, load_curve
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.viewmodel.colour_mode import ColourMode

TILES = """\
templates:
  tile:
    nodes:
      router: {kind: router, overhead_ns: 1}
      dma: {kind: pe_dma}
      mac: {kind: pe_compute, bfloat16_tc_flops: 16 TFLOPS}
    links: [{src: [dma, mac], dst: router}]
nodes:
  tile: {template: tile, grid: [3, 3]}
  hbm: {kind: hbm, bw_gbs: 800}
"""
MESH = f"""{TILES}links:
  - {{connect: mesh, among: tile*.router, bw_gbs: 100}}
  - {{src: hbm, dst: tile4.router}}
"""
CROSSBAR = f"""{TILES}  xbar: {{kind: switch}}
links:
  - {{src: tile*.router, dst: xbar, bw_gbs: 200}}
  - {{src: hbm, dst: xbar}}
"""
LAUNCH = {"id": "k", "type": "kernel_launch", "args": [{"shards": [{"pe": "tile*", "nbytes": 20_000}]}]}
EXCHANGE = {"id": "a", "type": "alltoall", "nbytes": 900_000}
# Four memories of 50 GB/s behind one router. Each reader takes 100 kB from each: 1.6 MB at 200 GB/s is 8 µs.
STACKS = """\
nodes:
  pe: {kind: pe_dma, count: 4}
  r: {kind: router}
  hbm: {kind: hbm, count: 4, bw_gbs: 50, overhead_ns: 10}
links:
  - {src: pe*, dst: r, bw_gbs: 400}
  - {src: hbm*, dst: r}
"""
STREAM = {"id": "s", "generate": "all_to_all", "type": "dma_read", "src": "hbm*", "dst": "pe*", "nbytes": 100_000}


@pytest.fixture
def paths(tmp_path):
    def write(chip, *transactions):
        (tmp_path / "chip.yaml").write_text(chip)
        (tmp_path / "work.yaml").write_text(yaml.safe_dump({"transactions": list(transactions)}))
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.yaml")

    return write


def dma(name, src, dst, nbytes, **keys):
    return {"id": name, "type": "dma", "src": src, "dst": dst, "nbytes": nbytes, **keys}


def total_ns(study, name):
    return next(each["total_ns"] for each in study.transactions() if each["id"] == name)


def blame(result, name):
    found = blame_of(result, result.position_of[name])
    return found.own_ns, {id_: ns for id_, ns in zip(result.trace.transactions.id, found.others_ns, strict=True) if ns}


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
    assert re.search(r"is waiting: 3\.5 µs for its own transfers, and (100|9\d\.?\d?) ns for k\.", study.why("a"))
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
    assert study._session.runs.latest.headline.startswith(f"{line} · ")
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


def test_a_chip_saturates_at_the_sum_of_its_memories(paths):
    study = Study(*paths(STACKS, STREAM))
    assert load_curve(study._session.runs.chip, Payloads.of(study._result.trace), True).saturation_gbs == approx(200)


def test_a_queue_for_channels_is_charged_to_the_link_that_its_holders_share(paths):
    """Two at a time share the link, so more channels would gain nothing. It is busy for 800 ns of 1,200."""
    chip = "nodes: {a: {kind: pe_dma, channels: 2}, m: {kind: hbm}}\nlinks: [{src: a, dst: m, bw_gbs: 100}]"
    study = Study(*paths(chip, *(dma(f"t{number}", "a", "m", 10_000) | {"at_ns": 400} for number in range(8))))
    assert str(bound_of(study._result)) == "Bound by one link: a → m is 67% of the critical path"


def test_a_readers_channels_limit_the_load_that_it_can_offer(paths):
    """One read at a time: 1,000 bytes for each 90 ns of overhead and 10 ns of drain."""
    chip = "nodes: {a: {kind: pe_dma, channels: 1}, m: {kind: hbm, overhead_ns: 90}}\n"
    chip += "links: [{src: a, dst: m, bw_gbs: 100}]"
    study = Study(*paths(chip, dma("x", "m", "a", 1000) | {"type": "dma_read"}))
    assert load_curve(study._session.runs.chip, Payloads.of(study._result.trace), True).saturation_gbs == approx(10)


def test_advice_relieves_equal_memories_together_and_lists_nothing_else(paths):
    (only,) = Study(*paths(STACKS, STREAM)).advise()
    assert (only.changes, only.makespan_ns) == (("~hbm0:bw_gbs=100",), approx(4010))


@pytest.mark.parametrize("memory_gbs", [100, 103])
def test_advice_relieves_bottlenecks_in_series_together(study, memory_gbs):
    study.set(f"m:bw_gbs={memory_gbs}")
    best = study.advise()[0]
    assert (set(best.changes), best.makespan_ns) == ({"r->m:bw_gbs=200", f"m:bw_gbs={2 * memory_gbs}"}, approx(110))


def test_advice_relieves_equal_bottlenecks_of_different_entries_together(paths):
    chip = """\
nodes: {a: {kind: pe_dma}, b: {kind: gpu}, x: {kind: hbm, bw_gbs: 10}, y: {kind: sram}}
links: [{src: a, dst: x}, {src: b, dst: y, bw_gbs: 20}]
"""
    (only,) = Study(*paths(chip, dma("p", "a", "x", 1000), dma("q", "b", "y", 2000))).advise()
    assert (set(only.changes), only.gain) == ({"x:bw_gbs=20", "b->y:bw_gbs=40"}, approx(0.5))


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ({"id": "k", "type": "kernel_launch", "ranks": ["tile0.mac"], "compute_ns": 5000}, "compute_ns"),
        (dma("late", "tile0.dma", "tile0.mac", 0, at_ns=5000) | {"dst": "tile0.dma"}, "start times"),
    ],
)
def test_advice_says_why_nothing_helps(paths, work, cause):
    (only,) = Study(*paths(MESH, work)).advise()
    assert (only.changes, only.verdict) == ((), f"Its time is fixed by the workload's {cause}: 100% of the 5 µs.")


def test_advice_on_a_decode_step_doubles_the_memory_bandwidth_that_prices_its_kernels():
    """On one GPU at the speed of light, every kernel of a small decode step only waits for memory."""
    study, files = Study("h100_sxm"), {"system": bundled("system")["h100_sxm"], "model": bundled("model")["Qwen3-0.6B"]}
    request = StepRequest(**files, batch=1, isl=64, tp=1, mode="sol")
    study._session.files.open_step(request, GraphSettings(phase="decode"), on_open_chip=True, background=False)
    assert study.why().startswith("Bound by GPU kernels")
    assert [(each.changes, each.gain) for each in study.advise()] == [(("gpu:mem_bw=6.7 TB/s",), approx(0.5))]


def test_a_link_is_coloured_by_what_happened_to_its_traffic_also_if_it_is_new(paths):
    study = Study(*paths(MESH, EXCHANGE))
    study.keep("mesh")
    study._session.files.open(paths(CROSSBAR, EXCHANGE))
    session = study._session
    (tinting := ColourMode(session.jobs, session.runs, session.results, session.selection)).choose("difference")
    before_ns, after_ns = study._session.results.difference().makespans_ns
    assert tinting.tint.value_ns[study._result.fabric.place_of["xbar->tile0.router"]] == approx(after_ns - before_ns)
    assert np.nanmax(tinting.tint.share) < 0


def test_only_the_route_of_traffic_that_got_slower_is_coloured_slower(paths):
    study = Study(*paths(STACKS, dma("a", "pe0", "hbm0", 1000), dma("b", "pe1", "hbm1", 1000)))
    study.set("hbm0:bw_gbs=100", "hbm1:bw_gbs=25")
    rows = {row["name"]: row["delta_ns"] for row in study._session.results.difference().traffic.as_rows()}
    assert (rows["pe0->r"], rows["pe1->r"], rows["r"]) == approx((-10, 20, 5))
