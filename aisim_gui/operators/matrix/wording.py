"""The words of a matrix, which the command line and the window share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from aisim_gui.operators.breakdown import PricedOperator
from aisim_gui.operators.cost import Source
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.matrix.column import Column, Refusal, RowKey
from aisim_gui.operators.matrix.matrix import Matrix, MatrixRow
from aisim_gui.spec.core.units import format_bytes, format_time, significant

RATE_LABELS = {
    "tokens_per_s": "tokens/s",
    "tokens_per_s_per_gpu": "tokens/s per GPU",
    "tokens_per_s_per_user": "tokens/s per user",
    "pipelined_tokens_per_s": "tokens/s, pipeline full",
}
_MAX_NAMED_REFUSALS = 2


@dataclass(frozen=True, slots=True)
class Entry:
    """One cell in words. `share` is its time over the row's longest. `loses` marks a system that cannot win."""

    text: str
    note: str = ""
    source: Source | None = None
    share: float | None = None
    best: bool = False
    refused: bool = False
    loses: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    """One row in words, with an entry for each system by name. `key` is None for a total."""

    label: str
    entries: dict[str, Entry]
    note: str = ""
    key: RowKey | None = None


def format_count(number: float) -> str:
    """Format a rate or a count: in full from 100 up, and to three digits below that."""
    return f"{number:,.0f}" if number >= 100 else significant(number)


def format_band(band: Band | None) -> str:
    if band is None:
        return ""
    if 0 < (reach := max(abs(band.low - 1), abs(band.high - 1))) < 0.005:  # ±0% is kept for a measured shape
        return f"±{max(reach, 0.001):.1%}"
    low, high = (end.replace("-", "−") for end in band.ends())
    low = "0%" if low[1:] == "0%" != high[1:] else low
    return (
        f"±{high[1:]}"
        if low[1:] == high[1:] and band.low <= 1 <= band.high
        else f"{low.removesuffix('%') if '%' in high else low}…{high}"
    )


def format_known_band(known: tuple[Band, float] | None) -> str:
    """Format a total's band, with the share of the time that it covers if that is not all of it."""
    if known is None:
        return "no error band"
    return format_band(known[0]) + (f" on {min(known[1], 0.99):.0%} of it" if known[1] < 1 else "")


def headline(matrix: Matrix) -> str:
    """Say which system is fastest, by how much, and which systems cannot run the operators."""
    refused = [f"{each.system} ({each.refusal.reason})" for each in matrix.columns if each.refusal]
    others = len(refused) - _MAX_NAMED_REFUSALS
    listed = ", ".join(refused[:_MAX_NAMED_REFUSALS]) + (f" and {others} more" if others > 0 else "")
    if not matrix.ranking:
        return f"No system can run this: {listed}." if refused else "No system is chosen."
    first, *rest = matrix.ranking
    result = _time(_total_ms(first))
    result += f", {format_count(first.throughput.tokens_per_s)} tokens/s" if first.throughput else ""
    if not rest:
        answer = f"{first.system} takes {result}."
    elif len(matrix.best) != 1:
        answer = f"{' and '.join(matrix.best) or 'All the systems'} tie at {result}."
    elif _ends_ms(first)[1] >= _ends_ms(rest[0])[0]:
        answer = f"{first.system} is fastest: {result}. {rest[0].system} is within the error bands."
    else:
        lead = _total_ms(rest[0]) / _total_ms(first)
        margin = f"{significant(lead, 2)}× as long" if lead >= 1.95 else f"{significant(lead * 100 - 100, 2)}% longer"
        answer = f"{first.system} is fastest: {result}. {rest[0].system} takes {margin}."
    return answer + (f" Ruled out: {listed}." if refused else "")


def lines(matrix: Matrix) -> Iterator[Line]:
    """Yield the totals, and then the operators."""

    def line(label: str, entry_of: Callable[[Column], Entry | None]) -> Line:
        return Line(label, {column.system: entry_of(column) or _refused(column.refusal) for column in matrix.columns})

    yield line(f"{matrix.phase or 'total'} time", partial(_total, matrix))
    for key, label in RATE_LABELS.items():
        rates = {each.system: getattr(each.throughput, key, None) for each in matrix.columns}
        if any(rates.values()):
            yield line(label, partial(_rate, matrix, rates))
    if matrix.phase:
        yield line("memory per GPU", _memory)
    for row in matrix.rows:
        yield _operator_line(matrix, row)


def _total(matrix: Matrix, column: Column) -> Entry | None:
    if (total := column.total) is None:
        return None
    if column.refusal:
        return Entry(column.refusal.reason, f"would take {_time(total.latency_ms)}", refused=True)
    band, is_best = format_known_band(column.known_band), column.system in matrix.best
    return Entry(_time(total.latency_ms), band, total.source, best=is_best)


def _rate(matrix: Matrix, rates: dict[str, float | None], column: Column) -> Entry | None:
    if column.refusal or not (rate := rates[column.system]):
        return None
    most = max(rates[each.system] or 0.0 for each in matrix.ranking)
    is_most = math.isclose(rate, most)
    ratio = f"{min(rate / most, 0.999):.{3 if rate / most > 0.99 else 2}f}×"
    return Entry(format_count(rate), "" if is_most else ratio, best=is_most and bool(matrix.best))


def _memory(column: Column) -> Entry | None:
    if (memory := column.memory) is None:
        return None
    needed = format_bytes(memory.total_bytes)
    if memory.capacity_bytes is None:
        return Entry(needed, "capacity unknown")
    if memory.fits and not memory.holds_batch:
        return Entry(needed, f"holds {memory.kv_capacity_requests:,} of {memory.requests:,}", refused=True)
    verdict = "fits in" if memory.fits else "does not fit in"
    return Entry(needed, f"{verdict} {format_bytes(memory.capacity_bytes)}", refused=not memory.fits)


def _operator_line(matrix: Matrix, row: MatrixRow) -> Line:
    priced = [cell for cell in row.cells.values() if isinstance(cell, PricedOperator)]
    longest_ms = max((cell.cost.latency_ms for cell in priced), default=0.0)

    def entry(column: Column) -> Entry:
        if not isinstance(cell := row.cells.get(column.system), PricedOperator):
            return _refused(cell or column.failure)
        cost, is_best = cell.cost, column.system in row.best
        if cost.is_neutral:
            return Entry("0", "no work")
        share, loses = cost.latency_ms / (longest_ms or 1), not matrix.may_win(column)
        return Entry(_time(cost.latency_ms), format_band(cost.band), cost.source, share, is_best, loses=loses)

    counts = sorted({cell.count for cell in priced})
    note = "" if counts in ([], [1]) else "× " + " or ".join(f"{count:,}" for count in counts)
    return Line(row.name, {column.system: entry(column) for column in matrix.columns}, note, row.key)


def _refused(refusal: Refusal | None) -> Entry:
    return Entry(refusal.reason, refused=True) if refusal else Entry("not run", loses=True)


def _total_ms(column: Column) -> float:
    return column.total.latency_ms if column.total else 0.0


def _ends_ms(column: Column) -> tuple[float, float]:
    band = column.known_band[0] if column.known_band else Band(1, 1)
    return _total_ms(column) * band.low, _total_ms(column) * band.high


def _time(time_ms: float) -> str:
    return format_time(time_ms * 1e6)
