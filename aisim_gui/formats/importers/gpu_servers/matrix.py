"""Parsing shared by nvidia-smi and rocm-smi, which both print a matrix with a row and a column for each device."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import quoted

DeviceT = TypeVar("DeviceT")

# Whitespace, and the marks that a Markdown table, a quotation or a comment adds to pasted text.
_BETWEEN_CELLS = re.compile(r"[\s|>#`\u200b\ufeff]+")
_MAX_DEVICES = 1024


class SplitLine(NamedTuple):
    number: int
    words: list[str]


def split_lines(lines: Sequence[str]) -> list[SplitLine]:
    """Split lines into words. Drop any line without a letter or digit, such as a rule under the headings."""
    return [
        SplitLine(number, [word for word in _BETWEEN_CELLS.split(line) if word])
        for number, line in enumerate(lines, start=1)
        if re.search(r"\w", line)
    ]


def rows_under(source: Source, header_line: int, names: list[str], below: list[SplitLine]) -> list[SplitLine]:
    """Return each device's row, without the name. A row has a cell for every device, and may have more words."""
    if len(names) > _MAX_DEVICES:
        raise source.error(header_line, f"{len(names):,} devices are past the limit of {_MAX_DEVICES:,}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise source.error(header_line, f"{quoted(repeated[0])} heads two columns")
    rows: list[SplitLine] = []
    for position, name in enumerate(names):
        if position >= len(below):
            cause = f"the text ends before the row of {quoted(name)}; copy the whole output"
            raise source.error(rows[-1].number if rows else header_line, cause)
        line, (first, *cells) = below[position]
        if first != name:
            cause = f"expected the row of {quoted(name)}, found {quoted(first)}"
            raise source.error(line, cause + "; if the terminal wrapped the lines, send the output to a file")
        if len(cells) < len(names):
            cause = f"has {len(cells)} of {len(names)} cells; the line may be cut short or wrapped"
            raise source.error(line, cause, name)
        rows.append(SplitLine(line, cells))
    return rows


def clusters(devices: Sequence[DeviceT], joined: Callable[[DeviceT, DeviceT], object]) -> list[list[DeviceT]]:
    """Group the devices into connected components under `joined`, keeping their order."""
    import networkx as nx

    graph: nx.Graph[int] = nx.empty_graph(len(devices))
    graph.add_edges_from((a, b) for a, b in itertools.combinations(graph, 2) if joined(devices[a], devices[b]))
    return [[devices[position] for position in sorted(cluster)] for cluster in nx.connected_components(graph)]
