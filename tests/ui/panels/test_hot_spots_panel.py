import pytest
from analysis.runs import instant, on_five_nodes, tour
from building import dma
from ui.panel_driver import click, click_label, colours, labels, opened, tip

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.panels.hot_spots.panel import HotSpotsPanel
from aisim_gui.ui.widgets.theme import DARK

WAITING, DRAIN = DARK.phases[Phase.WAITING], DARK.phases[Phase.DRAIN]


@pytest.fixture
def panel(qtbot):
    return opened(qtbot, HotSpotsPanel, tour())


def test_waiting_and_drain_are_ranked_together_and_drawn_apart(panel):
    assert labels(panel.ranking) == ["noc → hbm", "dma0", "hbm", "dma0 → noc"]
    # Of 915 ns in all, the link has 160 of waiting (17%) and 500 of drain (up to 72%), and the channel 230 (25%).
    assert colours(panel.ranking, (16, 0.5), (20, 0.5), (71, 0.5), (24, 1.5)) == [WAITING, DRAIN, DRAIN, WAITING]
    assert "39% of all waiting<br>2 transfers lost 80 ns on average<br>Bottleneck for 500 ns of drain" in tip(
        panel.ranking, 10, 0.5
    )


def test_with_no_selection_the_load_is_of_the_top_one(qtbot, panel):
    assert (panel.load_header.title.text(), panel.load.capacity) == ("Load on noc → hbm", 100)
    assert panel.load_header.remark.text() == "67% used over the run"
    busy, idle = colours(panel.load, (80, 50), (170, 50))
    assert (busy != DARK.panel, idle) == (True, DARK.panel)
    assert "Load: 100 GB/s, 100% of capacity" in tip(panel.load, 80, 50)
    assert "draining: 2" in tip(panel.queue, 300, 1)
    click(qtbot, panel.load, 80, 50)
    assert panel.selection.place == panel.result.fabric.place_of["noc->hbm"]


def test_a_click_on_a_queue_selects_it_and_shows_its_depth(qtbot, panel):
    click_label(qtbot, panel.ranking, 1)
    assert panel.selection.place == panel.result.fabric.place_of["dma0"]
    assert (panel.queue_header.title.text(), panel.queue_header.remark.text()) == ("Queue depth", "at most 1")
    assert "queued: 1" in tip(panel.queue, 600, 0.5)
    assert "no bandwidth limit" in panel.load.message


def test_a_place_that_is_no_hot_spot_still_shows_its_load(panel):
    panel.selection.select(place=panel.result.fabric.place_of["dma1->noc"])
    assert panel.ranking.chosen_row is None
    assert "50 GB/s, 25% of capacity" in tip(panel.load, 300, 10)


def test_a_transaction_brings_forward_the_places_on_its_route(panel):
    panel.selection.select(transaction="small")
    assert [panel.ranking.label_of(row).faint for row in range(4)] == [True, False, True, False]
    assert (panel.ranking.chosen_row, panel.queue.marked) == (1, ("small", (500, 743)))


def test_a_transaction_shows_the_place_where_it_lost_most_even_if_another_ranks_higher(qtbot):
    panel = opened(qtbot, HotSpotsPanel, on_five_nodes([dma(name, "dma0", "hbm", 10_000) for name in "ab"]))
    assert labels(panel.ranking) == ["noc → hbm", "dma0"]
    panel.selection.select(transaction="b")
    assert panel.place == panel.result.fabric.place_of["dma0"]


def test_load_follows_the_time_in_view(panel):
    panel.selection.set_window((100, 250))
    assert (panel.load.x_scale.first, panel.queue.x_scale.last) == (100, 250)
    assert panel.load_header.remark.text() == "33% used in the timeline’s view"


def test_a_link_with_more_bursts_than_pixels_is_drawn_at_its_mean(qtbot):
    # Each drains for 10 ns in every 40, so the link is either full or idle, and a quarter full on average.
    bursts = [dma(f"t{index}", "dma0", "hbm", 1000, at_ns=40 * index) for index in range(600)]
    panel = opened(qtbot, HotSpotsPanel, on_five_nodes(bursts))
    low, middle, high = colours(panel.load, *((12_345, gbs) for gbs in (10, 45, 90)))
    assert low != middle == high


def test_with_nothing_to_draw_it_says_what_to_do(panel):
    for result, advice in ((None, "Pick a source"), (on_five_nodes([]), "Pick a source"), (instant(), "Inject")):
        panel.set_result(result)
        assert advice in panel.ranking.message
        assert all(plot.message for plot in (panel.load, panel.queue))
