"""Problems with a user's input, each tied to the place where it was written."""

import difflib
import heapq
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MAX_PROBLEMS = 50
_MAX_SUGGESTION_CANDIDATES = 10_000
_SHORTLIST = 50


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake. `line` counts from 1, and is 0 where the input has no lines (a flag, a form)."""

    file: str
    line: int
    key: str
    cause: str

    def __post_init__(self) -> None:
        # Both may hold a user's text, and forms show them without the place.
        object.__setattr__(self, "key", printable(self.key))
        object.__setattr__(self, "cause", printable(self.cause))

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (printable(place), self.key, self.cause) if part)


class InputError(ValueError):
    """Input that cannot be used. `problems` lists everything that was found wrong with it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems:
    """Gathers the problems of many entries, so that a user can mend them in one pass."""

    def __init__(self) -> None:
        # An ordered set: a mistake in a template is met once for each instance.
        self._found: dict[Problem, None] = {}
        self._stopped = False

    def add(self, error: InputError, *, fatal: bool = False) -> None:
        """A fatal error, like one too many, is raised with the others through every enclosing `gathered`."""
        self._found |= dict.fromkeys(error.problems[:MAX_PROBLEMS])
        self._stopped |= fatal or len(self._found) >= MAX_PROBLEMS
        if self._stopped:
            self.raise_if_any()

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def raise_if_any(self) -> None:
        if self._found:
            raise InputError(*sorted(self._found, key=lambda problem: (problem.file, problem.line))) from None


def printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot break a line or steer the terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def quoted(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def suggestion(word: object, known: Iterable[str]) -> str:
    """The tail of a message about an unknown word: the nearest known one, else all of them if they are few."""
    names, wanted = list(itertools.islice(known, _MAX_SUGGESTION_CANDIDATES)), str(word).lower()[:200]
    by_lower_case = {name.lower(): name for name in names}
    # difflib is slow on thousands of ids that look alike, so it sees only those with the most letter pairs in common.
    pairs = set(itertools.pairwise(wanted))
    shortlist = heapq.nsmallest(_SHORTLIST, by_lower_case, key=lambda name: len(pairs ^ set(itertools.pairwise(name))))
    if nearest := difflib.get_close_matches(wanted, shortlist, n=1):
        return f"; did you mean {by_lower_case[nearest[0]]!r}?"
    return f"; choose from {', '.join(names)}" if 0 < len(names) <= 24 else ""
