"""The verdict card in a real window. `analysis.runs.tour` derives the times of the five-node example."""

import pytest
from small_chips import STACKS, STREAM

from aisim_gui.ui.shell.bars import verdict_card


@pytest.fixture
def open_impatient(open_window, monkeypatch):
    """Opens a window whose card hardly waits for a pause."""
    monkeypatch.setattr(verdict_card, "_PAUSE_MS", 1)
    return open_window


def test_the_card_gives_the_verdict_and_its_change_applies_in_one_click(open_impatient):
    user = open_impatient("five_node")
    card = user.window.verdict
    # With no waiting, `large` would end last, at 730 ns. With twice the bandwidth it drains 100 ns sooner.
    assert (card.time.number, card.bound.words, card.slowdown.number) == ("743 ns", "Bound by start times", "1.02×")
    assert "743" not in user.window.status.headline.text()
    assert "until the last transaction ends" in card.time.toolTip() and "Actual ÷ formula" in card.slowdown.toolTip()
    user.qtbot.waitUntil(lambda: card.button.text() == "Apply", timeout=60_000)
    assert (card.change.number, card.change.words) == ("−13.5%", "Double the bandwidth of noc → hbm")
    user.click_in(card.button)
    assert card.time.number == "643 ns"
    user.command("undo")
    assert card.time.number == "743 ns"

    user.window.tabs.show_workspace("design")
    assert user.window.status.headline.text().startswith("Makespan 743 ns") and not user.window.adviser.slot.job


def test_each_part_leads_to_its_evidence(open_window, files, paths):
    user = open_window(*paths(files.chip, {"id": "a", "type": "dma", "src": "s0", "dst": "m", "nbytes": 100_000}))
    card, selection, tabs = user.window.verdict, user.session.selection, user.window.tabs
    user.click_in(card.bound)
    assert (user.session.runs.chip.fabric.names[selection.place], tabs.current.id) == ("r->m", "hot-spots")
    for part, panel in ((card.slowdown, "formula"), (card.time, "timeline"), (card.change, "advice")):
        user.click_in(part)
        assert (tabs.current.id, selection.several) == (panel, ("Critical path", ("a",)))


def test_a_long_run_gets_advice_only_when_asked(open_impatient, paths, monkeypatch):
    monkeypatch.setattr("aisim_gui.experiments.advice.best_change._QUICK_RUN_SIZE", 1)
    user = open_impatient(*paths(STACKS, STREAM))
    card = user.window.verdict
    user.qtbot.wait(20)
    assert (card.button.text(), user.window.busy, user.window.adviser.advice) == ("Find out", False, None)
    user.click_in(card.button)
    assert card.button.text() == "Apply"


def test_without_a_verdict_the_card_says_what_to_do(open_window, files, paths):
    user = open_window(*paths(files.chip))
    card = user.window.verdict
    assert card.message.words == "This workload is empty" and not card.time.isVisible()
    user = open_window(*paths(files.chip, {"id": "a", "type": "dma", "src": "<b>", "dst": "m", "nbytes": 1}))
    card = user.window.verdict
    assert card.message.words.startswith("Fix the problem") and "<b>" in card.message.detail
    assert "<b>'" not in card.message.toolTip() and not card.button.isVisible()


def test_the_inspector_lists_what_sets_the_makespan_first_and_defines_its_terms(five):
    inspector = five.window.inspector
    assert five.inspected().split("SETS THE MAKESPAN")[1].split()[0] == "small"
    for text, defines in (("MAKESPAN", "until the last transaction ends"), ("small", "")):
        cursor = inspector.document().find(text)
        cursor.setPosition(cursor.selectionStart() + 2)
        tip = inspector.tip_at(inspector.cursorRect(cursor).center())
        assert defines in tip if defines else not tip
    five.session.selection.select(span_ns=(0, 743))
    listed = five.inspected().split("SETS THE MAKESPAN")[1]
    assert listed.index("small") < listed.index("OTHER TRANSACTIONS") < listed.index("alone")
