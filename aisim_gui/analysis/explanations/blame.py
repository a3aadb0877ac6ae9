"""Who was in the way: a wait is divided among those who used the resource meanwhile, by how much each took."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.columns import Floats, Ints

# The places that cost most are examined, and stand for the rest.
_PLACES_EXAMINED = 16
# Smaller shares are the rounding of floats.
_NOISE = 1e-9


@dataclass(frozen=True)
class Blame:
    """A transaction's waiting. `others_ns` is by transaction, and `unowned_ns` is nobody's, such as a stall."""

    own_ns: float
    others_ns: Floats
    unowned_ns: float


def blame_of(result: Result, row: int) -> Blame:
    """Divide a transaction's time beyond its formula between itself and the others.

    Its own part is what it would lose with the chip to itself. Where that was not measured by a rerun, it is the
    greater of its share of what it waited for, and the time that its own bytes need at their busiest place.
    """
    return result.remembered("blame", row, lambda: _divided(result, row))


def _divided(result: Result, row: int) -> Blame:
    table, delays = result.trace.transactions, result.trace.delays
    waits = sorted(result.trace.waits_of(row), key=lambda wait: -wait[1])
    critical, taken_ns = critical_delays(result, row), np.zeros(len(table))
    for place, wait_ns in waits[:_PLACES_EXAMINED]:
        rows = critical[delays.place[critical] == place]
        # Part of a wait may be excused, where the critical path is not the longest chain.
        taken_ns += blame_at(result, place, rows) * (wait_ns / delays.wait_ns[rows].sum())
    waited_ns, examined_ns = (sum(wait_ns for _, wait_ns in part) for part in (waits, waits[:_PLACES_EXAMINED]))
    taken_ns *= waited_ns / (examined_ns or 1)
    if row in result.alone_ns:
        own_ns = result.alone_ns[row] - table.formula_ns[row]
    else:
        own_ns = max(taken_ns[row], _least_drain_ns(result, row) - table.formula_ns[row]) if taken_ns[row] else 0.0
    own_ns = float(np.clip(own_ns, 0, waited_ns))
    unowned_ns, taken_ns[row] = min(waited_ns - float(taken_ns.sum()), waited_ns - own_ns), 0.0
    if others_ns := taken_ns.sum():
        taken_ns *= (waited_ns - own_ns - unowned_ns) / others_ns
    else:
        unowned_ns = waited_ns - own_ns
    least_ns = _NOISE * table.total_ns[row]
    return Blame(own_ns * (own_ns > least_ns), taken_ns * (taken_ns > least_ns), unowned_ns * (unowned_ns > least_ns))


def critical_delays(result: Result, row: int) -> Ints:
    """The rows of the trace's delays that lie on a transaction's critical path."""
    delays, own = result.trace.delays, result.legs_of(row)
    rows = np.arange(*np.searchsorted(delays.leg, [own.start, own.stop]).tolist())
    return rows[result.trace.legs.critical[delays.leg[rows]]]


def delay_spans_ns(result: Result, rows: Ints) -> tuple[Floats, Floats]:
    """When these delays were suffered: in a queue, or all through a drain."""
    delays, timing = result.trace.delays, result.timing
    leg, shares, queued_ns = delays.leg[rows], delays.cause[rows] == Cause.SHARING, timing.delay_start_ns[rows]
    end_ns = np.where(shares, result.trace.legs.end_ns[leg], queued_ns + delays.wait_ns[rows])
    return np.where(shares, timing.work_start_ns[leg], queued_ns), end_ns


def blame_at(result: Result, place: int, rows: Ints) -> Floats:
    """For each transaction, its part of these delays. They are at one place, and in the order of the trace."""
    delays, blame_ns = result.trace.delays, np.zeros(len(result.trace.transactions))
    for cause in np.unique(delays.cause[rows]).tolist():
        own = rows[delays.cause[rows] == cause]
        use = _Use(result, place, Cause(cause), *delay_spans_ns(result, own))
        # A payload is not in its own way, but the other payloads of its transaction are.
        itself = np.flatnonzero(np.isin(use.leg, delays.leg[own])) if cause == Cause.SHARING else own[:0]
        its_wait = np.searchsorted(delays.leg[own], use.leg[itself])
        used = use.in_each_span()
        rivals = used - np.bincount(its_wait, use.amount[itself], len(own))
        cost_ns = np.divide(delays.wait_ns[own], rivals, out=np.zeros(len(own)), where=rivals > _NOISE * used)
        by_leg_ns = use.priced(cost_ns)
        by_leg_ns[itself] -= use.amount[itself] * cost_ns[its_wait]
        by_leg_ns *= by_leg_ns > 1e-6 * delays.wait_ns[own].sum() / max(len(by_leg_ns), 1)
        blame_ns += np.bincount(result.trace.legs.transaction[use.leg], by_leg_ns, len(blame_ns))
    return blame_ns


class _Use:
    """The legs that used a resource, and how much of their `amount` fell in some spans of time.

    The trace has no rate for each payload. One that was slowed at this place moved at the fair share, which falls as
    others join. Any other is taken to have moved evenly.
    """

    def __init__(self, result: Result, place: int, cause: Cause, start_ns: Floats, end_ns: Floats) -> None:
        leg, from_ns, to_ns = _holders(result, place, cause)
        # Only those in the spans matter, and those beside them, who set their pace.
        inside = (from_ns < end_ns.max()) & (to_ns > start_ns.min())
        first_ns, last_ns = from_ns.min(where=inside, initial=np.inf), to_ns.max(where=inside, initial=0.0)
        kept = (to_ns > from_ns) & (from_ns < last_ns) & (to_ns > first_ns)
        self.leg, from_ns, to_ns = leg[kept], from_ns[kept], to_ns[kept]
        self.amount: Floats = to_ns - from_ns
        is_slowed = np.zeros(len(self.leg), dtype=np.bool_)
        if cause == Cause.SHARING:
            delays, rows = result.trace.delays, result.traffic.delays_at(place)
            self.amount = result.trace.legs.nbytes[self.leg].astype(np.float64)
            is_slowed = np.isin(self.leg, delays.leg[rows[delays.cause[rows] == cause]])
        edges_ns, at = np.unique(np.concatenate([from_ns, to_ns, start_ns, end_ns]), return_inverse=True)
        self._from, self._to, self._start, self._end = np.split(at, np.cumsum([len(to_ns), len(to_ns), len(end_ns)]))
        self._steps = max(len(edges_ns) - 1, 0)
        step_ns, present = np.diff(edges_ns), self._level(self._from, self._to, np.ones(len(self.leg)))
        # Each of the two paces has a weight for every step of time, and each leg an amount for every unit of weight.
        self._paces = [
            (weight, self.amount * follows / np.maximum(self._over(self._from, self._to, weight), 1e-30))
            for weight, follows in ((step_ns, ~is_slowed), (step_ns / np.maximum(present, 1), is_slowed))
        ]

    def in_each_span(self) -> Floats:
        by_step = np.sum([weight * self._level(self._from, self._to, rate) for weight, rate in self._paces], axis=0)
        return self._over(self._start, self._end, by_step)

    def priced(self, price: Floats) -> Floats:
        """For each leg, the sum over the spans of its amount there, times that span's price."""
        by_step = self._level(self._start, self._end, price)
        costs = [rate * self._over(self._from, self._to, weight * by_step) for weight, rate in self._paces]
        return np.asarray(np.sum(costs, axis=0), dtype=np.float64)

    def _level(self, first: Ints, end: Ints, values: Floats) -> Floats:
        """For each step, the sum of the values whose range holds it."""
        changes = np.bincount(first, values, self._steps + 1) - np.bincount(end, values, self._steps + 1)
        return np.cumsum(changes[:-1], dtype=np.float64)

    @staticmethod
    def _over(first: Ints, end: Ints, by_step: Floats) -> Floats:
        before: Floats = np.append(0.0, np.cumsum(by_step))
        return before[end] - before[first]


def _holders(result: Result, place: int, cause: Cause) -> tuple[Ints, Floats, Floats]:
    """The legs that used the resource that `cause` waits for, and from when to when."""
    legs, timing, traffic, routes = result.trace.legs, result.timing, result.traffic, result.trace.routes
    if cause == Cause.SHARING:
        leg = traffic.payloads_through([place])
        return leg, timing.work_start_ns[leg], legs.end_ns[leg]
    leg, position = traffic.visits_to([place])
    if cause == Cause.SLOT:
        heads = timing.heads(leg, position)
        return leg, heads.start_ns, heads.start_ns + heads.length_ns
    if cause == Cause.CHANNEL:
        # A read holds the channel of its target, also while its payload comes back.
        last = routes.offsets[legs.route[leg] + 1] - routes.offsets[legs.route[leg]] - 1
        leg = leg[position == last * legs.continues[leg]]
        delays, rows = result.trace.delays, traffic.delays_at(place)
        rows = rows[delays.cause[rows] == cause]
        queued_ns = np.bincount(delays.leg[rows], delays.wait_ns[rows], len(legs.route))
        return leg, legs.start_ns[leg] + queued_ns[leg], legs.end_ns[leg]
    holds = legs.computes[leg] if cause == Cause.COMPUTE_BUSY else traffic.drains[leg] & (cause == Cause.LIVE_LIMIT)
    leg = leg[holds & (position == 0)]
    return leg, timing.work_start_ns[leg], legs.end_ns[leg]


def _least_drain_ns(result: Result, row: int) -> float:
    """The time that a transaction's own bytes need at the place that they load most."""
    legs = result.trace.legs
    own_bytes = result.traffic.by_place(legs.nbytes * (legs.transaction == row))
    return float((own_bytes / result.timing.bw_gbs).max(initial=0.0))
