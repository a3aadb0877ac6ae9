"""Prints the result of `aisim run` as a table or JSON, and the traffic of its links."""

import csv
import json
import sys
from itertools import islice
from typing import Any

import msgspec

from aisim_gui.analysis.explanations import replay_summary
from aisim_gui.analysis.metrics.collective_rates import collective_rates
from aisim_gui.analysis.metrics.energy_use import energy_json
from aisim_gui.analysis.metrics.link_traffic import link_columns, link_traffic
from aisim_gui.analysis.metrics.roofline import Roofline, level_rows, longest_launches
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.cli.output import print_table
from aisim_gui.engine.trace import Trace
from aisim_gui.experiments.simulation import transaction_results
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_energy, format_time
from aisim_gui.spec.workload.csv_writer import text_cell

_JSON_BATCH_ROWS = 2048
_ROWS_ON_SCREEN = 20
_MAX_ROOFLINES = 4


def print_as_json(
    fabric: Fabric, trace: Trace, verdict: dict[str, object], replay: ReplayAnalysis | None = None
) -> None:
    """Print the JSON in batches, because the paths of a million transactions would not fit in one string."""
    summary = {"format": 1, "makespan_ns": trace.makespan_ns, "verdict": verdict}
    summary |= energy_json(fabric, trace.energy, trace.makespan_ns)
    summary |= {"trace": replay_summary.replay_json(replay)} if replay else {}
    opening = json.dumps(summary | {"transactions": []}, allow_nan=False)
    print(opening.removesuffix("]}"), end="")
    results, comma = transaction_results(fabric, trace), ""
    while batch := list(islice(results, _JSON_BATCH_ROWS)):
        print(comma, _json_text(batch)[1:-1], sep="", end="")
        comma = ", "
    print(f'], "links": {json.dumps(link_traffic(fabric, trace), allow_nan=False)}}}')


def _json_text(rows: list[dict[str, Any]]) -> str:
    """Encode with msgspec, which is several times as fast. Only `json` escapes all but ASCII, and refuses NaN."""
    text = msgspec.json.format(msgspec.json.encode(rows, enc_hook=float), indent=0)
    return text.decode() if text.isascii() and b"null" not in text else json.dumps(rows, allow_nan=False)


def print_links(fabric: Fabric, trace: Trace, as_csv: bool) -> None:
    """Print the traffic of each link. The table lists the busiest first, and the CSV keeps the topology's order."""
    links = link_traffic(fabric, trace)
    if as_csv:
        writer = csv.DictWriter(sys.stdout, link_columns(trace), lineterminator="\n")
        writer.writeheader()
        writer.writerows(link | {"name": text_cell(link["name"])} for link in links)
        return
    rows = [
        [link["name"], format_bytes(link["nbytes"])]
        + ([format_bandwidth(link["bw_gbs"]), f"{link['utilisation']:.1%}"] if link["bw_gbs"] else ["no limit", ""])
        + ([_known_energy(link["energy_pj"])] if trace.energy else [])
        for link in sorted(links, key=lambda link: (-link["utilisation"], -link["nbytes"]))
    ]
    headings = ["link", "traffic", "bandwidth", "utilisation"] + ["energy"] * bool(trace.energy)
    print_table(headings, rows, "<" + ">" * (len(headings) - 1))


def _known_energy(energy_pj: float | None) -> str:
    return "no figure" if energy_pj is None else format_energy(energy_pj)


def print_replay(replay: ReplayAnalysis, verdict: str) -> None:
    """Print a profiler trace's verdict, its steps and its costliest operators, in place of every transaction."""
    print(verdict, *replay_summary.findings(replay), sep="\n")
    for headings, rows, alignment, count in (
        (replay_summary.STEP_HEADINGS, replay_summary.step_rows, "<>>>>>>", len(replay.steps.names)),
        (replay_summary.OPERATOR_HEADINGS, replay_summary.operator_rows, "<>>>><", len(replay.operators)),
    ):
        print()
        print_table(headings, list(rows(replay, _ROWS_ON_SCREEN)), alignment)
        if count > _ROWS_ON_SCREEN:
            print(f"--json lists {counted(count - _ROWS_ON_SCREEN, f'more {headings[0]}')}")


def print_as_table(fabric: Fabric, trace: Trace, verdict: str) -> None:
    """Print the verdict, and a row for each transaction. After a long table, repeat the verdict."""
    from aisim_gui.analysis.metrics.summary import longest_waits, slowdowns

    table, rows = trace.transactions, []
    print(f"{verdict}\n")
    for name, kind, nbytes, slowdown, place, wait_ns, *times_ns in rows_of(
        *(table.id, table.type, table.nbytes, slowdowns(trace), *longest_waits(trace)),
        *(table.start_ns, table.total_ns, table.formula_ns),
    ):
        longest_wait = f"{format_time(wait_ns)} at {fabric.names[place]}" if place >= 0 else ""
        times = (format_time(time_ns, 4) for time_ns in times_ns)
        rows.append([name, kind, format_bytes(nbytes), *times, f"{slowdown:.2f}×", longest_wait])
    headings = ["id", "type", "size", "start", "actual", "formula", "slowdown", "longest wait"]
    if energy := trace.energy:
        headings.insert(-1, "energy")
        for cells, energy_pj, is_partial in rows_of(rows, energy.transaction_pj, energy.is_partial):
            cells.insert(-1, format_energy(energy_pj, is_partial=is_partial))
    print_table(headings, rows, "<<" + ">" * (len(headings) - 3) + "<")
    rooflines = longest_launches(trace, _MAX_ROOFLINES)
    in_full = {each.id for each in rooflines}
    if others := {row: details for row, details in table.details.items() if table.id[row] not in in_full}:
        keys = list(dict.fromkeys(key for details in others.values() for key in details))
        rates = {row: collective_rates(table, row) for row in others}
        headings = ["algbw", "busbw"] if any(rates.values()) else []
        chosen = [
            [
                table.id[row],
                *(map(format_bandwidth, own) if (own := rates[row]) else [""] * len(headings)),
                *(details.get(key, "") for key in keys),
            ]
            for row, details in others.items()
        ]
        print()
        print_table(["id", *headings, *keys], chosen, "<" + ">" * len(headings) + "<" * len(keys))
    for roofline in rooflines:
        _print_roofline(fabric, roofline)
    if len(rows) > _ROWS_ON_SCREEN:
        print(f"\n{verdict}")


def _print_roofline(fabric: Fabric, roofline: Roofline) -> None:
    lines = f"{roofline.id}: {roofline.rate_text}, limited by {roofline.limit_text(fabric)}", roofline.mapping
    print("", *map(printable, lines), sep="\n")
    print_table(*level_rows(fabric, roofline), "<>>>>><")
