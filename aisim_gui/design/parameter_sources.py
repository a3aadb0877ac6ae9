"""Where a topology's named parameters come from, as the comment beside each one says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from aisim_gui.design.chip import Chip
from aisim_gui.spec.core.units import split_quantity
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_text

MARKS = ("sourced", "fitted", "assumed", "edited")  # from the most certain to the least
_MARKED = re.compile(r"(?m)^ +(\w+):([^#\n]*)#[ \t]*(sourced|fitted|assumed):(.*)$")


class Source(NamedTuple):
    mark: str  # one of MARKS
    remark: str

    def __str__(self) -> str:
        return f"{self.mark}: {self.remark}"


def parameter_sources(chip: Chip) -> dict[str, Source]:
    """Map each marked parameter to its source, in file order.

    An edit leaves the comment in place, so a bundled comment beside another value is reported as `edited`.
    """
    values, sources = dict(chip.topology.parameters), {}
    for name, _, source in _marked(chip.design.text or "") if values else ():
        if name in values:
            originals = _bundled_values().get((name, source), [])
            is_edited = originals and not any(_is_same(values[name], each) for each in originals)
            sources[name] = (
                Source("edited", f"the bundled value was {source.mark} ({source.remark})") if is_edited else source
            )
    return sources


def _marked(text: str) -> Iterator[tuple[str, str, Source]]:
    for name, value, mark, remark in _MARKED.findall(text):
        yield name, value.strip(), Source(mark, remark.strip())


@cache
def _bundled_values() -> dict[tuple[str, Source], list[str]]:
    values = defaultdict(list)
    for path in bundled("topology").values():
        for name, value, source in _marked(read_text(path)):
            values[name, source].append(value)
    return values


def _is_same(value: object, text: str) -> bool:
    try:
        return split_quantity(value) == split_quantity(text)
    except (ValueError, TypeError):
        return value == text
