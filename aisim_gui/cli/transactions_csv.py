"""Prints the transactions of a run as CSV. A million rows take too long in the `csv` module alone."""

import csv
import re
import sys
from typing import Any

import msgspec
import numpy as np

from aisim_gui.engine.trace import Transactions
from aisim_gui.spec.workload.csv_writer import text_cell

_BATCH_ROWS = 2048
# This searches ids that each follow a space. It finds any that may need quotes or an apostrophe.
_NEEDS_ESCAPING = re.compile(r""" \W|[,"\r\n]""")


def print_transactions(table: Transactions, columns: tuple[str, ...]) -> None:
    """Print each transaction's id, and these columns of numbers."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["id", *columns])
    for first in range(0, len(table), _BATCH_ROWS):
        batch = slice(first, first + _BATCH_ROWS)
        ids, numbers = table.id[batch], [_texts(getattr(table, column)[batch]) for column in columns]
        if _NEEDS_ESCAPING.search(" " + " ".join(ids)):
            writer.writerows(zip(map(text_cell, ids), *numbers, strict=True))
        else:
            print("\n".join(map(",".join, zip(ids, *numbers, strict=True))))


def _texts(numbers: Any) -> list[str]:
    """Return each number's `repr`. msgspec writes the same text much faster, unless it needs an exponent."""
    if np.all((numbers == 0) | ((numbers >= 1e-4) & (numbers < 1e16))):
        return msgspec.json.encode(numbers.tolist())[1:-1].decode().split(",")
    return list(map(repr, numbers.tolist()))
