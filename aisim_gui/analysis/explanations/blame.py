"""Blame for waiting: each wait is divided among the transactions that used the resource meanwhile, by their use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause, slows_drain
from aisim_gui.spec.core.columns import Flags, Floats, Ints, distinct

# Only this many of the costliest places are examined. Their result is scaled up to cover the rest.
_MAX_PLACES_EXAMINED = 16
# Smaller shares are floating-point noise.
_NOISE = 1e-9


@dataclass(frozen=True)
class Charges:
    """The time that is blamed on each of some transactions, in order of their rows. No time is zero."""

    rows: Ints
    time_ns: Floats

    @classmethod
    def summed(cls, parts: Sequence[tuple[Ints, Floats]]) -> "Charges":
        """Add up columns of rows and times, in which a row may repeat."""
        all_rows, times_ns = map(np.concatenate, zip((np.arange(0), np.zeros(0)), *parts, strict=True))
        rows, at = np.unique(all_rows, return_inverse=True)
        sums_ns = np.bincount(at, times_ns).astype(np.float64)
        return cls(rows, sums_ns)[sums_ns != 0]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: Flags) -> "Charges":
        return Charges(self.rows[kept], self.time_ns[kept])

    @property
    def total_ns(self) -> float:
        return float(self.time_ns.sum())

    def scaled_to(self, total_ns: float) -> "Charges":
        return Charges(self.rows, self.time_ns * (total_ns / (self.total_ns or 1)))


@dataclass(frozen=True)
class Blame:
    """One transaction's waiting, divided by who caused it.

    `own_ns` was caused by its own transfers, `others` by other transactions, and `unowned_ns` by no transaction, as in
    a stall. `by_place` divides the delays at each of the costliest places.
    """

    own_ns: float
    others: Charges
    unowned_ns: float
    by_place: dict[int, Charges]


def blame_of(result: Result, row: int) -> Blame:
    """Divide a transaction's time above its formula between the transaction itself and the others.

    Its own part is the time that it would lose even if it ran alone. If no rerun measured that time, it is estimated as
    the larger of two values: the transaction's own share of the resources that it waited for, and the time above its
    formula that its bytes need at their busiest place.
    """
    return result.cached("blame", row, lambda: _compute_blame(result, row))


def _compute_blame(result: Result, row: int) -> Blame:
    table, delays = result.trace.transactions, result.trace.delays
    waits = sorted(result.trace.waits_of(row), key=lambda wait: -wait[1])
    critical, by_place, parts = critical_delays(result, row), {}, []
    start_ns, end_ns = delay_spans_ns(result, critical)
    near = result.traffic.legs_near((start_ns.min(), end_ns.max())) if len(critical) else None
    for place, wait_ns in waits[:_MAX_PLACES_EXAMINED]:
        rows = critical[delays.place[critical] == place]
        here = by_place[place] = blame_at(result, place, rows, near)
        # A transaction may be charged only part of its delays, if its critical path is not its longest zero-load chain.
        parts.append((here.rows, here.time_ns * (wait_ns / delays.wait_ns[rows].sum())))
    waited_ns, examined_ns = (sum(wait_ns for _, wait_ns in part) for part in (waits, waits[:_MAX_PLACES_EXAMINED]))
    taken = Charges.summed(parts)
    taken = taken.scaled_to(taken.total_ns * (waited_ns / (examined_ns or 1)))
    others, shared_ns = taken[taken.rows != row], taken[taken.rows == row].total_ns
    if row in result.alone_ns:
        own_ns = result.alone_ns[row] - table.formula_ns[row]
    else:
        own_ns = max(shared_ns, _least_drain_ns(result, row) - table.formula_ns[row]) if shared_ns else 0.0
    own_ns = float(np.clip(own_ns, 0, waited_ns))
    unowned_ns = waited_ns - (max(taken.total_ns, own_ns) if others.total_ns else own_ns)
    others, least_ns = others.scaled_to(waited_ns - own_ns - unowned_ns), _NOISE * table.total_ns[row]
    return Blame(
        own_ns * (own_ns > least_ns), others[others.time_ns > least_ns], unowned_ns * (unowned_ns > least_ns), by_place
    )


def critical_delays(result: Result, row: int) -> Ints:
    """Return the rows of `trace.delays` that lie on a transaction's critical path."""
    delays, own = result.trace.delays, result.legs_of(row)
    rows = np.arange(*np.searchsorted(delays.leg, [own.start, own.stop]).tolist())
    return rows[result.trace.legs.critical[delays.leg[rows]]]


def delay_spans_ns(result: Result, rows: Ints) -> tuple[Floats, Floats]:
    """Return when each of these delays began and ended. A delay from sharing spans its leg's whole drain."""
    delays, timing = result.trace.delays, result.timing
    leg, shares, queued_ns = delays.leg[rows], slows_drain(delays.cause[rows]), timing.delay_start_ns[rows]
    end_ns = np.where(shares, result.trace.legs.end_ns[leg], queued_ns + delays.wait_ns[rows])
    return np.where(shares, timing.work_start_ns[leg], queued_ns), end_ns


def blame_at(result: Result, place: int, rows: Ints, near: Ints | None = None) -> Charges:
    """Divide the blame for the delays in `rows`, which must be at one place and in trace order.

    `near` narrows the search. It is the answer of `legs_near` for a window that holds these delays.
    """
    delays, transaction, parts = result.trace.delays, result.trace.legs.transaction, []
    for cause in distinct(delays.cause[rows]).tolist():
        if cause == Cause.ROUNDING:  # no transaction causes it
            continue
        own = rows[delays.cause[rows] == cause]
        if cause == Cause.PACE:  # a kernel sets its own pace
            parts.append((transaction[delays.leg[own]], delays.wait_ns[own]))
            continue
        use = _ResourceUse(result, place, Cause(cause), own, near)
        # A payload does not delay itself, but the other payloads of its transaction do.
        itself = np.flatnonzero(np.isin(use.leg, delays.leg[own])) if slows_drain(cause) else own[:0]
        own_delay = np.searchsorted(delays.leg[own], use.leg[itself])
        used = use.in_each_span()
        used_by_others = used - np.bincount(own_delay, use.amount[itself], len(own))
        cost_ns = np.divide(
            delays.wait_ns[own], used_by_others, out=np.zeros(len(own)), where=used_by_others > _NOISE * used
        )
        by_leg_ns = use.priced(cost_ns)
        by_leg_ns[itself] -= use.amount[itself] * cost_ns[own_delay]
        by_leg_ns *= by_leg_ns > 1e-6 * delays.wait_ns[own].sum() / max(len(by_leg_ns), 1)
        parts.append((transaction[use.leg], by_leg_ns))
    return Charges.summed(parts)


class _ResourceUse:
    """The legs that used one resource, and how much each used during the spans of given delays.

    A leg's `amount` is its bytes for bandwidth, its bytes × round trip for bytes in flight, and otherwise the time for
    which it held the resource. The trace has no rate per payload. A payload that was slowed at this place is assumed to
    have moved at the fair share, which falls as others join. Any other payload is assumed to have moved at a constant
    rate.
    """

    def __init__(self, result: Result, place: int, cause: Cause, delay_rows: Ints, near: Ints | None) -> None:
        start_ns, end_ns = delay_spans_ns(result, delay_rows)
        leg, from_ns, to_ns = _holders(result, place, cause, near)
        if cause in (Cause.SHARING, Cause.OUTSTANDING):  # a lower priority only takes what is left
            priority, transaction = result.trace.transactions.priority, result.trace.legs.transaction
            competes = priority[transaction[leg]] >= priority[transaction[result.trace.delays.leg[delay_rows]]].min()
            leg, from_ns, to_ns = leg[competes], from_ns[competes], to_ns[competes]
        # Keep the legs that overlap the spans, and the legs that overlap those, since they affect the fair share.
        inside = (from_ns < end_ns.max()) & (to_ns > start_ns.min())
        first_ns, last_ns = from_ns[inside].min(initial=np.inf), to_ns[inside].max(initial=0.0)
        kept = (to_ns > from_ns) & (from_ns < last_ns) & (to_ns > first_ns)
        self.leg, from_ns, to_ns = leg[kept], from_ns[kept], to_ns[kept]
        self.amount: Floats = to_ns - from_ns
        is_slowed = np.zeros(len(self.leg), dtype=np.bool_)
        if slows_drain(cause):
            self.amount = result.trace.legs.nbytes[self.leg].astype(np.float64)
            if cause == Cause.OUTSTANDING:
                self.amount *= result.trace.windows.round_trip_ns[np.searchsorted(result.trace.windows.leg, self.leg)]
            delays, (owner, rows) = result.trace.delays, result.timing.delays_of(self.leg)
            is_here = np.isin(delays.place[rows], _ports_with(result, place))
            is_slowed[owner[is_here & (delays.cause[rows] == cause)]] = True
        edges_ns, at = np.unique(np.concatenate([from_ns, to_ns, start_ns, end_ns]), return_inverse=True)
        self._from, self._to, self._start, self._end = np.split(at, np.cumsum([len(to_ns), len(to_ns), len(end_ns)]))
        self._steps = max(len(edges_ns) - 1, 0)
        step_ns, present = np.diff(edges_ns), self._sum_per_step(self._from, self._to, np.ones(len(self.leg)))
        # For each rate model (constant, fair share): a weight per time step, and each leg's amount per unit of weight.
        self._rate_models = [
            (weight, self.amount * follows / np.maximum(self._sum_over_steps(self._from, self._to, weight), 1e-30))
            for weight, follows in ((step_ns, ~is_slowed), (step_ns / np.maximum(present, 1), is_slowed))
        ]

    def in_each_span(self) -> Floats:
        """Return the total amount used during each span."""
        by_step = np.sum(
            [weight * self._sum_per_step(self._from, self._to, rate) for weight, rate in self._rate_models], axis=0
        )
        return self._sum_over_steps(self._start, self._end, by_step)

    def priced(self, price: Floats) -> Floats:
        """Return, for each leg, the sum over the spans of its amount in the span times the span's `price`."""
        by_step = self._sum_per_step(self._start, self._end, price)
        costs = [
            rate * self._sum_over_steps(self._from, self._to, weight * by_step) for weight, rate in self._rate_models
        ]
        return np.asarray(np.sum(costs, axis=0), dtype=np.float64)

    def _sum_per_step(self, first: Ints, end: Ints, values: Floats) -> Floats:
        """Return, for each time step, the sum of the values whose range of steps includes it."""
        changes = np.bincount(first, values, self._steps + 1) - np.bincount(end, values, self._steps + 1)
        return np.cumsum(changes[:-1], dtype=np.float64)

    @staticmethod
    def _sum_over_steps(first: Ints, end: Ints, by_step: Floats) -> Floats:
        before: Floats = np.append(0.0, np.cumsum(by_step))
        return before[end] - before[first]


def _holders(result: Result, place: int, cause: Cause, near: Ints | None) -> tuple[Ints, Floats, Floats]:
    """Return the legs that used the resource for which `cause` waits, with the start and end of each use."""
    legs, timing, traffic, routes = result.trace.legs, result.timing, result.traffic, result.trace.routes
    if slows_drain(cause) or cause == Cause.BLOCKED:
        windows = result.trace.windows
        if cause == Cause.OUTSTANDING:
            leg = windows.leg[windows.node == place]
        else:
            leg = traffic.payloads_through(_ports_with(result, place), near)
        return leg, timing.work_start_ns[leg], legs.end_ns[leg]
    if cause == Cause.ISSUE:  # a transaction's first leg stands for its commands
        issues = result.trace.issues
        own = issues.node == place
        start_ns = issues.start_ns[own]
        return np.searchsorted(legs.transaction, issues.transaction[own]), start_ns, start_ns + issues.issue_ns[own]
    leg, position = traffic.visits_to([place])
    if cause == Cause.MULTICAST_PATH:  # a set-up holds its links, and its source until the payload has drained too
        at_source = result.fabric.is_node(place)
        passing = legs.transaction[leg[position == 0] if at_source else leg]
        leg = np.flatnonzero(result.trace.sets_up & np.isin(legs.transaction, passing))
        return leg, legs.end_ns[leg] - legs.head_ns[leg], legs.end_ns[leg] + at_source * legs.work_ns[leg + 1]
    if cause == Cause.SLOT:
        heads = timing.heads(leg, position)
        return leg, heads.start_ns, heads.start_ns + heads.length_ns
    if cause == Cause.CHANNEL:
        # A read holds its target's channel, including while its payload returns.
        last = routes.offsets[legs.route[leg] + 1] - routes.offsets[legs.route[leg]] - 1
        leg = leg[position == last * legs.continues[leg]]
        delays, rows = result.trace.delays, traffic.delays_at(place)
        rows = rows[delays.cause[rows] == cause]
        queued_ns = np.bincount(delays.leg[rows], delays.wait_ns[rows], len(legs.route))
        return leg, legs.start_ns[leg] + queued_ns[leg], legs.end_ns[leg]
    holds = legs.computes[leg] if cause == Cause.COMPUTE_BUSY else traffic.drains[leg] & (cause == Cause.LIVE_LIMIT)
    leg = leg[holds & (position == 0)]
    return leg, timing.work_start_ns[leg], legs.end_ns[leg]


def _ports_with(result: Result, place: int) -> tuple[int, ...]:
    """Return the place, with any other ports of its controller."""
    return result.fabric.controller_ports.get(place, (place,))


def _least_drain_ns(result: Result, row: int) -> float:
    """Return the time that a transaction's own bytes need at the place where they need longest."""
    legs = result.trace.legs
    own_bytes = result.traffic.by_place(legs.nbytes * (legs.transaction == row))
    return float((own_bytes / result.timing.bw_gbs).max(initial=0.0))
