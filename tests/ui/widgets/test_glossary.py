from html import unescape

import pytest

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.widgets.glossary import meaning_of, term_tip
from aisim_gui.ui.widgets.theme import DARK


def test_every_phase_and_price_source_is_defined():
    for term in (*(phase.name for phase in Phase), *DARK.sources):
        assert meaning_of(term)[:18] in term_tip(term.lower())


@pytest.mark.parametrize(
    ("label", "defined", "not_defined"),
    [
        ("Slots", ["slot"], ["channel"]),
        ("p99 (ns)", ["p99"], []),
        ("Actual vs formula", ["actual", "formula"], []),
        ("Wire length", ["wire length"], ["wire"]),
        ("Slowdown of each transaction", ["slowdown"], ["transaction"]),
    ],
)
def test_a_label_gets_the_definitions_of_its_terms(label, defined, not_defined):
    tip = unescape(term_tip(label))
    assert [term for term in (*defined, *not_defined) if meaning_of(term)[:30] in tip] == defined


def test_names_get_no_definition_and_stay_text():
    assert term_tip("cube0.compute → drain_3") == ""
    assert "&lt;i&gt;" in term_tip("<i>", "a note")
