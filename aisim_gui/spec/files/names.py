"""Short names that tell files apart."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path


def distinct_name(wanted: str, qualifier: str, taken: Iterable[str]) -> str:
    """Return `wanted` if it is free. Otherwise add the qualifier in brackets, and then a number."""
    used = set(taken)
    numbered = (f"{wanted} ({qualifier} {number})" for number in count(2))
    return next(name for name in chain((wanted, f"{wanted} ({qualifier})"), numbered) if name not in used)


def distinct_names(paths: Iterable[Path]) -> list[str]:
    """Name each file by its stem. A namesake of an earlier file also gets its folder's name."""
    names: list[str] = []
    for path in paths:
        names.append(distinct_name(path.stem, path.absolute().parent.name, names))
    return names
