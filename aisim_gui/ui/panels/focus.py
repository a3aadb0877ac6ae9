"""The transactions and places of a result that a panel highlights for the current selection."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.metrics.measured import Measurements
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.study.selection import Selection


@dataclass(frozen=True)
class Focus:
    """The selection, as rows of one result. A place is a node or one direction of a link.

    If one transaction is selected, `transaction` is its row and `places` are the places that it passed. For any other
    selection, `legs` and `through` are masks of the highlighted legs and transactions: the selected ones, or the ones
    that passed the selected `places`.
    """

    name: str = ""
    transaction: int | None = None
    places: Ints | None = None
    legs: Flags | None = None
    through: Flags | None = None


def focus_of(result: Result, selection: Selection) -> Focus:
    """Look up the selection in a result. The focus is empty if the result does not have the selected item."""
    fabric = result.fabric
    if selection.transaction in result.position_of:
        transaction = result.position_of[selection.transaction]
        return Focus(result.trace.transactions.id[transaction], transaction, result.places_of(transaction))
    if selection.several:
        return Focus(selection.several[0], None, *result.among(selection.several[1]))
    if selection.place is not None and selection.place < len(fabric.names):
        name, places = fabric.label(selection.place), np.array([selection.place])
    elif selection.group:
        name, places = selection.group, result.places_around(selection.group)
    else:
        return Focus()
    return Focus(name, None, places, *result.passing(places))


def lit_ends(result: Result, measured: Measurements, focus: Focus) -> Flags:
    """Return a mask of the measured ends to highlight.

    If cores are selected, their ends are highlighted. For other places, an end is highlighted if its transfer, or the
    transfer that held it up, passed through them.
    """
    ends = measured.ends
    if focus.through is None or focus.places is None:
        return np.ones(len(ends), dtype=np.bool_)
    if (own := np.isin(ends.core, focus.places)).any():
        return own
    return focus.through[result.stand_ins[ends.transaction]]


def chosen_end_and_core(result: Result, measured: Measurements, focus: Focus) -> tuple[int | None, int | None]:
    """Return the selected rows of `measured.ends` and `measured.cores`.

    A transfer without a measured end selects the core that issued it, and the first barrier that it held up. A group
    selects its first core.
    """
    if (end := measured.row_of(focus.transaction)) is not None:
        return end, measured.core_of(end)
    if focus.transaction is None:
        nodes = np.zeros(0, dtype=np.int64) if focus.places is None else focus.places
    else:
        nodes = result.issuers[[focus.transaction]]
        held = (result.stand_ins[measured.ends.transaction] == focus.transaction).nonzero()[0]
        end = int(held[0]) if len(held) else None
    cores = np.flatnonzero(np.isin(measured.cores.core, nodes))
    return end, int(cores[0]) if len(cores) else None
