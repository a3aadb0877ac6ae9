import pytest
from analysis.runs import instant, long_route, on_five_nodes, tour
from building import dma
from PySide6.QtCore import Qt
from ui.panel_driver import LEFT, click, click_label, colours, labels, opened, tip

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.panels.formula.panel import FormulaPanel
from aisim_gui.ui.widgets.theme import DARK

WAITING, DRAIN = DARK.phases[Phase.WAITING], DARK.phases[Phase.DRAIN]


@pytest.fixture
def panel(qtbot):
    return opened(qtbot, FormulaPanel, tour())


def test_with_no_selection_the_waterfall_is_of_the_one_that_lost_most_and_says_so(panel):
    assert panel.waterfall_header.title.text() == "small"
    assert panel.waterfall_header.remark.text().startswith("lost the most time")
    assert panel.selection.transaction is None


def test_a_click_on_a_point_selects_it_and_shows_its_hops(qtbot, panel):
    click(qtbot, panel.scatter, 130, 230)
    assert panel.selection.transaction == "shared_b"
    assert [(label.text, label.note) for label in map(panel.waterfall.label_of, range(7))] == [
        ("dma1", "2 ns"),
        ("dma1 → noc", "3 ns"),
        ("noc → hbm, with a wait", "45 ns"),
        ("drain at noc → hbm", "100 ns"),
        ("sharing noc → hbm", "80 ns"),
        ("Actual · 1.77×", "230 ns"),
        ("Formula", "130 ns"),
    ]
    click(qtbot, panel.scatter, 230, 50)
    assert panel.selection.transaction is None


def test_the_steps_add_up_to_the_actual_time_whose_waiting_starts_where_the_formula_ends(panel):
    panel.selection.select(transaction="shared_b")
    assert colours(panel.waterfall, (140, 3.5), (155, 3.5), (228, 4.5)) == [DRAIN, DARK.panel, WAITING]
    assert colours(panel.waterfall, (127, 5.5), (133, 5.5), (228, 5.5)) == [DRAIN, WAITING, WAITING]
    assert colours(panel.waterfall, (127, 6.5), (133, 6.5)) == [DARK.ghost, DARK.panel]


def test_a_click_on_a_hop_selects_its_place_and_keeps_the_waterfall(qtbot, panel):
    panel.selection.select(transaction="shared_a")
    click_label(qtbot, panel.waterfall, 3)
    assert panel.selection.place == panel.result.fabric.place_of["noc->hbm"]
    assert panel.waterfall_header.title.text() == "shared_a"


def test_selecting_a_place_shows_the_worst_transaction_through_it(panel):
    panel.selection.select(place=panel.result.fabric.place_of["hbm"])
    assert panel.waterfall_header.title.text() == "shared_b"
    assert panel.waterfall_header.remark.text() == "lost the most time among those through hbm"


def test_clicks_on_a_bar_of_the_distribution_step_through_its_transactions(qtbot, panel):
    assert "2 transactions (40%)" in tip(panel.slowdown, 0.92, 1)
    assert colours(panel.slowdown, (0.92, 1.5), (17, 0.5), (17, 1.5)) == [DARK.ghost, WAITING, DARK.panel]
    for name in ("alone", "large", "alone"):
        click(qtbot, panel.slowdown, 0.92, 1)
        assert panel.selection.transaction == name


def test_a_long_route_folds_to_fit_and_can_be_shown_in_full(qtbot):
    panel = opened(qtbot, FormulaPanel, long_route())
    waterfall = panel.waterfall
    assert waterfall.rows_in_view() == range(waterfall.row_count)
    assert labels(waterfall)[-5:-2] == ["n12 → n13", "17 hops to n30", "drain at n12 → n13"]
    qtbot.mouseClick(panel.every_hop, LEFT)
    assert waterfall.row_count == 30 + 1 + 2
    assert waterfall.scroll_bar.isVisible()


def test_axes_are_logarithmic_only_when_the_range_is_wide(qtbot, panel):
    assert not panel.scatter.bottom.log
    panel.set_result(on_five_nodes([dma("tiny", "dma0", "hbm", 0), dma("huge", "dma1", "hbm", 10**7, at_ns=100)]))
    assert [text for _, text in panel.scatter.left.tick_texts()] == ["100 ns", "1 µs", "10 µs", "100 µs"]
    click(qtbot, panel.scatter, 30, 30)
    assert panel.selection.transaction == "tiny"


def test_an_id_is_never_read_as_markup(qtbot):
    panel = opened(qtbot, FormulaPanel, on_five_nodes([dma("<i>a&b", "dma0", "hbm", 10_000)]))
    title = panel.waterfall_header.title
    assert (title.text(), title.textFormat()) == ("<i>a&b", Qt.TextFormat.PlainText)
    assert "&lt;i&gt;a&amp;b" in tip(panel.scatter, 130, 130)


def test_with_nothing_to_draw_it_says_what_to_do(panel):
    panel.selection.select(transaction="small")
    for result in (None, on_five_nodes([])):
        panel.set_result(result)
        assert all(plot.message for plot in (panel.scatter, panel.slowdown))
        assert "Pick a source" in panel.waterfall.message
    panel.set_result(instant())
    assert "took no time" in panel.waterfall.message
    assert colours(panel.slowdown, (0.97, 0.5)) == [DARK.ghost]
