"""Sentences that explain why a transaction, or a span of time, took as long as it did."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.explanations.blame import Blame, Charges, blame_at, blame_of, critical_delays, delay_spans_ns
from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.replay_summary import coverage_text, straggler_text
from aisim_gui.analysis.explanations.sentences import LINE_BREAK, Mention, Sentence, format_share, listed, plain
from aisim_gui.analysis.explanations.tiled import why_tiled
from aisim_gui.analysis.explanations.window import window_text_of
from aisim_gui.analysis.metrics.roofline import roofline_of
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import PACKET_STALLS, Cause
from aisim_gui.spec.core.columns import Flags, Floats, Ints
from aisim_gui.spec.core.units import counted, format_time

__all__ = ["Mention", "Sentence", "Totals", "plain", "totals_in", "why_span", "why_transaction"]

_MAX_PLACES_NAMED, _MAX_TRANSACTIONS_NAMED = 2, 3
_EQUAL_RATIO, _NOTABLE_SHARE = 0.98, 0.005
# For each cause: the words before the place's name, and the word before the competing transactions.
_CAUSE_WORDS = {
    Cause.SHARING: ("sharing", "with"),
    Cause.CHANNEL: ("waiting for a channel of", "behind"),
    Cause.SLOT: ("waiting for a slot at", "behind"),
    Cause.LIVE_LIMIT: ("waiting its turn to drain from", "behind"),
    Cause.COMPUTE_BUSY: ("waiting for", "behind"),
    Cause.STALL: ("stalled at", "beside"),
    Cause.SOURCE_QUEUE: ("queueing at the source, held back by", "while it carried"),
    Cause.VC: ("waiting for a VC, held back by", "while it carried"),
    Cause.SWITCH: ("waiting for the switch to", "behind"),
    Cause.CREDIT: ("waiting for credits, held back by", "while it carried"),
    Cause.ROUNDING: ("rounding to whole cycles at", "beside"),
    Cause.BLOCKED: ("waiting for a turn on", "while it carried"),
    Cause.MULTICAST_PATH: ("waiting to set up its multicast at", "behind"),
    Cause.ISSUE: ("waiting to be issued by", "behind"),
    Cause.OUTSTANDING: ("sharing the bytes in flight of", "with"),
    Cause.PACE: ("keeping pace with", "beside"),
}


def why_transaction(result: Result, row: int) -> Sentence:
    if roofline := roofline_of(result.trace, row):
        return *why_tiled(result.fabric, roofline), *_delayed_by_others(result, row)
    table, delays = result.trace.transactions, result.trace.delays
    name, total_ns, formula_ns = Mention(table.id[row]), table.total_ns[row], table.formula_ns[row]
    waits = sorted(result.trace.waits_of(row), key=lambda wait: -wait[1])
    if result.replay and result.replay.is_timed(row):
        recorded_ns = table.measured_end_ns[row] - table.measured_start_ns[row]
        against = "" if np.isnan(recorded_ns) else f", against {format_time(recorded_ns)} in the trace"
        return name, f" took {format_time(total_ns)}{against}."
    if not waits:
        return name, f" took {format_time(total_ns)}, exactly its formula: it never had to wait.", *_window(result, row)
    blame, critical = blame_of(result, row), critical_delays(result, row)
    shares = f"{format_time(formula_ns)} is its formula ({formula_ns / total_ns:.0%})"
    words: list[str | Mention] = [name, f" took {format_time(total_ns)}: {shares}, and "]
    words.append(f"{format_time(total_ns - formula_ns)} is waiting")
    # Self-contention belongs to no single place. If there is any, say who caused the waiting, and then where.
    words += [*_describe_blame(result, blame), ". It lost "] if blame.own_ns else [". It lost "]
    for rank, (place, wait_ns) in enumerate(waits[:_MAX_PLACES_NAMED]):
        rows = critical[delays.place[critical] == place]
        cause = Cause(int(np.bincount(delays.cause[rows], delays.wait_ns[rows], len(Cause)).argmax()))
        words += "; and " * bool(rank), f"{format_time(wait_ns)} ", *_describe_wait(result, place, cause)
        here = blame.by_place[place]
        if not blame.own_ns and (others := here[here.rows != row]):
            words += f" {_CAUSE_WORDS[cause][1]} ", *_name_largest(result, others.scaled_to(wait_ns), timed=True)
    rest_ns = [wait_ns for _, wait_ns in waits[_MAX_PLACES_NAMED:]]
    words.append(_describe_remainder(format_time(sum(rest_ns)), len(rest_ns)))
    if outranked_ns := blame.others[table.priority[blame.others.rows] > table.priority[row]].total_ns:
        words.append(f" Higher priorities went first, which cost it {format_time(outranked_ns)}.")
    return *words, *_window(result, row)


def _delayed_by_others(result: Result, row: int) -> Sentence:
    others = blame_of(result, row).others
    if others.total_ns < _NOTABLE_SHARE * result.trace.transactions.total_ns[row]:
        return ()
    return f" It lost {format_time(others.total_ns)} to ", *_name_largest(result, others, timed=True), "."


def _window(result: Result, row: int) -> Sentence:
    """Explain the longest drain on a transaction's critical path, if the bytes in flight set its rate."""
    legs = result.critical_paths[row]
    if not len(legs) or not (
        text := window_text_of(result, leg := int(legs[result.trace.legs.work_ns[legs].argmax()]))
    ):
        return ()
    node = int(result.timing.narrowest_window[leg])
    return " ", Mention(result.fabric.label(node), node), f" limits its rate: {text}."


def _describe_blame(result: Result, blame: Blame) -> Sentence:
    if not (others_ns := blame.others.total_ns + blame.unowned_ns):
        return (", all of it because its own transfers compete with each other",)
    own = f"{format_time(blame.own_ns)} caused by its own transfers"
    others = (
        f"{format_time(others_ns)} caused by ",
        *(_name_largest(result, blame.others, timed=True) or ["other traffic"]),
    )
    return (f": {own}, and ", *others) if blame.own_ns >= others_ns else (": ", *others, f", and {own}")


@dataclass(frozen=True)
class Totals:
    """Totals over the parts of transfers that lie within a span of time. `waiting_ns` is by place."""

    transactions: Ints
    transfers: int
    busy_ns: float
    drained_bytes: float
    waiting_ns: Floats
    cause: Ints  # by place, the cause of the most waiting


def totals_in(result: Result, span_ns: tuple[float, float], among: Flags | None = None) -> Totals:
    """Total the transfers in a span of time. Bytes, and time lost to sharing, are spread evenly over each drain."""
    trace, places = result.trace, len(result.fabric.names)
    legs, delays = trace.legs, trace.delays
    own = np.ones(len(legs.route), dtype=np.bool_) if among is None else among[legs.transaction]
    busy_ns = np.diff(np.clip([legs.start_ns, legs.end_ns], *span_ns), axis=0)[0] * own
    drained = _share_in(span_ns, result.timing.work_start_ns, legs.end_ns) * own * ~legs.computes
    inside = _share_in(span_ns, *delay_spans_ns(result, np.arange(len(delays.leg))))
    # A kernel's streams are spread over its whole time on purpose, so keeping its pace is not waiting.
    lost_ns = delays.wait_ns * own[delays.leg] * inside * (delays.cause != Cause.PACE)
    by_cause_ns = np.bincount(delays.place * len(Cause) + delays.cause, lost_ns, places * len(Cause)).reshape(
        places, -1
    )
    return Totals(
        np.flatnonzero(np.bincount(legs.transaction, busy_ns, len(trace.transactions))),
        int(np.count_nonzero(busy_ns)),
        busy_ns.sum(),
        float(drained @ legs.nbytes),
        by_cause_ns.sum(axis=1),
        by_cause_ns.argmax(axis=1),
    )


def why_span(result: Result, span_ns: tuple[float, float], totals: Totals) -> Sentence:
    """Explain the waiting in a span of time. For the whole run, the first line says what bounds it.

    Waiting is given in shares, because its sum over concurrent transfers can be many times the span.
    """
    when, verdict = f"In the {format_time(span_ns[1] - span_ns[0])} from {format_time(span_ns[0], 4)}", Sentence()
    if span_ns[0] <= 0 and span_ns[1] >= result.makespan_ns:
        when = "Over the whole run"
        covers_all = len(totals.transactions) >= np.count_nonzero(result.trace.transactions.total_ns)
        verdict = (*bound.sentence, ".", LINE_BREAK) if covers_all and (bound := bound_of(result)) else ()
        if result.replay and covers_all:
            return *verdict, " ".join(filter(None, (straggler_text(result.replay), coverage_text(result.replay))))
    if not len(totals.transactions):
        return (f"{when}, nothing was under way.",)
    if verdict and len(totals.transactions) == 1 and (row := int(totals.transactions[0])) in result.trace.kernels:
        return *verdict, *why_transaction(result, row)
    who, waiting_ns = counted(len(totals.transactions), "transaction"), totals.waiting_ns.sum()
    if not waiting_ns:
        return *verdict, f"{when}, {who} took exactly the formula's time: nothing waited."
    share = waiting_ns / totals.busy_ns
    shares = f"{format_share(1 - share)} of their time moving or computing and {format_share(share)} waiting"
    return (
        *verdict,
        f"{when}, the transfers of {who} spent {shares}. Of the waiting, ",
        *_describe_places(result, span_ns, totals),
    )


def _describe_places(result: Result, span_ns: tuple[float, float], totals: Totals) -> Sentence:
    shares = totals.waiting_ns / totals.waiting_ns.sum()
    worst = np.argsort(-shares.round(9), kind="stable")[: np.count_nonzero(shares)]
    named = worst[(shares[worst] >= shares[worst[0]] * _EQUAL_RATIO) & (totals.cause[worst] == totals.cause[worst[0]])]
    words: list[str | Mention] = []
    if len(named) > _MAX_PLACES_NAMED:
        first = _describe_wait(result, int(named[0]), Cause(totals.cause[named[0]]))
        words += f"{format_share(shares[named].sum())} came from ", *first
        words.append(f" and {len(named) - 1:,} other links or nodes, in equal parts")
    else:
        named = worst[:_MAX_PLACES_NAMED]
        for rank, place in enumerate(named.tolist()):
            cause = Cause(totals.cause[place])
            users = _name_largest(result, _blame_in_span(result, place, cause, span_ns))
            words += (
                "; " * bool(rank),
                f"{format_share(shares[place])} came from ",
                *_describe_wait(result, place, cause),
            )
            words += [", used by ", *users] if users else []
    rest = np.setdiff1d(worst, named)
    if shares[rest].sum() < 0.005:
        return *words, "."
    return *words, _describe_remainder(format_share(shares[rest].sum()), len(rest))


def _blame_in_span(result: Result, place: int, cause: Cause, span_ns: tuple[float, float]) -> Charges:
    """Divide the blame for the waits at a place that overlap a span of time."""
    table, rows = result.trace.transactions, result.traffic.delays_at(place)
    start_ns, end_ns = delay_spans_ns(result, rows)
    rows = rows[(result.trace.delays.cause[rows] == cause) & (start_ns < span_ns[1]) & (end_ns > span_ns[0])]
    blame = blame_at(result, place, rows)
    return blame[(table.start_ns[blame.rows] < span_ns[1]) & (result.end_ns(blame.rows) > span_ns[0])]


def _describe_wait(result: Result, place: int, cause: Cause) -> Sentence:
    is_port = place in result.fabric.controller_of and (cause == Cause.SHARING or cause in PACKET_STALLS)
    return f"{_CAUSE_WORDS[cause][0]} " + "the controller of " * is_port, Mention(result.fabric.label(place), place)


def _describe_remainder(amount: str, places: int) -> str:
    where = "at one other link or node" if places == 1 else f"spread over {places:,} other links or nodes"
    return f". The remaining {amount} was {where}." if places else "."


def _share_in(span_ns: tuple[float, float], start_ns: Floats, end_ns: Floats) -> Floats:
    inside_ns = np.clip(end_ns, *span_ns) - np.clip(start_ns, *span_ns)
    at_once = ((start_ns >= span_ns[0]) & (start_ns <= span_ns[1])).astype(np.float64)
    return np.divide(inside_ns, end_ns - start_ns, out=at_once, where=end_ns > start_ns)


def _name_largest(result: Result, blame: Charges, timed: bool = False) -> Sentence:
    """List the transactions with the most blame. If `timed`, their times are shown when they differ."""
    if not blame:
        return ()
    order = np.argsort(-(blame.time_ns / blame.time_ns.max()).round(6), kind="stable")
    rows, times_ns, rest = blame.rows[order], blame.time_ns[order], order[_MAX_TRANSACTIONS_NAMED:]
    parts: list[tuple[str | Mention, float]] = [
        (Mention(result.trace.transactions.id[row]), times_ns[rank])
        for rank, row in enumerate(rows[:_MAX_TRANSACTIONS_NAMED].tolist())
    ]
    parts += [(counted(len(rest), "other"), blame.time_ns[rest].sum())] * bool(len(rest))
    if timed and times_ns[-1] < times_ns[0] * _EQUAL_RATIO:
        return listed([(name, f" ({format_time(time_ns)})") for name, time_ns in parts])
    return *listed([name for name, _ in parts]), ", in equal parts" * (timed and len(rows) > 1)
