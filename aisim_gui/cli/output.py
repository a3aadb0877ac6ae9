"""Prints results on standard output: a table for people, or one JSON object for scripts."""

import json
import sys
from collections.abc import Sequence
from itertools import repeat

from aisim_gui.spec.core.errors import printable


def print_json(result: dict[str, object]) -> None:
    print(json.dumps({"format": 1, **result}, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str) -> None:
    """Print aligned columns. `alignment` has `<` (left) or `>` (right) for each column."""
    columns = []
    for cells, side in zip(zip(header, *rows, strict=True), alignment, strict=True):
        texts = cells if "".join(cells).isprintable() else list(map(printable, cells))
        columns.append(map(str.ljust if side == "<" else str.rjust, texts, repeat(max(map(len, texts)))))
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in map("  ".join, zip(*columns, strict=True)))
