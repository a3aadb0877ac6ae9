"""What the selection means for a result: the transactions and places that a panel brings forward."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.measured import Measurements
from aisim_gui.analysis.result import Result
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.columns import Flags
from aisim_gui.study.selection import Selection


@dataclass(frozen=True)
class Focus:
    """A `transaction` and its `places`, or else `places` and the `legs` and transactions `through` them."""

    name: str = ""
    transaction: int | None = None
    places: list[int] | None = None
    legs: Flags | None = None
    through: Flags | None = None


def focus_of(result: Result, selection: Selection) -> Focus:
    """A selection that this result does not have is no selection."""
    fabric = result.fabric
    if selection.transaction in result.position_of:
        transaction = result.position_of[selection.transaction]
        return Focus(selection.transaction, transaction, result.places_of(transaction).tolist())
    if selection.place is not None and selection.place < len(fabric.names):
        name, places = fabric.label(selection.place), [selection.place]
    elif selection.group:
        name, places = selection.group, _places_in(fabric, selection.group)
    else:
        return Focus()
    legs = result.legs_through(places)
    through = np.zeros(len(result.trace.transactions), dtype=np.bool_)
    through[result.trace.legs.transaction[legs]] = True
    return Focus(name, None, places, legs, through)


def lit_ends(result: Result, measured: Measurements, focus: Focus) -> Flags:
    """The measured ends to bring forward: those of the selected cores, or else those held up by way of the places."""
    ends = measured.ends
    if focus.through is None or focus.places is None:
        return np.ones(len(ends), dtype=np.bool_)
    if (own := np.isin(ends.core, focus.places)).any():
        return own
    return focus.through[[result.stand_in(transaction) for transaction in ends.transaction.tolist()]]


def chosen_end_and_core(result: Result, measured: Measurements, focus: Focus) -> tuple[int | None, int | None]:
    """The selected rows of `ends` and of `cores`. A transfer stands for its core, and a group for its first."""
    if (end := measured.row_of(focus.transaction)) is not None:
        return end, measured.core_of(end)
    if focus.transaction is None:
        nodes = focus.places or []
    else:
        nodes = [result.issuers[focus.transaction]]
        held = (barrier for barrier, holder in result.holders.items() if holder == focus.transaction)
        end = measured.row_of(next(held, None))
    cores = np.flatnonzero(np.isin(measured.cores.core, nodes))
    return end, int(cores[0]) if len(cores) else None


def _places_in(fabric: Fabric, group: str) -> list[int]:
    """A group's nodes, and the links with an end in it."""
    nodes = {place for place, node in enumerate(fabric.nodes) if f"{node.id}.".startswith(f"{group}.")}
    return [*nodes, *(place for place, hop in fabric.hops.items() if hop.start in nodes or hop.end in nodes)]
