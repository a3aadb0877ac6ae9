"""Finding a group, node, link or transaction by part of its name."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial

from aisim_gui.analysis.result import Result
from aisim_gui.study.chip import Chip
from aisim_gui.study.selection import Selection

_MOST_MATCHES = 50


def search(chip: Chip, result: Result | None, selection: Selection, text: str) -> dict[str, Callable[[], None]]:
    """Names that hold every word of `text`, the shortest first, each with a call that selects it."""
    words = text.lower().replace("→", " ").split()

    def matches() -> Iterator[tuple[str, str, str | int]]:
        named: list[tuple[str, dict[str, int]]] = [
            ("place", chip.fabric.place_of),
            ("group", chip.floorplan.group_named),
        ]
        for kind, names in named + ([("transaction", result.position_of)] if result else []):
            for name, number in names.items():
                if all(word in name.lower() for word in words):
                    yield name, kind, number if kind == "place" else name

    best = (
        heapq.nsmallest(_MOST_MATCHES, matches(), key=lambda match: (match[0] != text, len(match[0]))) if words else []
    )
    return {name: partial(selection.select, **{kind: value}) for name, kind, value in best}  # type: ignore[arg-type]
