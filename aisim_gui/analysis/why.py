"""Why a transaction, or a stretch of time, took as long as it did: in plain words, with names that can be clicked."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.columns import Flags, Floats, Ints
from aisim_gui.spec.units import counted, format_time

_PLACES_NAMED, _OTHERS_NAMED = 2, 3
# What comes before the place, and before those that it was shared with.
_WORDS = {
    Cause.SHARING: ("sharing", "with"),
    Cause.CHANNEL: ("waiting for a channel of", "behind"),
    Cause.SLOT: ("waiting for a slot at", "behind"),
    Cause.LIVE_LIMIT: ("waiting its turn to drain from", "behind"),
    Cause.COMPUTE_BUSY: ("waiting for", "behind"),
    Cause.STALL: ("stalled at", "beside"),
}


@dataclass(frozen=True)
class Mention:
    """A place, or else the transaction whose id is `text`."""

    text: str
    place: int | None = None

    def __str__(self) -> str:
        return self.text


Sentence = tuple[str | Mention, ...]


def plain(sentence: Sentence) -> str:
    return "".join(map(str, sentence))


def why_transaction(result: Result, row: int) -> Sentence:
    table, delays, legs = result.trace.transactions, result.trace.delays, result.trace.legs
    name, total_ns, formula_ns = Mention(table.id[row]), table.total_ns[row], table.formula_ns[row]
    waits = sorted(result.trace.waits_of(row), key=lambda wait: -wait[1])
    if not waits:
        return name, f" took {format_time(total_ns)}, exactly its formula: it never had to wait."
    own = result.legs_of(row)
    critical = np.arange(*np.searchsorted(delays.leg, [own.start, own.stop]).tolist())
    critical = critical[legs.critical[delays.leg[critical]]]
    shares = f"{format_time(formula_ns)} is its formula ({formula_ns / total_ns:.0%})"
    words: list[str | Mention] = [name, f" took {format_time(total_ns)}: {shares}, and "]
    words.append(f"{format_time(total_ns - formula_ns)} is waiting. It lost ")
    for rank, (place, wait_ns) in enumerate(waits[:_PLACES_NAMED]):
        rows = critical[delays.place[critical] == place]
        cause = Cause(int(np.bincount(delays.cause[rows], delays.wait_ns[rows], len(Cause)).argmax()))
        start_ns, end_ns = _spans_ns(result, rows[delays.cause[rows] == cause])
        overlap_ns = _overlaps_ns(result, place, cause, start_ns, end_ns)
        others = _named(result, overlap_ns, but=row) or ["its own other transfers"]
        words += "; and " * bool(rank), *_at(result, place, wait_ns, cause), f" {_WORDS[cause][1]} ", *others
    return *words, _rest([wait_ns for _, wait_ns in waits[_PLACES_NAMED:]])


@dataclass(frozen=True)
class Totals:
    """Of the transfers in a span of time, as far as they lie in it. `waiting_ns` is by place."""

    transactions: Ints
    busy_ns: float
    drained_bytes: float
    waiting_ns: Floats
    cause: Ints  # by place, the one with the most waiting


def totals_in(result: Result, span_ns: tuple[float, float], among: Flags | None = None) -> Totals:
    """Time lost to sharing, and bytes, count as spread evenly over their drain."""
    trace, places = result.trace, len(result.fabric.names)
    legs, delays = trace.legs, trace.delays
    own = np.ones(len(legs.route), dtype=np.bool_) if among is None else among[legs.transaction]
    busy_ns = np.diff(np.clip([legs.start_ns, legs.end_ns], *span_ns), axis=0)[0] * own
    drained = _share_in(span_ns, result.timing.work_start_ns, legs.end_ns) * own * ~legs.computes
    lost_ns = delays.wait_ns * own[delays.leg] * _share_in(span_ns, *_spans_ns(result, np.arange(len(delays.leg))))
    by_cause_ns = np.bincount(delays.place * len(Cause) + delays.cause, lost_ns, places * len(Cause)).reshape(
        places, -1
    )
    active = np.flatnonzero(np.bincount(legs.transaction, busy_ns, len(trace.transactions)))
    return Totals(
        active, busy_ns.sum(), float(drained @ legs.nbytes), by_cause_ns.sum(axis=1), by_cause_ns.argmax(axis=1)
    )


def why_span(result: Result, span_ns: tuple[float, float], totals: Totals) -> Sentence:
    when = f"In the {format_time(span_ns[1] - span_ns[0])} from {format_time(span_ns[0], 4)}"
    when = when if span_ns[0] > 0 or span_ns[1] < result.makespan_ns else "Over the whole run"
    if not len(totals.transactions):
        return (f"{when}, nothing was under way.",)
    who, waiting_ns = counted(len(totals.transactions), "transaction"), totals.waiting_ns.sum()
    if not waiting_ns:
        return (f"{when}, {who} ran as the formula has it: nothing waited.",)
    share = waiting_ns / totals.busy_ns
    shares = f"{1 - share:.0%} of their time on the formula and {share:.0%} waiting"
    words: list[str | Mention] = [f"{when}, the transfers of {who} spent {shares}: "]
    worst = [place for place in np.argsort(-totals.waiting_ns, kind="stable").tolist() if totals.waiting_ns[place]]
    for rank, place in enumerate(worst[:_PLACES_NAMED]):
        cause = Cause(totals.cause[place])
        users = _named(result, _overlaps_ns(result, place, cause, np.array(span_ns[:1]), np.array(span_ns[1:])))
        words += "; " * bool(rank), *_at(result, place, totals.waiting_ns[place], cause)
        words += [", used by ", *users] if users else []
    return *words, _rest(totals.waiting_ns[worst[_PLACES_NAMED:]].tolist())


def _at(result: Result, place: int, wait_ns: float, cause: Cause) -> Iterator[str | Mention]:
    yield f"{format_time(wait_ns)} {_WORDS[cause][0]} "
    yield Mention(result.fabric.label(place), place)


def _rest(waits_ns: list[float]) -> str:
    return (
        f". The other {format_time(sum(waits_ns))} was at {counted(len(waits_ns), 'more place')}." if waits_ns else "."
    )


def _spans_ns(result: Result, rows: Ints) -> tuple[Floats, Floats]:
    """When these delays were suffered: in a queue, or all through a drain."""
    delays, timing = result.trace.delays, result.timing
    leg, shares, queued_ns = delays.leg[rows], delays.cause[rows] == Cause.SHARING, timing.delay_start_ns[rows]
    end_ns = np.where(shares, result.trace.legs.end_ns[leg], queued_ns + delays.wait_ns[rows])
    return np.where(shares, timing.work_start_ns[leg], queued_ns), end_ns


def _share_in(span_ns: tuple[float, float], start_ns: Floats, end_ns: Floats) -> Floats:
    inside_ns = np.clip(end_ns, *span_ns) - np.clip(start_ns, *span_ns)
    at_once = ((start_ns >= span_ns[0]) & (start_ns <= span_ns[1])).astype(np.float64)
    return np.divide(inside_ns, end_ns - start_ns, out=at_once, where=end_ns > start_ns)


def _overlaps_ns(result: Result, place: int, cause: Cause, start_ns: Floats, end_ns: Floats) -> Floats:
    """For each transaction, how long it held the place during these spans, which follow one another."""
    legs, timing, routes = result.trace.legs, result.timing, result.trace.routes
    leg = np.flatnonzero(result.traffic.legs_through([place]))
    if cause == Cause.SLOT:
        visits = result.traffic.visits
        here = slice(*visits.offsets[place : place + 2])
        heads = timing.heads(
            leg, visits.position[here][np.searchsorted(visits.route[here], legs.route[leg])].astype(np.int64)
        )
        from_ns, to_ns = heads.start_ns, heads.start_ns + heads.length_ns
    elif cause == Cause.CHANNEL:
        # A read holds the channel of its target, also while its payload comes back.
        holder = np.where(legs.continues[leg], routes.offsets[legs.route[leg] + 1] - 1, routes.offsets[legs.route[leg]])
        leg = leg[routes.places[holder] == place]
        from_ns, to_ns = timing.work_start_ns[leg] - timing.head_ns[leg], legs.end_ns[leg]
    else:
        from_ns, to_ns = timing.work_start_ns[leg], legs.end_ns[leg]
    order = np.argsort(start_ns)
    edges_ns = np.column_stack([start_ns, end_ns])[order].ravel()
    covered_ns = np.repeat(np.append(0, np.cumsum((end_ns - start_ns)[order])), 2)[1:-1]
    held_ns = (
        np.interp(to_ns, edges_ns, covered_ns) - np.interp(from_ns, edges_ns, covered_ns) if len(order) else 0 * leg
    )
    return np.asarray(
        np.bincount(legs.transaction[leg], held_ns * (held_ns > 1e-6), len(result.trace.transactions)), float
    )


def _named(result: Result, overlap_ns: Floats, but: int = -1) -> list[str | Mention]:
    rows = np.flatnonzero(overlap_ns)
    rows = rows[rows != but]
    first = rows[np.argsort(-overlap_ns[rows].round(6), kind="stable")[:_OTHERS_NAMED]].tolist()
    names: list[str | Mention] = [Mention(result.trace.transactions.id[row]) for row in first]
    names += [counted(len(rows) - len(first), "other")] * (len(rows) > len(first))
    joints = ["", *[", "] * (len(names) - 2), " and "]
    return [word for joint, name in zip(joints, names, strict=False) for word in (joint, name)]
