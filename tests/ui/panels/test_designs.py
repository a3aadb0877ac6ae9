"""Choosing a design, in a real window. Two senders of 10 kB share a link: 210 ns at 100 GB/s, and 110 ns at 200."""

import pytest
from PySide6.QtCore import QPointF, Qt
from pytest import approx

from aisim_gui import Study
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.experiments.designs.cell import Cell
from aisim_gui.experiments.designs.table import DesignTable
from aisim_gui.ui.figures.files import as_csv, as_svg
from aisim_gui.ui.figures.slide import FIGURE_THEME
from aisim_gui.ui.panels.designs.table_cells import TableCells


@pytest.fixture
def saved(files, tmp_path):
    study = Study(*files())
    study.add_design("<wide>")
    study.set("r->m:bw_gbs=200")
    study.add_workload("one", text="transactions: [{id: a, type: dma, src: s0, dst: m, nbytes: 10000}]")
    study.open("chip", "work")
    study.save(tmp_path / "s.aisim")
    return tmp_path / "s.aisim"


def show(user, name):
    user.window.tabs.show_panel(name)
    user.settle()
    return user.panel(name)


def click_cell(user, design, workload):
    view = user.panel("designs").view
    user.click_in(view.viewport(), view.position_of(*view.spot_of(design, workload)))


def test_the_table_follows_the_study_and_opens_its_runs(open_window, saved):
    user = open_window(saved)
    panel, results = show(user, "designs"), user.session.results
    # √(210/110 × 110/60) = 1.87
    assert panel.answer.text() == "<wide> is fastest on both workloads, 1.9× faster than chip overall"
    assert [cell.text for cell in panel.view.grid.rows[1].cells] == [
        *("<wide>", "81.2 ns", "110 ns", "60 ns"),
        *("400 GB/s", "3", "3", "n/a", "n/a"),
    ]
    assert panel.plot.front == ["<wide>"] and not user.session.files.unsaved.anything
    assert b"&lt;wide&gt;" in as_svg(panel.view.figure(FIGURE_THEME))
    assert b"chip,400.0,151.98" in as_csv(panel.plot.figure(FIGURE_THEME))

    for _ in range(2):
        click_cell(user, "<wide>", "one")
    assert (user.window.tabs.current.id, user.session.runs.result.makespan_ns) == ("timeline", 60)

    kept = results.design_table.cells["chip", "work"]
    user.session.document.set("r->m:bw_gbs=50")
    user.settle()
    assert {design for design, _ in results.design_table.cells} == {"chip"}  # a hidden table runs nothing

    user.window.tabs.show_panel("designs")
    panel.cancel.click()
    assert panel.answer.text().endswith("of 4 runs finished · stopped")
    user.click_in(panel.resume)
    assert panel.view.table.times_ns("one") == {"chip": 110, "<wide>": 210}
    assert panel.view.table.cells["chip", "work"] is kept


def test_two_runs_keep_their_bars_when_the_theme_changes(open_window, saved):
    user = open_window(saved)
    plot = user.open_panel("side-by-side").columns[0].plot
    for _ in ("dark", "light", "dark again"):
        in_drain = plot.position_of(30, 0.4)  # 10 ns of head, and then 50 ns of drain on the wide link
        assert plot.viewport().grab().toImage().pixelColor(in_drain).name() == plot.theme.phases[Phase.DRAIN]
        user.command("theme")


def test_two_runs_zoom_and_select_together(open_window, saved):
    user = open_window(saved)
    show(user, "designs")
    click_cell(user, "chip", "work")
    click_cell(user, "<wide>", "work")
    user.click_in(user.panel("designs").compare)
    panel = user.panel("side-by-side")
    left, right = panel.columns
    assert panel.answer.text() == "<wide> is 1.9× faster than chip on work: 110 ns against 210 ns"
    assert left.plot.window_ns == right.plot.window_ns == (0, 210)

    right.plot.show_time(60, 100)  # the wide link is full for the first half of this window
    link = left.side.run.chip.fabric.place_of["r->m"]
    assert (left.plot.window_ns, left.loads[link], right.loads[link]) == ((60, 160), approx(1), approx(0.5))

    whole = right.chip.box.viewRect()
    left.chip.zoom(2, QPointF(whole.left(), whole.center().y()))
    assert right.chip.box.viewRect().width() == approx(whole.width() / 2, rel=0.01)
    assert right.chip.box.viewRect().center().x() == approx(left.chip.box.viewRect().center().x(), rel=0.01)

    user.click_in(left.plot.viewport(), left.plot.position_of(100, left.plot.lanes.lane_of(1) + 0.4))
    assert right.side.selection.transaction == "b" and right.plot.chosen_row == right.plot.lanes.lane_of(1)
    figure = panel.figure(FIGURE_THEME)
    assert b"Load from 60 ns to 160 ns" in as_svg(figure) and b"<wide>,work,b,10000,0.0,110.0" in as_csv(figure)

    user.press(Qt.Key.Key_Down, right.workload)
    assert panel.answer.text().startswith("one on <wide> is 3.5× faster than work on chip")
    assert left.side.selection.transaction == "b" and right.plot.chosen_row is None

    user.session.document.set("r->m:failed=true")
    user.settle()
    assert left.side.run is None and left.message.isVisible() and panel.figure(FIGURE_THEME) is None


def test_one_design_invites_a_second(five):
    panel = show(five, "designs")
    assert not panel.plot.isVisible()
    five.click_in(panel.add_buttons["duplicate-design"])
    assert len(show(five, "designs").view.table.best(None)) == 2 and panel.plot.isVisible()


@pytest.mark.parametrize(
    ("bound_by", "kind", "notes"),
    [
        ("compute, in part", "compute", ["compute, in part", "compute, in part", "partly compute", "mixed"]),
        (
            "HBM → switch links, in part",
            "link",
            ["HBM → switch links, in part", "HBM links, in part", "partly HBM links", "mixed"],
        ),
        ("link a → b", "link", ["link a → b", "one link", "link"]),
    ],
)
def test_a_shortened_bound_stays_true(bound_by, kind, notes):
    table = DesignTable(("chip",), ("work",), {("chip", "work"): Cell(9, 9, "", bound_by, kind, 9, "")}, {})
    assert TableCells(table, (), "", on_slide=True).row("chip")[0].notes == notes
