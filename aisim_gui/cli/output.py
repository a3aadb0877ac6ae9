"""Results on standard output: a table for people, or one JSON object for scripts."""

import json
from collections.abc import Sequence


def print_json(result: dict[str, object]) -> None:
    print(json.dumps({"format": 1, **result}, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str) -> None:
    """`alignment` has a `<` or `>` for each column."""
    lines = [header, *([_printable(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = zip(line, alignment, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())


def _printable(cell: str) -> str:
    """A name from a file must not break its row, or steer the terminal."""
    return cell if cell.isprintable() else repr(cell)[1:-1]
