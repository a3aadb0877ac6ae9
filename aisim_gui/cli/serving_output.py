"""Prints a served run, one of its requests or steps, and a search."""

import csv
import sys
from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING

from aisim_gui.cli.operator_tables import print_breakdown
from aisim_gui.cli.output import print_table
from aisim_gui.operators.matrix.wording import format_count
from aisim_gui.serving.records import NS_PER_MS, State
from aisim_gui.serving.served import Served
from aisim_gui.serving.step_parts import LABELS
from aisim_gui.spec.core.columns import rows_of
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import counted, format_time, significant

if TYPE_CHECKING:
    from aisim_gui.serving.search import Point, SystemSearch


def print_served(served: Served) -> None:
    asked, summary = served.asked, served.summary
    system = ", ".join((served.system.name, *asked.overrides))
    print(printable(f"{served.model} with {served.backend} on {system}: {served.headline()}"))
    for pool in served.pools:
        title = "" if pool.role == "both" else f"{pool.role.capitalize()} pool: "
        print(title + "; ".join(filter(None, (pool.describe(), pool.memory.describe_cache()))))
    print(f"{counted(len(served.requests), 'request')}, {format_count(summary.in_flight)} in flight on average")
    _print_warnings(served.warnings)
    print()
    spreads = {"to first token": summary.ttft, "per output token": summary.tpot, "whole request": summary.latency}
    rows = [[name, *map(_time, astuple(spread))] for name, spread in spreads.items() if spread]
    print_table(["time", "mean", "median", "90%", "99%"], rows, "<>>>>")
    print()
    if asked.concurrency and asked.concurrency > 1 and summary.steady_ms[0]:
        burst = f"These times include the opening burst of {asked.concurrency:,} prompts, as a benchmark's do"
        print(f"{burst}. Without it, the mean time to first token is {_time(summary.steady_ttft_ms)}")
    states = served.mean_ms_by_state().items()
    print("A mean request: " + ", ".join(f"{state.name.lower()} {_time(ms)}" for state, ms in states if ms))
    rates = f"{format_count(summary.tokens_per_s)} output tokens/s, {significant(summary.requests_per_s)} requests/s"
    print(f"Throughput: {rates}" + f", with {counted(summary.preemptions, 'pre-emption')}" * bool(summary.preemptions))
    if asked.max_ttft_ms or asked.max_tpot_ms:
        goodput = f"{format_count(summary.goodput_tokens_per_s_per_gpu)} tokens/s per GPU"
        print(f"Goodput: {goodput}, since {summary.attainment:.1%} of the requests meet the targets")


def print_request(served: Served, request: int) -> None:
    own, spans, steps = served.requests.row(request), served.spans, served.steps
    lengths = f"{own['isl']:,} + {own['osl']:,} tokens" + f", {own['reused']:,} of them reused" * bool(own["reused"])
    print(f"Request {request}: {lengths}; first token in {_time(own['ttft_ms'])}, last in {_time(own['latency_ms'])}")
    rows = [
        [State(span["state"]).name.lower(), str(span["rank"]), *_interval(span["start_ms"], span["end_ms"])]
        for span in map(spans.row, served.spans_of(request).tolist())
    ]
    print_table(["state", "rank", "start (ms)", "time"], rows, "<>>>")
    print()
    rows = []
    for row in served.steps_of(request).tolist():
        step = steps.row(row)
        counts = (f"{step[key]:,}" for key in ("repeats", "prompt_tokens", "decodes", "context"))
        rows.append([str(row), f"{step['start_ms']:,.1f}", _time(step["step_ms"]), *counts])
    print_table(["step", "start (ms)", "time", "repeats", "prompt tokens", "decodes", "context"], rows, ">" * 7)


def print_served_step(served: Served, row: int) -> None:
    step, load = served.steps.row(row), served.load_of(row)
    parts = [f"{counted(chunk.tokens, 'prompt token')} after {chunk.prefix:,}" for chunk in load.chunks]
    parts += [f"{counted(load.decodes, 'decode')} at a context of {load.context:,}"] * bool(load.decodes)
    print(f"Step {row} on rank {step['rank']}: {', '.join(parts)}")
    rows = [[LABELS[name], f"{ms:,.3f}"] for name, ms in served.parts_of(row)._asdict().items() if ms]
    print_table(["part", "time (ms)"], [*rows, ["the whole step", f"{step['step_ms']:,.3f}"]], "<>")
    print()
    print_breakdown("Its operators", served.operators_of(row), explain=False)


def details_json(served: Served, request: int | None, step: int | None) -> dict[str, object]:
    if request is not None:
        spans = [served.spans.row(span) for span in served.spans_of(request).tolist()]
        named = [span | {"state": State(span["state"]).name.lower()} for span in spans]
        return {"request": served.requests.row(request) | {"spans": named, "steps": served.steps_of(request).tolist()}}
    if step is not None:
        own = served.steps.row(step) | asdict(served.load_of(step)) | {"parts_ms": served.parts_of(step)._asdict()}
        return {"step": own | served.operators_of(step).as_json()}
    return {}


def print_csv(served: Served, table: str) -> None:
    columns = getattr(served, table).columns()
    if "state" in columns:
        columns["state"] = [State(state).name.lower() for state in columns["state"].tolist()]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["id", *columns])
    for number, row in enumerate(rows_of(*columns.values())):
        writer.writerow([number, *("" if cell != cell else cell for cell in row)])  # NaN is an empty cell
    for warning in served.warnings:
        print(printable(warning), file=sys.stderr)


def print_search(results: "Sequence[SystemSearch]") -> None:
    for position, result in enumerate(results):
        print("\n" * bool(position) + printable(f"{result.name}: {result.headline()}"))
        _print_warnings(result.warnings)
        if result.front:
            header = ["layout", "concurrency", "tokens/s per GPU", "tokens/s per user", "TTFT", "TPOT"]
            print_table(header, list(map(_point_row, result.front)), "<>>>>>")
        for layout, reason in result.ruled_out:
            print(printable(f"Ruled out {layout}: {reason}"))


def print_points_csv(results: "Sequence[SystemSearch]") -> None:
    from aisim_gui.spec.workload.csv_writer import text_cell

    rows = [{"system": text_cell(result.name)} | point.as_json() for result in results for point in result.points]
    writer = csv.DictWriter(sys.stdout, rows[0] if rows else ["system"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    for result in results:
        for note in (*result.warnings, *[result.headline()] * (not result.points)):
            print(printable(f"{result.name}: {note}"), file=sys.stderr)


def _point_row(point: "Point") -> list[str]:
    rates = map(format_count, (point.tokens_per_s_per_gpu, point.tokens_per_s_per_user))
    tpot_ms = point.summary.tpot_ms
    return [
        point.layout,
        f"{point.concurrency:,}",
        *rates,
        _time(point.summary.ttft_ms),
        _time(tpot_ms) if tpot_ms else "",
    ]


def _print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(printable(f"Warning: {warning}"))


def _interval(start_ms: float, end_ms: float) -> tuple[str, str]:
    return f"{start_ms:,.1f}", _time(end_ms - start_ms)


def _time(time_ms: float) -> str:
    return format_time(time_ms * NS_PER_MS)
