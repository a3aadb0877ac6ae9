"""Errors in a user's input, each with the file, line and key where it was written."""

import difflib
import heapq
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MAX_PROBLEMS = 50
_MAX_SUGGESTION_CANDIDATES = 10_000
_SHORTLIST_SIZE = 50


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake in an input. `line` counts from 1, and is 0 for an input without lines (a flag, a form)."""

    file: str
    line: int
    key: str
    cause: str

    def __post_init__(self) -> None:
        # The key and the cause may contain a user's text, and forms show them without calling `__str__`.
        object.__setattr__(self, "key", printable(self.key))
        object.__setattr__(self, "cause", printable(self.cause))

    def __str__(self) -> str:
        location = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (printable(location), self.key, self.cause) if part)


class InputError(ValueError):
    """The error raised for input that cannot be used. `problems` lists every mistake that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems:
    """A collector of the mistakes in many entries, so that a user can fix them all in one pass."""

    def __init__(self) -> None:
        # An ordered set, because a mistake in a template is found again in each instance.
        self._found: dict[Problem, None] = {}
        self._stopped = False

    def add(self, error: InputError, *, fatal: bool = False) -> None:
        """Record an error's problems, and raise all the problems if it is fatal or MAX_PROBLEMS is reached.

        The raised error passes through every enclosing `gathered` block.
        """
        self._found |= dict.fromkeys(error.problems[:MAX_PROBLEMS])
        self._stopped |= fatal or len(self._found) >= MAX_PROBLEMS
        if self._stopped:
            self.raise_if_any()

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Record an InputError that the block raises, and continue after the block."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def raise_if_any(self) -> None:
        if self._found:
            raise InputError(*sorted(self._found, key=lambda problem: (problem.file, problem.line))) from None


def printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot break a line or control the terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def quoted(value: object) -> str:
    """Quote a user's value for a message, and shorten it if it is long."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def suggestion(word: object, known: Iterable[str]) -> str:
    """Return the remedy for an unknown word, to append to a message.

    The remedy names the most similar known word, or else lists the known words if there are at most 24.
    """
    names, wanted = list(itertools.islice(known, _MAX_SUGGESTION_CANDIDATES)), str(word).lower()[:200]
    by_lower_case = {name.lower(): name for name in names}
    # difflib is slow on thousands of similar ids, so it gets only the ids that share the most letter pairs with the
    # word.
    pairs = set(itertools.pairwise(wanted))
    shortlist = heapq.nsmallest(
        _SHORTLIST_SIZE, by_lower_case, key=lambda name: len(pairs ^ set(itertools.pairwise(name)))
    )
    if nearest := difflib.get_close_matches(wanted, shortlist, n=1):
        return f"; did you mean {by_lower_case[nearest[0]]!r}?"
    return f"; choose from {', '.join(names)}" if 0 < len(names) <= 24 else ""
