"""Matching the transactions of two runs by their ids."""

from analysis.runs import on_five_nodes
from building import dma
from pytest import approx

from aisim_gui.analysis.explanations.difference import difference

# Each runs alone. A transfer to hbm takes 30 ns, and 10 ns for each kB.
A, B, C = (dma(name, "dma0", "hbm", 1000, at_ns=1000 * row) for row, name in enumerate("abc"))


def compared(before, after):
    found = difference(on_five_nodes(before), on_five_nodes(after))
    return found.changes, [(row["name"], row["delta_ns"]) for row in found.transactions.as_rows()]


def test_an_entry_at_the_end_is_added_or_removed():
    assert compared([A, B], [A, B, C]) == (("c: added",), [("c", approx(40)), ("a", 0), ("b", 0)])
    assert compared([A, B, C], [A, B]) == (("c: removed",), [("c", approx(-40)), ("a", 0), ("b", 0)])


def test_rows_that_have_moved_are_matched_by_id():
    changes, rows = compared([A, B, C], [C | {"nbytes": 11_000}, B])
    assert changes == ("a: removed", "c: changed type, size or endpoints")
    assert rows == [("c", approx(100)), ("a", approx(-40)), ("b", 0)]


def test_another_source_is_a_change():
    assert compared([A, B], [A, B | {"src": "dma1"}])[0] == ("b: changed type, size or endpoints",)
