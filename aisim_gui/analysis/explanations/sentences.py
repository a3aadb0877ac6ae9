"""Sentences in which the names of places and transactions can be clicked."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Mention:
    """A clickable name: a place or, if `place` is None, the transaction whose id is `text`."""

    text: str
    place: int | None = None

    def __str__(self) -> str:
        return self.text


Sentence = tuple[str | Mention, ...]
# As an item of a sentence, this ends the verdict, which is shown in bold on its own line.
LINE_BREAK = "\n"


def plain(sentence: Sentence) -> str:
    return "".join(map(str, sentence))


def format_share(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def listed(items: Sequence[str | Mention | Sentence]) -> Sentence:
    """Join items as "a, b and c"."""
    words: list[str | Mention] = []
    for position, item in enumerate(items):
        words += [" and " if position == len(items) - 1 else ", "] * bool(position)
        words += item if isinstance(item, tuple) else [item]
    return tuple(words)


def verdict_and_rest(sentence: Sentence) -> tuple[Sentence, Sentence]:
    if LINE_BREAK not in sentence:
        return (), sentence
    at = sentence.index(LINE_BREAK)
    return sentence[:at], sentence[at + 1 :]
