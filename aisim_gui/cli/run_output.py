"""Prints the result of `aisim run` as a table, JSON or CSV."""

import csv
import json
import sys
from itertools import islice

from aisim_gui.cli.output import print_table
from aisim_gui.engine.trace import Trace
from aisim_gui.experiments.simulation import transaction_results
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import format_bytes, format_time
from aisim_gui.spec.workload.csv_writer import text_cell

_JSON_BATCH_ROWS = 2048
_ROWS_ON_SCREEN = 20


def print_as_csv(trace: Trace, columns: tuple[str, ...]) -> None:
    table, writer = trace.transactions, csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    ids = [name if name[0].isalnum() else text_cell(name) for name in table.id]
    writer.writerows(rows_of(*(ids if column == "id" else getattr(table, column) for column in columns)))


def print_as_json(fabric: Fabric, trace: Trace) -> None:
    """Print the JSON in batches, because the paths of a million transactions would not fit in one string."""
    opening = json.dumps({"format": 1, "makespan_ns": trace.makespan_ns, "transactions": []}, allow_nan=False)
    print(opening.removesuffix("]}"), end="")
    results, comma = transaction_results(fabric, trace), ""
    while batch := list(islice(results, _JSON_BATCH_ROWS)):
        print(comma, json.dumps(batch, allow_nan=False)[1:-1], sep="", end="")
        comma = ", "
    print("]}")


def print_as_table(fabric: Fabric, trace: Trace, critical_chain: tuple[int, ...] = ()) -> None:
    """Print a row for each transaction, and a summary.

    For a saturated run, the first line names the limiting resource. After a long table, the summary repeats it.
    """
    from aisim_gui.analysis.explanations.bound import saturation_line
    from aisim_gui.analysis.metrics.summary import headline, longest_waits, slowdowns
    from aisim_gui.analysis.result import Result

    table, rows = trace.transactions, []
    if bound := saturation_line(Result(fabric, trace, critical_chain)):
        print(f"{printable(bound)}\n")
    for name, kind, nbytes, slowdown, place, wait_ns, *times_ns in rows_of(
        *(table.id, table.type, table.nbytes, slowdowns(trace), *longest_waits(trace)),
        *(table.start_ns, table.total_ns, table.formula_ns),
    ):
        longest_wait = f"{format_time(wait_ns)} at {fabric.names[place]}" if place >= 0 else ""
        times = (format_time(time_ns, 4) for time_ns in times_ns)
        rows.append([name, kind, format_bytes(nbytes), *times, f"{slowdown:.2f}×", longest_wait])
    print_table(["id", "type", "size", "start", "actual", "formula", "slowdown", "longest wait"], rows, "<<>>>>><")
    if table.details:
        keys = list(dict.fromkeys(key for details in table.details.values() for key in details))
        chosen = [[table.id[row], *(details.get(key, "") for key in keys)] for row, details in table.details.items()]
        print()
        print_table(["id", *keys], chosen, "<" * (len(keys) + 1))
    print(f"\n{printable(headline(fabric, trace, bound * (len(rows) > _ROWS_ON_SCREEN)))}")
