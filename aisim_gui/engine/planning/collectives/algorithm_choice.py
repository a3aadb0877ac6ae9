"""Choosing an algorithm and its figures by an estimate of the time, which costs far less than a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from aisim_gui.engine.planning.collectives.algorithms import Algorithms
from aisim_gui.engine.planning.collectives.link_parameters import figures_for, nearest_figures, step_heads_ns
from aisim_gui.engine.planning.collectives.plan import TooLargeError, UnsuitedError
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import Routed
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.fabric.routing.router import NoRouteError
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.calibration import CollectiveFigures
from aisim_gui.spec.topology.collectives import SMALL_BYTES, Algorithm, algorithms_for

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
        return self._own_heads_ns(route_heads_ns) + self._lengthening_ns / len(self.routed.heads_ns)

    def estimate_ns(self, nbytes: int) -> float:
        return self.routed.turns * (self._own_start_up_ns + self._lengthening_ns) + self.drain_ns(nbytes)

    def drain_ns(self, nbytes: int) -> float:
        return nbytes * self.routed.byte_ns / self.usable_share

    def _own_heads_ns(self, route_heads_ns: Floats) -> Floats:
        """A measured step latency includes a share of the start-up, which fewer steps would not escape."""
        if (figures := self.figures) is None:
            return route_heads_ns
        is_measured = figures.algorithm == self.routed.algorithm
        stretch = 1.0 if is_measured else max(figures.steps / len(self.routed.heads_ns), 1.0)
        return step_heads_ns(figures, route_heads_ns, stretch)

    @cached_property
    def _own_start_up_ns(self) -> float:
        return float(self._own_heads_ns(self.routed.heads_ns).sum())

    @property
    def _lengthening_ns(self) -> float:
        return max(self.least_start_up_ns - self._own_start_up_ns, 0.0)


class Chooser:
    """Chooses for one type of collective among one team, at any size. `known` are the measured figures to use."""

    def __init__(self, algorithms: Algorithms, known: Sequence[CollectiveFigures]) -> None:
        self._algorithms = algorithms
        self._collective, self._count = algorithms.collective, len(algorithms.team.nodes)
        self._known = known
        self._measured = nearest_figures(known, self._collective, self._count)
        types = {row.type for row in self._measured}
        self._most_measured = max((row.ranks for row in known if row.type in types), default=0)
        self._routed: dict[Algorithm, Routed] = {}

    def named(self, algorithm: Algorithm, nbytes: int) -> Choice:
        """Raises UnsuitedError, or NoRouteError."""
        choices = self._choices(self._planned(algorithm), ())
        quickest = min(choices, key=lambda choice: choice.estimate_ns(nbytes)) if len(choices) > 1 else choices[0]
        return self._lengthened(quickest, nbytes)

    def fastest(self, nbytes: int) -> Choice:
        """Raises the same."""
        estimates_ns = {
            choice: choice.estimate_ns(nbytes) * (_MARK_UP if choice.routed.transfer_count > _MANY_TRANSFERS else 1)
            for choice in self._candidates
        }
        # A tree may end before its estimate. So where all must wait for the measured group's time, another is taken.
        small_bytes, measured_ns = self._least_time(nbytes)
        estimates_ns = {
            choice: estimate_ns
            for choice, estimate_ns in estimates_ns.items()
            if nbytes == small_bytes and choice.routed.algorithm != "tree" and estimate_ns <= measured_ns
        } or estimates_ns
        least_ns = min(estimates_ns.values())
        quickest = min(
            (choice for choice, estimate_ns in estimates_ns.items() if estimate_ns <= least_ns * _TIE),
            key=lambda choice: (choice.routed.transfer_count, estimates_ns[choice]),
        )
        return self._lengthened(quickest, nbytes)

    def _choices(self, routed: Routed, passed_over: tuple[Algorithm, ...]) -> list[Choice]:
        """One for each row of figures. Like a library with several protocols, a collective takes the quickest."""
        rows = figures_for(self._known, self._collective, self._count, routed.algorithm)
        least_ns = self._least_start_up_ns(routed)
        return [Choice(routed, each, passed_over, least_ns) for each in rows] or [Choice(routed, None, passed_over)]

    def _least_start_up_ns(self, routed: Routed) -> float:
        """What was not measured starts no sooner than what was. Over a slower tier, it then has to cross that."""
        measured = self._measured
        if not measured or (self._count <= self._most_measured and routed.algorithm == measured[0].algorithm):
            return 0.0
        is_narrower = routed.connections.route_narrowest_gbs.min() < measured[0].route_bw_gbs
        crossing_ns = float(routed.heads_ns.max()) if is_narrower and len(routed.team.groups) > 1 else 0.0
        if self._count <= self._most_measured and measured[0].algorithm != "in_switch":
            crossing_ns = 0.0  # the measured algorithm can run here too, and pays for no crossing
        return min(row.steps * row.step_latency_ns for row in measured) + crossing_ns

    def _least_time(self, nbytes: int) -> tuple[int, float]:
        """A small size, and what it takes the first ranks of a group that is larger than any measured one. Else 0."""
        small_bytes = min(nbytes, SMALL_BYTES)
        if 1 < self._most_measured < self._count:
            with suppress(UnsuitedError, NoRouteError):  # those ranks need the others to relay
                return small_bytes, self._of_measured_group.fastest(small_bytes).estimate_ns(small_bytes)
        return small_bytes, 0.0

    def _lengthened(self, choice: Choice, nbytes: int) -> Choice:
        """More ranks do not make a small message quicker."""
        small_bytes, least_ns = self._least_time(nbytes)
        if not least_ns or choice.estimate_ns(small_bytes) >= least_ns:
            return choice
        return replace(choice, least_start_up_ns=(least_ns - choice.drain_ns(small_bytes)) / choice.routed.turns)

    @cached_property
    def _of_measured_group(self) -> "Chooser":
        team = self._algorithms.team
        layouts = RingLayouts(Team(team.router, team.nodes[: self._most_measured]))
        return Chooser(Algorithms(layouts, self._collective), self._known)

    def _planned(self, algorithm: Algorithm) -> Routed:
        if algorithm not in self._routed:
            self._routed[algorithm] = Routed(algorithm, self._algorithms.plan(algorithm), self._algorithms.team)
        return self._routed[algorithm]

    @cached_property
    def _candidates(self) -> list[Choice]:
        measured = self._measured
        as_measured = list(dict.fromkeys(figures.algorithm for figures in measured))
        # The figures hold whatever the library chose, so where they cover the group there is nothing left to choose.
        # But the switch that joins several groups need not be the kind that was measured.
        has_other_switch = "in_switch" in as_measured and len(self._algorithms.team.groups) > 1
        if self._count <= self._most_measured and not has_other_switch:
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
