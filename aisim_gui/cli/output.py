"""Prints results on standard output: a table for people, or one JSON object for scripts."""

import json
from collections.abc import Sequence

from aisim_gui.spec.core.errors import printable


def print_json(result: dict[str, object]) -> None:
    print(json.dumps({"format": 1, **result}, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str) -> None:
    """Print aligned columns. `alignment` has `<` (left) or `>` (right) for each column."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = zip(line, alignment, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
