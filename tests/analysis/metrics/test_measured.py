import math

import pytest
from analysis.measured_runs import two_cores, wait
from analysis.runs import on_five_nodes, tour
from building import dma

from aisim_gui.analysis.explanations.verdict import verdict_of
from aisim_gui.analysis.metrics.measured import core_lanes, error_bins, format_error, furthest_off, mean_absolute


def names(result, rows):
    return [result.trace.transactions.id[row] for row in rows]


def test_a_barrier_is_timed_from_the_first_start_that_it_waits_for():
    result = two_cores()
    ends = result.measured.ends
    assert names(result, ends.transaction) == ["first", "second", "other"]
    assert ends.measured_ns == pytest.approx([100, 280, 250])
    assert ends.simulated_ns == pytest.approx([130, 210, 230])
    assert ends.formula_ns == pytest.approx([130, 130, 130])
    assert ends.error == pytest.approx([0.3, -0.25, -0.08])
    assert mean_absolute(ends.error) == pytest.approx(0.21)
    assert furthest_off(ends) == 1


def test_a_core_runs_from_its_first_start_and_the_whole_run_from_zero():
    result = two_cores()
    cores, run = result.measured.cores, result.measured.run
    assert [result.fabric.names[node] for node in cores.core] == ["dma0", "dma1"]
    assert cores.error == pytest.approx([-70 / 480, -20 / 250])
    assert [*run.measured_ns, *run.simulated_ns, *run.formula_ns] == pytest.approx([480, 430, 330])
    assert "Makespan 430 ns (measured 480 ns, error −10%)" in str(verdict_of(result))


def test_a_run_without_measurements_says_nothing_of_them():
    result = tour()
    assert result.measured is None
    assert "measured" not in str(verdict_of(result))


def test_unmeasured_work_after_the_last_measured_end_is_no_error():
    work = [dma("timed", "dma0", "hbm", 10_000, measured_end_ns=130), dma("later", "dma0", "hbm", 10_000, at_ns=900)]
    measured = on_five_nodes(work).measured
    assert (measured.run.error[0], measured.noun) == (pytest.approx(0), "measured end")


def test_an_end_measured_before_the_simulated_start_has_no_error():
    result = on_five_nodes([dma("late", "dma0", "hbm", 10_000, at_ns=500), wait("early", "dma0", ["late"], 400)])
    ends = result.measured.ends
    assert math.isnan(mean_absolute(ends.error))
    assert error_bins(ends).simulated.tolist() == [-1]


def test_a_barrier_is_held_up_by_the_last_of_its_own_even_when_another_core_ends_later():
    work = [
        dma("a", "dma0", "hbm", 10_000, at_ns=200),  # 200-410
        dma("b", "dma1", "hbm", 10_000, at_ns=200),  # 200-430
        wait("both", "dma0", ["a", "b"], 500),
        wait("late", "dma0", ["a"], 700, at_ns=600),
    ]
    result = on_five_nodes(work)
    assert names(result, map(result.stand_in, range(4))) == ["a", "b", "b", "a"]
    assert result.places_of(3).tolist() == result.places_of(0).tolist() != []


def test_barriers_that_overlap_on_a_core_take_a_track_each():
    work = [
        dma("a", "dma0", "hbm", 10_000),  # 0-130
        dma("b", "dma0", "hbm", 10_000, at_ns=50),  # 50-260, behind a in the one channel
        dma("c", "dma0", "hbm", 10_000, at_ns=300),
        *(wait(f"for_{name}", "dma0", [name], 500) for name in "abc"),
    ]
    result = on_five_nodes(work)
    lanes = core_lanes(result.measured, {result.fabric.place_of["dma0"]})
    assert (lanes.end.tolist(), lanes.tracks.tolist()) == ([-1, 0, 1, 2], [2, 1, 1, 1])
    assert lanes.bar_track[lanes.bar_lane == 0].tolist() == [0, 1, 0]


def test_the_outermost_bin_holds_all_errors_beyond_it():
    bins = error_bins(on_five_nodes([dma("a", "dma0", "hbm", 10_000, measured_end_ns=13)]).measured.ends)  # +900%
    assert (bins.edges[-1], bins.simulated.tolist()) == (pytest.approx(1.05), [20])


@pytest.mark.parametrize(
    ("error", "text"), [(0.3, "+30%"), (-0.024, "−2.4%"), (0.0999, "+10%"), (-1e-9, "0%"), (math.nan, "n/a")]
)
def test_errors_are_written_with_their_sign(error, text):
    assert format_error(error) == text
