import json

import pytest
from analysis.measured_runs import TWO_CORES, two_cores, wait
from analysis.runs import on_five_nodes, tour
from building import dma
from ui.panel_driver import LEFT, click, click_label, colours, labels, opened, tip

from aisim_gui.study.session import Session
from aisim_gui.ui.panels.formula.panel import FormulaPanel
from aisim_gui.ui.panels.timeline.panel import TimelinePanel
from aisim_gui.ui.widgets.theme import DARK
from aisim_gui.viewmodel.inspector.descriptions import describe
from aisim_gui.workers.runner import InlineRunner


@pytest.fixture
def timeline(qtbot):
    return opened(qtbot, TimelinePanel, two_cores())


@pytest.fixture
def formula(qtbot):
    return opened(qtbot, FormulaPanel, two_cores())


def test_the_timeline_opens_on_a_lane_for_each_core_with_all_three_times(timeline):
    plot = timeline.cores
    assert plot.isVisible()
    assert [(label.text, label.note) for label in map(plot.label_of, range(2))] == [
        ("dma0", "410 ns · −15%"),
        ("dma1", "230 ns · −8.0%"),
    ]
    assert colours(plot, (405, 0.25), (415, 0.25), (480, 0.35)) == [DARK.simulated, DARK.panel, DARK.measured]
    assert colours(plot, (325, 0.7), (335, 0.7)) == [DARK.ghost, DARK.panel]
    assert "measured 280 ns<br>simulated 210 ns (−25%)<br>formula 130 ns (−54%)" in tip(plot, 480, 0.4)


def test_a_core_unfolds_and_clicks_select_a_barrier_or_the_core(qtbot, timeline):
    plot = timeline.cores
    click(qtbot, plot, 380, 0.4)
    assert (timeline.selection.transaction, plot.chosen_row) == ("second", 0)
    click_label(qtbot, plot, 0, from_left_px=10)
    assert (labels(plot), plot.chosen_row) == (["dma0", "first", "second", "dma1"], 2)
    click_label(qtbot, plot, 3)
    assert timeline.selection.place == timeline.result.fabric.place_of["dma1"]
    assert [plot.label_of(row).faint for row in range(4)] == [True, True, True, False]


def test_among_transactions_a_barrier_shows_its_span_and_its_mark(qtbot, timeline):
    qtbot.mouseClick(timeline.by_transaction, LEFT)
    drawn = colours(timeline.plot, (195, 4.3), (205, 4.3), (480, 4.4), (325, 4.77))
    assert drawn == [DARK.panel, DARK.simulated, DARK.measured, DARK.ghost]
    assert timeline.plot.label_of(4).note == "210 ns · −25%"


def test_the_measured_view_comes_and_goes_with_measurements_and_a_rerun_keeps_the_choice(qtbot, timeline):
    timeline.set_result(tour())
    assert (timeline.plot.isVisible(), timeline.by_core.isVisible()) == (True, False)
    timeline.set_result(two_cores())
    assert timeline.cores.isVisible()
    qtbot.mouseClick(timeline.by_resource, LEFT)
    timeline.set_result(two_cores())
    assert timeline.by_resource.isChecked()


def test_the_scatter_gives_the_errors_and_a_barrier_shows_who_held_it_up(qtbot, formula):
    view = formula.measured
    assert view.strip.title.text() == "Mean absolute error 21% per barrier"
    assert view.strip.remark.text() == "median error 25% · formula's mean error 44%"  # of 30%, 53.6% and 48%
    assert [text for text, _ in view.strip.legend.entries] == [
        "whole run measured 480 ns",
        "simulated 430 ns (−10%)",
        "formula 330 ns (−31%)",
    ]
    assert formula.waterfall_header.title.text() == "shared_a"
    click(qtbot, view.scatter, 250, 230)
    assert formula.selection.transaction == "other"
    header = formula.waterfall_header
    assert (header.title.text(), header.remark.text()) == ("shared_b", "held up other")
    click(qtbot, view.errors, 0.3, 0.5)
    assert formula.selection.transaction == "first"
    formula.selection.select(transaction="shared_a")
    assert view.scatter.chosen == 1


def test_per_core_a_point_selects_the_core(qtbot, formula):
    qtbot.mouseClick(formula.measured.per_core, LEFT)
    assert formula.measured.strip.title.text() == "Mean absolute error 11% per core"  # 14.6% and 8%
    click(qtbot, formula.measured.scatter, 480, 410)
    assert formula.selection.place == formula.result.fabric.place_of["dma0"]


def test_barriers_stay_out_of_the_usual_scatter_and_slowdowns(qtbot, formula):
    qtbot.mouseClick(formula.measured.unmeasured, LEFT)
    qtbot.waitUntil(lambda: formula.scatter.width() > 200)
    assert formula.slowdown.distribution.counts().sum() == 3
    assert tip(formula.scatter, 0, 0) == ""
    formula.set_result(tour())
    assert (formula.scatter.isVisible(), formula.measured.strip.isVisible()) == (True, False)


def test_a_lone_barrier_with_no_core_is_drawn_and_its_id_stays_text(timeline, formula):
    result = on_five_nodes([{"id": "<b>", "type": "barrier", "measured_end_ns": 50}])
    for panel in (timeline, formula):
        panel.set_result(result)
        panel.selection.select(transaction="<b>")
        panel.grab()
    assert labels(timeline.cores) == ["no core"]
    assert "&lt;b&gt;" in tip(formula.measured.scatter, 50, 0)


def test_an_end_with_no_error_is_said_to_be_left_out(formula):
    formula.set_result(on_five_nodes([dma("a", "dma0", "hbm", 10_000, at_ns=500), wait("b", "dma0", ["a"], 400)]))
    formula.grab()
    assert "leaves out 1 " in formula.measured.strip.remark.text()


def test_the_inspector_gives_a_barriers_three_times(tmp_path):
    (path := tmp_path / "work.yaml").write_text(json.dumps({"transactions": TWO_CORES}))
    session = Session(InlineRunner())
    session.files.open(["five_node", str(path)])
    session.jobs.collect()
    session.selection.select(transaction="second")
    sections = describe(session.runs.chip, session.runs.result, session.selection).sections
    assert [(fact.label, fact.value, fact.origin) for fact in sections["Against hardware"][:3]] == [
        ("Measured", "280 ns", ""),
        ("Simulated", "210 ns", "error −25%"),
        ("Formula", "130 ns", "error −54%"),
    ]
    assert sections["Held up by"][0].label == "shared_a"
