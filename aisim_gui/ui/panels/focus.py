"""What the selection means for a result: the transactions and places that a panel brings forward."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.metrics.measured import Measurements
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Flags, Ints
from aisim_gui.study.selection import Selection


@dataclass(frozen=True)
class Focus:
    """A `transaction` and its `places`, or else `places` and the `legs` and transactions `through` them."""

    name: str = ""
    transaction: int | None = None
    places: Ints | None = None
    legs: Flags | None = None
    through: Flags | None = None


def focus_of(result: Result, selection: Selection) -> Focus:
    """A selection that this result does not have is no selection."""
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
    """The measured ends to bring forward: those of the selected cores, or else those held up by way of the places."""
    ends = measured.ends
    if focus.through is None or focus.places is None:
        return np.ones(len(ends), dtype=np.bool_)
    if (own := np.isin(ends.core, focus.places)).any():
        return own
    return focus.through[result.stand_ins[ends.transaction]]


def chosen_end_and_core(result: Result, measured: Measurements, focus: Focus) -> tuple[int | None, int | None]:
    """The selected rows of `ends` and of `cores`. A transfer stands for its core, and a group for its first."""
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
