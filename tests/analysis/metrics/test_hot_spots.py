import numpy as np
import pytest
from analysis.runs import on_five_nodes, tour
from building import dma, traced

from aisim_gui.analysis.indexes.occupancy import StepSeries
from aisim_gui.analysis.result import Result


def ranking(result):
    spots = result.hot_spots
    return [
        (result.fabric.names[place], pytest.approx(waiting_ns), pytest.approx(drain_ns))
        for place, waiting_ns, drain_ns in zip(spots.place, spots.waiting_ns, spots.drain_ns, strict=True)
    ]


def steps(course):
    return list(zip(course.times_ns.round(6).tolist(), course.values.round(6).tolist(), strict=True))


def test_places_are_ranked_by_waiting_and_drain_together():
    # Two transfers each lose 80 ns on the link to hbm, which sets 100 + 100 + 100 + 200 ns of drain.
    assert ranking(tour()) == [("noc->hbm", 160, 500), ("dma0", 230, 0), ("hbm", 20, 0), ("dma0->noc", 0, 5)]


def test_equally_narrow_links_split_a_drain():
    nodes = {name: {"kind": "router"} for name in "abc"}
    links = [{"src": "a", "dst": "b", "bw_gbs": 10}, {"src": "b", "dst": "c", "bw_gbs": 10}]
    result = Result(*traced({"nodes": nodes, "links": links}, [dma("t", "a", "c", 1000)]))
    assert ranking(result) == [("a->b", 0, 50), ("b->c", 0, 50)]


def test_an_empty_run_has_no_hot_spots_and_no_load():
    result = on_five_nodes([])
    assert ranking(result) == []
    assert not result.utilisation().any()


@pytest.mark.parametrize(
    ("name", "window_ns", "share"),
    [
        ("noc->hbm", None, 500 / 743),
        ("noc->hbm", (100, 250), (30 + 20) / 150),
        ("noc->hbm", (140, 220), 0),
        ("dma1->noc", (250, 410), 50 / 200),
        ("hbm->noc", None, 0),
    ],
)
def test_utilisation(name, window_ns, share):
    result = tour()
    assert result.utilisation(window_ns)[result.fabric.place_of[name]] == pytest.approx(share)


def test_load_over_time():
    result = tour()
    assert steps(result.series_at(result.fabric.place_of["dma1->noc"])[0]) == [
        (250, 50),
        (410, 100),
        (430, 0),
    ]


def test_a_queue_counts_heads_and_channels_but_not_sharing():
    result = on_five_nodes([dma(name, "dma0", "hbm", 10_000) for name in "abc"])
    assert steps(result.series_at(result.fabric.place_of["dma0"])[2]) == [(0, 2), (130, 1), (260, 0)]
    result = tour()
    assert steps(result.series_at(result.fabric.place_of["hbm"])[2]) == [(210, 1), (230, 0)]
    assert steps(result.series_at(result.fabric.place_of["noc->hbm"])[2]) == []


def test_payloads_draining_through_a_link():
    result = tour()
    counts = steps(result.series_at(result.fabric.place_of["noc->hbm"])[1])
    assert counts == [(30, 1), (130, 0), (230, 1), (250, 2), (410, 1), (430, 0), (530, 1), (730, 0)]


def test_legs_through_a_place():
    result = tour()
    assert result.trace.legs.transaction[result.passing([result.fabric.place_of["dma1"]])[0]].tolist() == [2]


def test_a_short_burst_keeps_its_peak_but_adds_little_to_the_mean():
    times_ns, values, edges_ns = np.array([12.0, 13, 25, 35]), np.array([8.0, 0, 2, 0]), np.arange(0.0, 51, 10)
    assert StepSeries(times_ns, values).peaks_between(edges_ns).tolist() == [0, 8, 2, 2, 0]
    assert StepSeries(times_ns, values).means_between(edges_ns) == pytest.approx([0, 0.8, 1, 1, 0])
    assert [StepSeries(times_ns, values).at(time_ns) for time_ns in (0, 12, 30, 99)] == [0, 8, 2, 0]
