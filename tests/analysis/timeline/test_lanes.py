from dataclasses import replace

import numpy as np
import pytest
from analysis.runs import instant, launch, on_five_nodes, tour
from building import dma
from pytest import approx

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.timeline.lane_image import Picture, View
from aisim_gui.analysis.timeline.lanes import LaneKind
from aisim_gui.analysis.timeline.resource_lanes import ResourceLanes
from aisim_gui.analysis.timeline.time_bins import FULL, INK_BITS
from aisim_gui.analysis.timeline.transaction_lanes import TransactionLanes


def names(result, lanes):
    texts = {LaneKind.TRANSACTION: result.trace.transactions.id, LaneKind.RESOURCE: result.fabric.names}
    return [texts.get(lanes[row].kind, result.trace.labels)[lanes[row].subject] for row in range(len(lanes))]


def bars(lanes, lane, phase):
    """(track, start, end) of a lane's bars of one phase."""
    return sorted(
        (track, round(start_ns, 6), round(end_ns, 6))
        for piece in lanes.reader((0, 1e9), 0, None)(range(lane, lane + 1))
        for ink, track, start_ns, end_ns in zip(piece.ink, piece.track, piece.start_ns, piece.end_ns, strict=True)
        if ink == phase and end_ns > start_ns
    )


def finished(picture, view):
    """The phase of each cell, or -1, and the share of it that is filled."""
    sheet = picture.look(view)
    while not picture.work(10_000):
        pass
    return np.where(sheet.cells, sheet.cells.astype(int) % 2**INK_BITS, -1), (sheet.cells >> INK_BITS) / FULL


def test_a_lane_for_each_transaction_in_workload_order():
    result = tour()
    lanes = TransactionLanes(result)
    assert names(result, lanes) == ["alone", "shared_a", "shared_b", "large", "small"]
    assert np.allclose(
        [lanes.span_ns(lane) for lane in range(5)], [(0, 130), (200, 410), (200, 430), (500, 730), (500, 743)]
    )


def test_a_folded_launch_shows_only_its_critical_path():
    result = launch()
    assert [len(result.nesting.pes_of(row)) for row in (0, 1)] == [2, 0]
    assert bars(TransactionLanes(result), 0, Phase.DRAIN) == [(0, 10, 110), (0, 120, 140)]


def test_a_launch_unfolds_into_pes_whose_concurrent_reads_take_a_track_each():
    result = launch()
    lanes = TransactionLanes(result, {("kernel", "")})
    assert names(result, lanes) == ["kernel", "pe0", "pe1", "later"]
    assert lanes.tracks_of(range(4)).tolist() == [1, 2, 1, 1]
    assert bars(lanes, 1, Phase.DRAIN) == [(0, 10, 60), (0, 120, 140), (1, 10, 110)]
    assert bars(lanes, 3, Phase.DRAIN) == [(0, 190, 200)]


def test_a_pe_unfolds_into_steps_and_a_read_keeps_its_request():
    result = launch()
    lanes = TransactionLanes(result, {("kernel", ""), ("kernel", "pe0")})
    assert names(result, lanes) == ["kernel", "pe0", "read w", "read x", "write y", "pe1", "later"]
    assert [lanes.span_ns(lane) for lane in (2, 3, 4)] == [(0, 60), (0, 110), (110, 140)]


def test_folds_of_another_run_or_inside_a_folded_launch_do_nothing():
    result = launch()
    assert names(result, TransactionLanes(result, {("gone", ""), ("kernel", "pe0")})) == ["kernel", "later"]


def test_a_transaction_that_took_no_time_has_an_empty_lane():
    lanes = TransactionLanes(instant())
    assert (len(lanes), lanes.span_ns(0)) == (1, None)
    assert len(ResourceLanes(instant())) == 0


def test_resources_come_most_costly_first_with_waiting_on_its_own_track():
    result = tour()
    lanes = ResourceLanes(result)
    assert names(result, lanes)[:4] == ["noc->hbm", "dma0", "hbm", "dma0->noc"]
    assert bars(lanes, 0, Phase.DRAIN) == [(0, 30, 130), (0, 230, 410), (0, 250, 430), (0, 530, 730)]
    assert bars(lanes, 0, Phase.WAITING) == [(1, 330, 410), (1, 350, 430)]


def test_a_link_that_is_not_the_narrowest_still_shows_what_it_carried():
    result = tour()
    lanes = ResourceLanes(result)
    assert bars(lanes, names(result, lanes).index("dma1->noc"), Phase.DRAIN) == [(0, 250, 430)]


def test_bars_are_found_at_a_moment_or_within_reach_of_it():
    lanes = TransactionLanes(tour())
    assert lanes.segments_at(2, 0, 220, reach_ns=50).phase.tolist() == [Phase.WAITING]
    assert lanes.segments_at(0, 0, 132, reach_ns=3).phase.tolist() == [Phase.DRAIN]
    assert len(lanes.segments_at(0, 0, 134, reach_ns=3)) == 0


def test_a_cell_has_the_phase_that_took_most_of_it():
    picture = Picture(TransactionLanes(tour()), 743, np.arange(5))
    phases, filled = finished(picture, View(range(1, 3), (200, 440), columns=4))
    # shared_a: 30 of head and 30 of drain; drain; 10 of drain and 50 of sharing; 30 of sharing and then nothing.
    assert phases[0].tolist() == [Phase.DRAIN, Phase.DRAIN, Phase.WAITING, Phase.WAITING]
    assert filled[0] == approx([1, 1, 1, 0.5], abs=1 / FULL)


def test_lanes_that_are_laid_over_one_another_lose_no_bar():
    picture = Picture(TransactionLanes(tour()), 743, np.arange(5))
    phases, _ = finished(picture, View(range(2), (0, 800), columns=8, stride=3, merged=True))
    assert (phases >= 0).astype(int).tolist() == [[1, 1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1, 1]]


def test_a_busy_lane_is_served_at_once_from_its_overview(monkeypatch):
    monkeypatch.setattr("aisim_gui.analysis.timeline.lane_image._MANY_BARS", 10)
    result = on_five_nodes([dma(f"t{index}", "dma0", "hbm", 10_000, at_ns=200 * index) for index in range(50)])
    picture = Picture(ResourceLanes(result), 10_000, np.arange(5))
    finished(picture, View(range(1), (0, 10_000), columns=100))
    cells = picture.look(View(range(1), (1000, 3000), columns=200)).cells
    assert picture.sharp
    # The link to hbm drains from 30 to 130 of every 200 ns. A cell at either edge may go either way.
    carried = cells[0].reshape(10, 20)
    assert (carried[:, 4:12] == FULL << INK_BITS | Phase.DRAIN).all()
    assert not carried[:, 14:19].any()


@pytest.mark.parametrize("count", [4, 40], ids=["a few ranges", "by index"])
def test_a_scattered_critical_path_comes_first_with_its_own_bars(count):
    """Each odd transfer waits for the odd one before, and drains for 100 ns. The even ones are empty."""
    work = [
        dma(f"t{n}", "dma0", "hbm", 10_000, after=[f"t{n - 2}"] * (n > 1)) if n % 2 else dma(f"t{n}", "dma1", "sram", 0)
        for n in range(count)
    ]
    order = [*range(1, count, 2), *range(0, count, 2)]
    result = replace(on_five_nodes(work), critical_chain=tuple(order[: count // 2]))
    lanes = TransactionLanes(result, critical_first=True)
    assert names(result, lanes) == [f"t{n}" for n in order]
    assert [lanes.lane_of(n) for n in order] == list(range(count))
    assert lanes.transactions_in(range(count), np.array([0, 3]), 10)[0].tolist() == [1, count // 2]
    drains = {
        (lane, round(start_ns), round(end_ns))
        for piece in lanes.reader((140, 1e9), 0, None)(range(count))
        for lane, ink, start_ns, end_ns in zip(piece.lane, piece.ink, piece.start_ns, piece.end_ns, strict=True)
        if ink == Phase.DRAIN and end_ns > start_ns
    }
    assert drains == {(lane, 130 * lane + 30, 130 * lane + 130) for lane in range(1, count // 2)}
