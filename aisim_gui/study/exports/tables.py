"""Tables as CSV or Parquet: a row for each transaction, a row for each link, or any rows."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from aisim_gui.analysis.metrics.collective_rates import collective_rates
from aisim_gui.analysis.metrics.link_traffic import link_columns, link_traffic
from aisim_gui.analysis.metrics.summary import longest_waits
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Transactions
from aisim_gui.spec.core.columns import Ints, rows_of
from aisim_gui.spec.topology.collectives import Bandwidths
from aisim_gui.spec.workload.csv_writer import text_cell


def as_csv(result: Result) -> bytes:
    text, columns = io.StringIO(), columns_of(result)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        rows_of(*(list(map(text_cell, own)) if isinstance(own, list) else own for own in columns.values()))
    )
    return text.getvalue().encode(errors="backslashreplace")


def rows_as_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Write any table. Numbers keep every digit, text stays text in a spreadsheet, and None and NaN are empty."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(text_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return text_cell(value)
    return None if value != value else value


def links_as_csv(result: Result) -> bytes:
    links = link_traffic(result.fabric, result.trace)
    return rows_as_csv(link_columns(result.trace), (list(link.values()) for link in links))


def links_as_parquet(result: Result) -> bytes:
    links, keys = link_traffic(result.fabric, result.trace), link_columns(result.trace)
    name, nbytes, *others = ([link[key] for link in links] for key in keys)
    counts = np.array(nbytes, np.int64 if max(nbytes, default=0) < 2**63 else np.float64)
    numbers = (np.ma.masked_invalid(np.array(own, np.float64)) for own in others)
    return _parquet(dict(zip(keys, (name, counts, *numbers), strict=True)))


def as_parquet(result: Result) -> bytes:
    return _parquet(columns_of(result))


def _parquet(columns: dict[str, Any]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    content = io.BytesIO()
    typed = {name: pa.array(own, pa.string() if isinstance(own, list) else None) for name, own in columns.items()}
    pq.write_table(pa.table(typed), content)
    return content.getvalue()


def columns_of(result: Result) -> dict[str, Any]:
    """Build the columns: lists of text, and arrays of numbers. `from` and `to` are the ends of the path."""
    table, routes = result.trace.transactions, result.trace.routes
    first, last = (
        np.append(routes.places[at], -1)[table.route] for at in (routes.offsets[:-1], routes.offsets[1:] - 1)
    )
    (place, wait_ns), energy = longest_waits(result.trace), result.trace.energy

    def names(places: Ints) -> list[str]:
        known = {each: result.fabric.names[each] if each >= 0 else "" for each in np.unique(places).tolist()}
        return [known[each] for each in places.tolist()]

    return {
        "id": list(table.id),
        **{key: getattr(table, key) for key in ("nbytes", "start_ns", "total_ns", "formula_ns")},
        "type": list(table.type),
        "from": names(first),
        "to": names(last),
        "longest_wait_at": names(place),
        "longest_wait_ns": wait_ns,
        **({"energy_pj": energy.transaction_pj, "energy_is_partial": energy.is_partial} if energy else {}),
        **_rate_columns(table),
        **(_replay_columns(table) if result.replay else {}),
    }


def _replay_columns(table: Transactions) -> dict[str, Any]:
    return {
        "source": [table.details.get(row, {}).get("source", "") for row in range(len(table))],
        **{key: np.ma.masked_invalid(getattr(table, key)) for key in ("measured_start_ns", "measured_end_ns")},
    }


def _rate_columns(table: Transactions) -> dict[str, Any]:
    """Build the algbw and busbw columns, if the run has a collective. They are empty for other transactions."""
    rates = {row: own for row in table.details if (own := collective_rates(table, row))}
    if not rates:
        return {}
    columns = np.full((len(Bandwidths._fields), len(table)), np.nan)
    columns[:, list(rates)] = np.transpose(list(rates.values()))
    return dict(zip(Bandwidths._fields, map(np.ma.masked_invalid, columns), strict=True))
