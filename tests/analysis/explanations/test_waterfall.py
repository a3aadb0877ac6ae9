import numpy as np
import pytest
from analysis.runs import long_route, on_five_nodes, tour
from building import dma, traced

from aisim_gui.analysis.explanations.waterfall import Stage, folded, steps_of
from aisim_gui.analysis.metrics.slowdown import distribution_of, spans_decades
from aisim_gui.analysis.result import Result


def test_a_hop_is_a_link_and_the_node_after_it():
    result = tour()
    steps = steps_of(result, 2)
    assert [(step.stage, result.fabric.names[step.place]) for step in steps] == [
        (Stage.HEAD, "dma1"),
        (Stage.HEAD, "dma1->noc"),
        (Stage.HEAD, "noc->hbm"),
        (Stage.DRAIN, "noc->hbm"),
        (Stage.SHARING, "noc->hbm"),
    ]
    assert [step.length_ns for step in steps] == pytest.approx([2, 2 + 1, 5 + 20 + 20, 100, 80])
    assert [step.start_ns for step in steps] == pytest.approx([0, 2, 5, 50, 150])
    assert steps.segments.time_by_phase_ns(steps[2].rows) == pytest.approx([5, 20, 0, 0, 20])


def test_folding_keeps_the_longest_steps_and_joins_the_runs_between_them():
    steps = steps_of(long_route(), 0)
    assert len(steps) == 31
    kept = [(step.count, step.start_ns, step.length_ns) for step in folded(steps, 4)]
    assert kept == [(12, 0, 12), (1, 12, 50), (17, 62, 17), (1, 79, 100)]


def test_folding_first_joins_the_links_that_tie_as_the_bottleneck():
    nodes = {name: {"kind": "router"} for name in "abcd"}
    links = [{"src": src, "dst": dst, "bw_gbs": 10} for src, dst in ("ab", "bc", "cd")]
    result = Result(*traced({"nodes": nodes, "links": links}, [dma(name, "a", "d", 900) for name in "xy"]))
    kept = [(step.stage, step.count, round(step.length_ns, 6)) for step in folded(steps_of(result, 0), 3)]
    assert kept == [(Stage.DRAIN, 1, 90), (Stage.SHARING, 3, 90)]


@pytest.mark.parametrize("most", [1, 2, 3, 9, 30, 31])
def test_folding_fits_and_loses_no_time(most):
    steps = folded(steps_of(long_route(), 0), most)
    assert len(steps) <= most
    assert sum(step.length_ns for step in steps) == 179


def test_transactions_on_their_formula_have_a_bin_to_themselves():
    distribution = distribution_of(np.array([1, 1 + 1e-13, 1.01, 2, 2.5, 5]), bins=4)
    assert distribution.edges.tolist() == [0, 1, 2, 3, 4, 5]
    assert distribution.counts().tolist() == [2, 2, 1, 0, 1]


def test_wide_slowdowns_are_binned_by_ratio():
    distribution = distribution_of(np.array([1, 5, 50, 60, 1000]), bins=3)
    assert distribution.edges == pytest.approx([0.1, 1, 10, 100, 1000])
    assert distribution.counts().tolist() == [1, 1, 2, 1]


def test_the_most_delayed_lost_most_time_or_else_took_longest():
    spread = tour().spread
    assert spread.most_delayed() == 4
    assert spread.most_delayed(np.array([True, True, True, True, False])) == 2
    assert spread.most_delayed(np.array([True, False, False, True, False])) == 3


def test_only_times_that_differ_widely_span_decades():
    assert not spans_decades(tour().trace)
    assert spans_decades(on_five_nodes([dma("a", "dma0", "hbm", 0), dma("b", "dma1", "hbm", 10**6)]).trace)
