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
# This searches ids that each follow a space. It finds any that CSV or JSON may have to escape, or that has a bracket.
_NEEDS_ESCAPING = re.compile(r""" \W|[,"\[\]\\\0-\x1f]""")
_ENCODER = msgspec.json.Encoder()


def print_transactions(table: Transactions, columns: tuple[str, ...]) -> None:
    """Print each transaction's id, and these columns of numbers."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["id", *columns])
    for first in range(0, len(table), _BATCH_ROWS):
        batch = slice(first, first + _BATCH_ROWS)
        ids, numbers = table.id[batch], [getattr(table, column)[batch] for column in columns]
        rows = list(zip(ids, *(column.tolist() for column in numbers), strict=True))
        if _NEEDS_ESCAPING.search(" " + " ".join(ids)) or any(map(_needs_exponents, numbers)):
            writer.writerows((text_cell(name), *values) for name, *values in rows)
        else:  # such rows differ from lines of JSON only by its brackets and quotes
            sys.stdout.write(_ENCODER.encode_lines(rows).translate(None, b'[]"').decode())


def _needs_exponents(numbers: Any) -> bool:
    """Tell whether the `repr` of a number has an exponent, which msgspec writes in another way."""
    return not np.all((numbers == 0) | ((numbers >= 1e-4) & (numbers < 1e16)))
