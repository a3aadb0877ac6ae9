"""Choosing an algorithm and its figures by an estimate of the time, which costs far less than a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.collectives.algorithms import Algorithms
from aisim_gui.engine.collectives.figures import figures_for, nearest_figures, step_heads_ns
from aisim_gui.engine.collectives.plan import TooLargeError, UnsuitedError
from aisim_gui.engine.collectives.routed import Routed
from aisim_gui.fabric.routing import NoRouteError
from aisim_gui.spec.calibration import CollectiveFigures
from aisim_gui.spec.collectives import Algorithm, algorithms_for
from aisim_gui.spec.columns import Floats

# Estimates that are this close are a tie, which goes to the plan that is quickest to simulate.
_TIE = 1.01
# A plan that takes seconds to simulate has its estimate marked up.
_MANY_TRANSFERS, _MARK_UP = 100_000, 1.1
# Joining every rank to every other is left out past these counts, if another algorithm can stand in.
_MOST_RANKS_ALL_JOINED, _MOST_RANKS_ALL_EXCHANGING = 128, 384


@dataclass(frozen=True, eq=False)
class Choice:
    """`passed_over` are the algorithms that `auto` left out for their size. Steps last `least_start_up_ns` in all."""

    routed: Routed
    figures: CollectiveFigures | None
    passed_over: tuple[Algorithm, ...] = ()
    least_start_up_ns: float = 0.0

    @property
    def usable_share(self) -> float:
        return self.figures.usable_bw_gbs / self.figures.route_bw_gbs if self.figures else 1.0

    def heads_ns(self, route_heads_ns: Floats) -> Floats:
        return step_heads_ns(self.figures, route_heads_ns, self._stretch) if self.figures else route_heads_ns

    def estimate_ns(self, nbytes: int) -> float:
        return self._latency_ns + nbytes * self.routed.byte_ns / self.usable_share

    @cached_property
    def _latency_ns(self) -> float:
        return self.routed.turns * float(self.heads_ns(self.routed.heads_ns).sum())

    @cached_property
    def _stretch_to_measured_steps(self) -> float:
        """A measured step latency includes a share of the start-up, which fewer steps would not escape."""
        figures, heads_ns = self.figures, self.routed.heads_ns
        if figures is None or figures.algorithm == self.routed.algorithm:
            return 1.0
        full_ns = figures.route_latency_ns
        steps = float(np.minimum(heads_ns / full_ns, 1.0).sum()) if full_ns else len(heads_ns)
        return max(figures.steps / steps, 1.0) if steps else 1.0

    @cached_property
    def _stretch(self) -> float:
        if not (self.figures and self.least_start_up_ns):
            return self._stretch_to_measured_steps
        bare_ns, plain_ns = (float(step_heads_ns(self.figures, self.routed.heads_ns, each).sum()) for each in (0, 1))
        needed = (self.least_start_up_ns - bare_ns) / (plain_ns - bare_ns) if plain_ns > bare_ns else 1.0
        return max(self._stretch_to_measured_steps, needed)


class Chooser:
    """Chooses for one type of collective among one team, at any size. `known` are the measured figures to use."""

    def __init__(self, algorithms: Algorithms, known: Sequence[CollectiveFigures]) -> None:
        self._algorithms = algorithms
        self._collective, self._count = algorithms.collective, len(algorithms.team.nodes)
        self._known = known
        self._routed: dict[Algorithm, Routed] = {}

    def named(self, algorithm: Algorithm, nbytes: int) -> Choice:
        """Raises UnsuitedError, or NoRouteError."""
        first, *others = choices = self._choices(self._planned(algorithm), ())
        return min(choices, key=lambda choice: choice.estimate_ns(nbytes)) if others else first

    def fastest(self, nbytes: int) -> Choice:
        """Raises the same."""
        estimates_ns = {
            choice: choice.estimate_ns(nbytes) * (_MARK_UP if choice.routed.transfer_count > _MANY_TRANSFERS else 1)
            for choice in self._candidates
        }
        least_ns = min(estimates_ns.values())
        return min(
            (choice for choice, estimate_ns in estimates_ns.items() if estimate_ns <= least_ns * _TIE),
            key=lambda choice: (choice.routed.transfer_count, estimates_ns[choice]),
        )

    def _choices(self, routed: Routed, passed_over: tuple[Algorithm, ...]) -> list[Choice]:
        """One for each row of figures. Like a library with several protocols, a collective takes the quickest."""
        rows = figures_for(self._known, self._collective, self._count, routed.algorithm)
        least_ns = self._least_start_up_ns(routed)
        return [Choice(routed, each, passed_over, least_ns) for each in rows] or [Choice(routed, None, passed_over)]

    def _least_start_up_ns(self, routed: Routed) -> float:
        """A group that reaches over a slower tier starts as the largest measured one does, and then crosses it."""
        measured = nearest_figures(self._known, self._collective, self._count)
        if not measured or self._count <= max(row.ranks for row in self._known if row.type == measured[0].type):
            return 0.0
        if routed.connections.route_narrowest_gbs.min() >= measured[0].route_bw_gbs:
            return 0.0
        return min(row.steps * row.step_latency_ns for row in measured) + float(routed.heads_ns.max())

    def _planned(self, algorithm: Algorithm) -> Routed:
        if algorithm not in self._routed:
            self._routed[algorithm] = Routed(algorithm, self._algorithms.plan(algorithm), self._algorithms.team)
        return self._routed[algorithm]

    @cached_property
    def _candidates(self) -> list[Choice]:
        measured = nearest_figures(self._known, self._collective, self._count)
        as_measured = list(dict.fromkeys(figures.algorithm for figures in measured))
        # The figures hold whatever the library chose, so where they cover the group there is nothing left to choose.
        if measured and self._count <= max(row.ranks for row in self._known if row.type == measured[0].type):
            with suppress(UnsuitedError):
                return self._among(as_measured, ())
        # Nothing that was measured between ranks says how fast a switch reduces.
        names = [
            name
            for name in algorithms_for(self._collective)
            if name != "in_switch" or not measured or name in as_measured
        ]
        return self._among(names, self._joining_too_many())

    def _joining_too_many(self) -> tuple[Algorithm, ...]:
        if self._collective == "broadcast" or self._count <= _MOST_RANKS_ALL_JOINED:
            return ()
        if self._collective != "alltoall":
            return ("direct",)
        # Only `hierarchical` can stand in for `direct` here, since Bruck's moves several times the bytes.
        if self._count > _MOST_RANKS_ALL_EXCHANGING:
            with suppress(UnsuitedError, NoRouteError):
                self._planned("hierarchical")
                return "ring", "direct"
        return ("ring",)

    def _among(self, names: Sequence[Algorithm], left_out: tuple[Algorithm, ...]) -> list[Choice]:
        planned: list[Routed] = []
        failures: dict[Algorithm, ValueError] = {}
        for name in names:
            try:
                planned += [] if name in left_out else [self._planned(name)]
            except (UnsuitedError, NoRouteError) as error:
                failures[name] = error
        if not planned:
            kinds = NoRouteError, TooLargeError, UnsuitedError  # the most telling first
            raise next(error for kind in kinds for error in failures.values() if isinstance(error, kind))
        too_large = tuple(name for name in names if name in left_out or isinstance(failures.get(name), TooLargeError))
        return [choice for routed in planned for choice in self._choices(routed, too_large)]
