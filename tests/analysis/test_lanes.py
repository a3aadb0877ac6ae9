import numpy as np
from analysis.runs import instant, launch, tour

from aisim_gui.analysis.lanes import LaneKind, distinct_bars, launches_with_pes, resource_lanes, transaction_lanes
from aisim_gui.analysis.segments import Phase


def names(result, lanes):
    texts = {LaneKind.TRANSACTION: result.trace.transactions.id, LaneKind.RESOURCE: result.fabric.names}
    return [
        texts.get(kind, result.trace.labels)[subject] for kind, subject in zip(lanes.kind, lanes.subject, strict=True)
    ]


def bars(lanes, lane, phase):
    """(track, start, end) of a lane's bars of one phase."""
    _, rows = lanes.bars_of(np.array([lane]))
    rows = rows[lanes.bars.phase[rows] == phase]
    start_ns = lanes.bars.start_ns[rows]
    return sorted(
        zip(lanes.track[rows], start_ns.round(6), (start_ns + lanes.bars.length_ns[rows]).round(6), strict=True)
    )


def test_a_lane_for_each_transaction_in_workload_order():
    result = tour()
    lanes = transaction_lanes(result)
    assert names(result, lanes) == ["alone", "shared_a", "shared_b", "large", "small"]
    assert np.allclose(
        [lanes.span_ns(lane) for lane in range(5)], [(0, 130), (200, 410), (200, 430), (500, 730), (500, 743)]
    )


def test_a_folded_launch_shows_only_its_critical_path():
    result = launch()
    assert launches_with_pes(result.trace) == {0}
    assert bars(transaction_lanes(result), 0, Phase.DRAIN) == [(0, 10, 110), (0, 120, 140)]


def test_a_launch_unfolds_into_pes_whose_concurrent_reads_take_a_track_each():
    result = launch()
    lanes = transaction_lanes(result, {("kernel", "")})
    assert names(result, lanes) == ["kernel", "pe0", "pe1", "later"]
    assert lanes.tracks.tolist() == [1, 2, 1, 1]
    assert bars(lanes, 1, Phase.DRAIN) == [(0, 10, 60), (0, 120, 140), (1, 10, 110)]
    assert bars(lanes, 3, Phase.DRAIN) == [(0, 190, 200)]


def test_a_pe_unfolds_into_steps_and_a_read_keeps_its_request():
    result = launch()
    lanes = transaction_lanes(result, {("kernel", ""), ("kernel", "pe0")})
    assert names(result, lanes) == ["kernel", "pe0", "read w", "read x", "write y", "pe1", "later"]
    assert [lanes.span_ns(lane) for lane in (2, 3, 4)] == [(0, 60), (0, 110), (110, 140)]


def test_folds_of_another_run_or_inside_a_folded_launch_do_nothing():
    result = launch()
    assert names(result, transaction_lanes(result, {("gone", ""), ("kernel", "pe0")})) == ["kernel", "later"]


def test_a_transaction_that_took_no_time_has_an_empty_lane():
    lanes = transaction_lanes(instant())
    assert (len(lanes), lanes.span_ns(0)) == (1, None)
    assert len(resource_lanes(instant())) == 0


def test_resources_come_most_costly_first_with_waiting_on_its_own_track():
    result = tour()
    lanes = resource_lanes(result)
    assert names(result, lanes)[:4] == ["noc->hbm", "dma0", "hbm", "dma0->noc"]
    assert bars(lanes, 0, Phase.DRAIN) == [(0, 30, 130), (0, 230, 410), (0, 250, 430), (0, 530, 730)]
    assert bars(lanes, 0, Phase.WAITING) == [(1, 330, 410), (1, 350, 430)]


def test_a_link_that_is_not_the_narrowest_still_shows_what_it_carried():
    result = tour()
    lanes = resource_lanes(result)
    assert bars(lanes, names(result, lanes).index("dma1->noc"), Phase.DRAIN) == [(0, 250, 430)]


def test_bars_are_found_at_a_moment_or_within_reach_of_it():
    lanes = transaction_lanes(tour())
    assert lanes.bars.phase[lanes.bars_at(2, 0, 220, reach_ns=50)].tolist() == [Phase.WAITING]
    assert lanes.bars.phase[lanes.bars_at(0, 0, 132, reach_ns=3)].tolist() == [Phase.DRAIN]
    assert len(lanes.bars_at(0, 0, 134, reach_ns=3)) == 0


def test_culling_keeps_the_bars_that_reach_into_the_window():
    lane, _ = transaction_lanes(tour()).bars_between(np.arange(5), 420, 501)
    assert lane.tolist() == [2, 3, 4]


def test_of_the_bars_that_start_in_one_pixel_only_the_longest_is_kept():
    row = np.array([0, 0, 0, 0, 1])
    left_px, right_px = np.array([3.6, 3.7, 3.9, 4.1, 3.6]), np.array([3.7, 3.9, 4.05, 9, 3.7])
    assert sorted(distinct_bars(row, left_px, right_px)) == [1, 3, 4]
