"""Chooses a collective's algorithm and calibration row from time estimates, which cost far less than a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from aisim_gui.engine.planning.collectives.algorithms import Algorithms
from aisim_gui.engine.planning.collectives.link_parameters import calibrations_for, nearest_calibrations, step_heads_ns
from aisim_gui.engine.planning.collectives.plan import TooLargeError, UnsuitedError
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.fabric.routing.router import NoRouteError
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import SMALL_BYTES, Algorithm, algorithms_for

# Estimates within this ratio tie, and a tie goes to the plan that is quickest to simulate.
_TIE_RATIO = 1.01
# A plan with this many transfers takes seconds to simulate, so its estimate is multiplied by the penalty.
_MANY_TRANSFERS, _MANY_TRANSFERS_PENALTY = 100_000, 1.1
# Above these rank counts, algorithms that connect every pair of ranks are skipped if another one can run.
_MAX_ALL_PAIRS_RANKS, _MAX_DIRECT_ALLTOALL_RANKS = 128, 384


@dataclass(frozen=True, eq=False)
class Choice:
    """A routed plan with its calibration row, if it has one.

    `passed_over` lists the algorithms that `auto` skipped as too large. The head times of the steps are padded so that
    they sum to at least `min_start_up_ns`.
    """

    routed: RoutedPlan
    calibration: CollectiveCalibration | None
    passed_over: tuple[Algorithm, ...] = ()
    min_start_up_ns: float = 0.0

    @property
    def usable_fraction(self) -> float:
        return self.calibration.usable_bw_gbs / self.calibration.route_bw_gbs if self.calibration else 1.0

    def heads_ns(self, route_heads_ns: Floats) -> Floats:
        return self._own_heads_ns(route_heads_ns) + self._padding_ns / len(self.routed.heads_ns)

    def estimate_ns(self, nbytes: int) -> float:
        return self.routed.turns * (self._own_start_up_ns + self._padding_ns) + self.drain_ns(nbytes)

    def drain_ns(self, nbytes: int) -> float:
        return nbytes * self.routed.byte_ns / self.usable_fraction

    def _own_heads_ns(self, route_heads_ns: Floats) -> Floats:
        """Return the head times before padding.

        A measured step latency includes a share of the start-up time. An algorithm with fewer steps still pays the
        whole start-up time, so its steps are stretched.
        """
        if (calibration := self.calibration) is None:
            return route_heads_ns
        is_measured = calibration.algorithm == self.routed.algorithm
        stretch = 1.0 if is_measured else max(calibration.steps / len(self.routed.heads_ns), 1.0)
        return step_heads_ns(calibration, route_heads_ns, stretch)

    @cached_property
    def _own_start_up_ns(self) -> float:
        return float(self._own_heads_ns(self.routed.heads_ns).sum())

    @property
    def _padding_ns(self) -> float:
        return max(self.min_start_up_ns - self._own_start_up_ns, 0.0)


class Chooser:
    """The algorithm chooser for one type of collective and one team, at any size. `known` lists calibration rows."""

    def __init__(self, algorithms: Algorithms, known: Sequence[CollectiveCalibration]) -> None:
        self._algorithms = algorithms
        self._collective, self._count = algorithms.collective, len(algorithms.team.nodes)
        self._known = known
        self._measured = nearest_calibrations(known, self._collective, self._count)
        types = {row.type for row in self._measured}
        self._max_measured_ranks = max((row.ranks for row in known if row.type in types), default=0)
        self._routed: dict[Algorithm, RoutedPlan] = {}

    def named(self, algorithm: Algorithm, nbytes: int) -> Choice:
        """Return the fastest choice that uses this algorithm. Raises UnsuitedError or NoRouteError."""
        choices = self._choices(self._planned(algorithm), ())
        quickest = min(choices, key=lambda choice: choice.estimate_ns(nbytes)) if len(choices) > 1 else choices[0]
        return self._padded(quickest, nbytes)

    def fastest(self, nbytes: int) -> Choice:
        """Return the fastest choice among all algorithms. Raises UnsuitedError or NoRouteError."""
        estimates_ns = {
            choice: choice.estimate_ns(nbytes)
            * (_MANY_TRANSFERS_PENALTY if choice.routed.transfer_count > _MANY_TRANSFERS else 1)
            for choice in self._candidates
        }
        # A tree may finish sooner than its estimate. So if choices will be padded to the measured group's time, prefer
        # one that is not a tree.
        small_bytes, measured_ns = self._small_message_floor(nbytes)
        estimates_ns = {
            choice: estimate_ns
            for choice, estimate_ns in estimates_ns.items()
            if nbytes == small_bytes and choice.routed.algorithm != "tree" and estimate_ns <= measured_ns
        } or estimates_ns
        min_ns = min(estimates_ns.values())
        quickest = min(
            (choice for choice, estimate_ns in estimates_ns.items() if estimate_ns <= min_ns * _TIE_RATIO),
            key=lambda choice: (choice.routed.transfer_count, estimates_ns[choice]),
        )
        return self._padded(quickest, nbytes)

    def _choices(self, routed: RoutedPlan, passed_over: tuple[Algorithm, ...]) -> list[Choice]:
        """Return a choice for each calibration row. Like a library with several protocols, callers take the fastest."""
        rows = calibrations_for(self._known, self._collective, self._count, routed.algorithm)
        min_ns = self._min_start_up_ns(routed)
        return [Choice(routed, each, passed_over, min_ns) for each in rows] or [Choice(routed, None, passed_over)]

    def _min_start_up_ns(self, routed: RoutedPlan) -> float:
        """Return a lower bound on the start-up time of a case that was not measured.

        The bound is the measured start-up time, plus one head time if the groups are joined by slower links.
        """
        measured = self._measured
        if not measured or (self._count <= self._max_measured_ranks and routed.algorithm == measured[0].algorithm):
            return 0.0
        is_narrower = routed.connections.route_narrowest_gbs.min() < measured[0].route_bw_gbs
        between_groups_ns = float(routed.heads_ns.max()) if is_narrower and len(routed.team.groups) > 1 else 0.0
        if self._count <= self._max_measured_ranks and measured[0].algorithm != "in_switch":
            between_groups_ns = 0.0  # the measured algorithm also runs here, without this extra time
        return min(row.steps * row.step_latency_ns for row in measured) + between_groups_ns

    def _small_message_floor(self, nbytes: int) -> tuple[int, float]:
        """Return a small size, and a lower bound on its time.

        If the team is larger than any measured group, the bound is the time that its first ranks take as a group of the
        largest measured size. Otherwise the bound is 0.
        """
        small_bytes = min(nbytes, SMALL_BYTES)
        if 1 < self._max_measured_ranks < self._count:
            with suppress(UnsuitedError, NoRouteError):  # the first ranks may need the others to relay
                return small_bytes, self._measured_group_chooser.fastest(small_bytes).estimate_ns(small_bytes)
        return small_bytes, 0.0

    def _padded(self, choice: Choice, nbytes: int) -> Choice:
        """Pad the choice's start-up time so that adding ranks never makes a small message faster."""
        small_bytes, min_ns = self._small_message_floor(nbytes)
        if not min_ns or choice.estimate_ns(small_bytes) >= min_ns:
            return choice
        return replace(choice, min_start_up_ns=(min_ns - choice.drain_ns(small_bytes)) / choice.routed.turns)

    @cached_property
    def _measured_group_chooser(self) -> "Chooser":
        team = self._algorithms.team
        layouts = RingLayouts(Team(team.router, team.nodes[: self._max_measured_ranks]))
        return Chooser(Algorithms(layouts, self._collective), self._known)

    def _planned(self, algorithm: Algorithm) -> RoutedPlan:
        if algorithm not in self._routed:
            self._routed[algorithm] = RoutedPlan(algorithm, self._algorithms.plan(algorithm), self._algorithms.team)
        return self._routed[algorithm]

    @cached_property
    def _candidates(self) -> list[Choice]:
        measured = self._measured
        as_measured = list(dict.fromkeys(calibration.algorithm for calibration in measured))
        # A calibration already reflects the library's choice, so a group that it covers uses the measured algorithms.
        # The exception is a switch that joins several groups, which may differ from the switch that was measured.
        has_other_switch = "in_switch" in as_measured and len(self._algorithms.team.groups) > 1
        if self._count <= self._max_measured_ranks and not has_other_switch:
            with suppress(UnsuitedError):
                return self._choices_among(as_measured, ())
        # Measurements between ranks do not say how fast a switch reduces.
        names = [
            name
            for name in algorithms_for(self._collective)
            if name != "in_switch" or not measured or name in as_measured
        ]
        return self._choices_among(names, self._too_large_algorithms())

    def _too_large_algorithms(self) -> tuple[Algorithm, ...]:
        if (
            self._collective not in ("all_reduce", "all_gather", "reduce_scatter", "alltoall")
            or self._count <= _MAX_ALL_PAIRS_RANKS
        ):
            return ()
        if self._collective != "alltoall":
            return ("direct",)
        # Only `hierarchical` can replace `direct` here, because Bruck's algorithm moves several times the bytes.
        if self._count > _MAX_DIRECT_ALLTOALL_RANKS:
            with suppress(UnsuitedError, NoRouteError):
                self._planned("hierarchical")
                return "ring", "direct"
        return ("ring",)

    def _choices_among(self, names: Sequence[Algorithm], left_out: tuple[Algorithm, ...]) -> list[Choice]:
        planned: list[RoutedPlan] = []
        failures: dict[Algorithm, ValueError] = {}
        for name in names:
            try:
                planned += [] if name in left_out else [self._planned(name)]
            except (UnsuitedError, NoRouteError) as error:
                failures[name] = error
        if not planned:
            kinds = NoRouteError, TooLargeError, UnsuitedError  # the most informative first
            raise next(error for kind in kinds for error in failures.values() if isinstance(error, kind))
        too_large = tuple(name for name in names if name in left_out or isinstance(failures.get(name), TooLargeError))
        return [choice for routed in planned for choice in self._choices(routed, too_large)]
