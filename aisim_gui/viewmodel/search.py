"""Finding a group, node, link or transaction by part of its name."""

from collections.abc import Callable
from functools import partial

from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.study.selection import Selection

_MAX_MATCHES = 50


def search(chip: Chip, result: Result | None, selection: Selection, text: str) -> dict[str, Callable[[], None]]:
    """Find the names that contain every word of `text`, shortest first. Each maps to a function that selects it."""
    words = text.lower().replace("→", " ").split()
    kinds = {"place": chip.place_names, "group": chip.group_names} | (
        {"transaction": result.position_of} if result else {}
    )
    matches = [
        (name, kind, names[name] if kind == "place" else name)
        for kind, names in kinds.items()
        for name in ([*[text] * (text in names), *names.holding(words, _MAX_MATCHES)] if words else [])
    ]
    best = sorted(dict.fromkeys(matches), key=lambda match: (match[0] != text, len(match[0])))[:_MAX_MATCHES]
    return {name: partial(selection.select, **{kind: value}) for name, kind, value in best}  # type: ignore[arg-type]
