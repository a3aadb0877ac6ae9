"""A family's part of a topology file, and the floorplan that gives its links their lengths.

Every position and length here is in pitches. The file multiplies them by `$pitch`, so they follow that parameter.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

Site = tuple[float, float]

_LINE_WIDTH = 112
_NUMBERED = re.compile(r"([a-z]+\d*)(\d)(\.\w+|)")


def router(tile: int) -> str:
    return f"tile{tile}.router"


def number(value: float) -> str:
    return f"{round(value, 4):zg}"


def pitches(length: float) -> str:
    return {"0": "0", "1": "$pitch", "-1": "-$pitch"}.get(number(length), f"{number(length)} * $pitch")


def point(site: Site) -> str:
    return f"[{pitches(site[0])}, {pitches(site[1])}]"


def names(ids: Iterable[str]) -> str:
    """Write ids as a YAML value, in order. Ids that differ only in a rising last digit share a glob."""
    runs: list[list[str]] = []
    for name in ids:
        start, digit, end = found.groups() if (found := _NUMBERED.fullmatch(name)) else (name, "", "")
        if runs and runs[-1][0] == start and runs[-1][2] == end and runs[-1][1][-1:] < digit:
            runs[-1][1] += digit
        else:
            runs.append([start, digit, end])
    globs = []
    for start, digits, end in runs:
        if len(digits) in (0, 1, 10):
            globs.append(f"{start}{digits}{end}" if len(digits) < 10 else f'"{start}?{end}"')
        else:
            span = f"{digits[0]}-{digits[-1]}" if len(digits) > 2 and digits in "0123456789" else digits
            globs.append(f'"{start}[{span}]{end}"')
    return globs[0] if len(globs) == 1 else f"[{', '.join(globs)}]"


def entry(start: str, *pairs: str) -> list[str]:
    """Write a flow mapping after `start`. Long lines break between keys, and then inside lists."""
    indent = " " * (len(start) - len(start.lstrip()) + 3)
    lines = [f"{start} {{{pairs[0]}"]
    for pair in filter(None, pairs[1:]):
        if len(lines[-1]) + len(pair) + 3 <= _LINE_WIDTH:
            lines[-1] += f", {pair}"
        else:
            lines[-1] += ","
            lines.append(indent + pair)
    lines[-1] += "}"
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, subsequent_indent=indent + "      ", break_on_hyphens=False)
    return [part for line in lines for part in wrapper.wrap(line)]


@dataclass
class Draft:
    """The lines that a family adds to the file, and the site of each node that its links may join.

    `tile_keys` repeat and position the tiles. If they pass the template a site `with`, `is_placed` is true.
    """

    description: str
    routing: str
    sites: dict[str, Site]
    tile_keys: Sequence[str]
    tile_comment: str = ""
    router_offset: tuple[str, str] = ("", "")  # terms that are added to a placed tile's site
    nodes: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    @property
    def is_placed(self) -> bool:
        return self.tile_keys[-1].startswith("with")

    def length(self, first: str, second: str) -> float:
        """Return the length of a wire, which runs along the chip's rows and columns."""
        (x0, y0), (x1, y1) = self.sites[first], self.sites[second]
        return round(abs(x1 - x0) + abs(y1 - y0), 4)

    def comment(self, text: str) -> None:
        self.links += textwrap.wrap(text, _LINE_WIDTH, initial_indent="  # ", subsequent_indent="  # ")

    def link(self, *pairs: str) -> None:
        self.links += entry("  -", *pairs)

    def wire(self, ends: Iterable[tuple[str, str]], *keys: str) -> None:
        """Link each pair of nodes, at the length that their sites give. Links of one length share an entry."""
        by_length = sorted(((self.length(*pair), pair) for pair in ends), key=lambda each: each[0])
        for length, alike in groupby(by_length, key=lambda each: each[0]):
            pairs, rest = [pair for _, pair in alike], (*keys, f"distance_mm: {pitches(length)}")
            if len({dst for _, dst in pairs}) == 1:
                self.link(f"src: {names(src for src, _ in pairs)}", f"dst: {pairs[0][1]}", *rest)
                continue
            for batch in _without_repeats(pairs):
                ends_text = f"src: {names(src for src, _ in batch)}", f"dst: {names(dst for _, dst in batch)}"
                self.link(*["connect: pairs"] * (len(batch) > 1), *ends_text, *rest)

    def add_in_two_lines(self, name: str, sites: Sequence[Site], *keys: str) -> None:
        """Add nodes that alternate between two evenly spaced columns, or that fill one row and then another.

        A last, odd node may be anywhere.
        """
        self.sites |= {f"{name}{index}": site for index, site in enumerate(sites)}
        if paired := sites[: len(sites) // 2 * 2]:
            columns = sum(y == paired[0][1] for _, y in paired)
            rows, (left, top), (right, bottom) = len(paired) // columns, paired[0], paired[-1]
            step = (right - left) / max(columns - 1, 1), (bottom - top) / max(rows - 1, 1)
            grid = f"grid: [{columns}, {rows}]", f"pos_mm: {point(paired[0])}", f"pitch_mm: {point(step)}"
            self.nodes += entry(f"  {name}:", *keys, *grid)
        if len(sites) % 2:
            self.nodes += entry(f"  {name}{len(paired)}:", *keys, f"pos_mm: {point(sites[-1])}")


def _without_repeats(pairs: Iterable[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """Split pairs into batches, because `connect: pairs` counts a node only once on each side."""
    batches: list[list[tuple[str, str]]] = []
    as_src, as_dst = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for src, dst in pairs:
        free = min(set(range(len(batches) + 1)) - as_src[src] - as_dst[dst])
        if free == len(batches):
            batches.append([])
        batches[free].append((src, dst))
        as_src[src].add(free)
        as_dst[dst].add(free)
    return batches
