"""Tooltips that explain our terms. The definitions are the rows of the manual's glossary."""

import re
from functools import cache

from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_ROW = re.compile(r"(?m)^\| (?!term \|)(.+?) \| (.+) \|$")
# These are too common to explain inside a longer label.
_EVERYDAY_TERMS = {"chip", "die", "place", "study", "system", "table", "tile", "topology", "transaction", "transfer"}


@cache
def _entries() -> dict[str, tuple[str, str]]:
    """Map each spelling of a term, in lower case, to its heading and its meaning."""
    rows = _ROW.findall((DATA_ROOT / "docs" / "glossary.md").read_text(encoding="utf-8"))
    return {
        name.lower(): (name[0].upper() + name[1:] if name.isalpha() else name, meaning.replace("`", ""))
        for names, meaning in rows
        for name in names.split(", ")
    }


@cache
def _term_pattern() -> re.Pattern[str]:
    names = sorted(_entries().keys() - _EVERYDAY_TERMS, key=len, reverse=True)
    # A dot or an underscore beside a word makes it part of a user's name, as in `cube0.compute`.
    return re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, names))})s?(?!\w|\.\w)", re.IGNORECASE)


def meaning_of(term: str) -> str:
    """Return a term's definition as plain text. Raises KeyError if the glossary lacks the term."""
    return _entries()[term.lower()][1]


def term_at(text: str, position: int) -> str:
    """Return the term that covers a position in a text, or "" if there is none."""
    return next((found[1] for found in _term_pattern().finditer(text) if found.start() <= position <= found.end()), "")


def term_tip(label: str, *more: str) -> str:
    """Build a tooltip that defines each of our terms in a label, such as "p99" or "Actual vs formula".

    `more` adds lines of plain text. The result is "" if there is nothing to say.
    """
    terms = [label] if label.lower() in _entries() else _term_pattern().findall(label)
    found = {meaning: name for name, meaning in (_entries()[term.lower()] for term in terms)}
    if len(found) == 1:
        return wrapped_tip(*found.values(), *found, *more)
    lines = [*(f"{name}: {meaning}" for meaning, name in found.items()), *filter(None, more)]
    return wrapped_tip(label, *lines) if lines else ""
