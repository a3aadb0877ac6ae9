"""Chooses a collective's algorithm and protocol from time estimates, which cost far less than a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from aisim_gui.engine.planning.collectives.algorithms import Algorithms, Task
from aisim_gui.engine.planning.collectives.choice import Choice
from aisim_gui.engine.planning.collectives.link_parameters import (
    calibrations_for,
    measured_across_nics,
    nearest_calibrations,
    server_rate,
    with_start_up_between,
)
from aisim_gui.engine.planning.collectives.plan import TooLargeError, UnsuitedError
from aisim_gui.engine.planning.collectives.protocols import protocols_for
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.engine.planning.collectives.team import Team
from aisim_gui.fabric.routing.router import NoRouteError
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import (
    POINT_TO_POINT_TYPES,
    ROOTED_TYPES,
    SMALL_BYTES,
    Algorithm,
    algorithms_for,
)

# Estimates within this ratio tie, and a tie goes to the plan that is quickest to simulate.
_TIE_RATIO = 1.01
# At the stated rates, extra servers bring extra links, which may rightly speed up any larger message.
_SMALL_DATASHEET_BYTES = 2**16
# Above these rank counts, algorithms that connect every pair of ranks are skipped if another one can run.
_MAX_ALL_PAIRS_RANKS, _MAX_DIRECT_ALLTOALL_RANKS = 128, 384


class Chooser:
    """The algorithm chooser for one task and one team, at any size.

    `known` lists calibration rows. With `is_exact`, they were made for this very team.
    """

    def __init__(
        self, layouts: RingLayouts, task: Task, known: Sequence[CollectiveCalibration], is_exact: bool = False
    ) -> None:
        team = self._team = layouts.team
        self._task, self._collective, self._count = task, task.collective, len(team.nodes)
        across = [row for row in known if is_exact or (team.has_gpus and measured_across_nics(row, team.wiring))]
        self._inside = [row for row in known if row not in across]
        # A row describes a team only if both use the network, or neither does.
        self._known = across if is_exact or (team.domain_count > 1 and team.has_gpus) else self._inside
        self._measured = nearest_calibrations(self._known, self._collective, self._count)
        types = {row.type for row in self._measured}
        self._max_measured_ranks = max((row.ranks for row in self._known if row.type in types), default=0)
        is_covered = bool(self._measured) and (self._count <= self._max_measured_ranks or team.domain_count > 1)
        self._follows_nccl = (
            not is_covered and team.has_gpus and bool(nearest_calibrations(self._inside, self._collective, 2))
        )
        self._as_nccl = self._follows_nccl or (is_covered and team.domain_count > 1)
        self._algorithms = Algorithms(layouts, task, self._as_nccl)
        self._routed: dict[tuple[Algorithm, bool], list[RoutedPlan]] = {}

    def named(self, algorithm: Algorithm, nbytes: int) -> Choice:
        """Return the fastest choice that uses this algorithm. Raises UnsuitedError or NoRouteError."""
        quickest = _quickest(self._choices(algorithm, is_auto=False), nbytes)
        return self._padded(quickest, nbytes) if quickest.calibration else quickest

    def fastest(self, nbytes: int) -> Choice:
        """Return the fastest choice among all algorithms. Raises UnsuitedError or NoRouteError."""
        quickest = _quickest(self.candidates, nbytes)
        return replace(self._padded(quickest, nbytes), reason=self._reason(quickest, nbytes))

    @cached_property
    def candidates(self) -> list[Choice]:
        if self._follows_nccl:
            return self._choices_among(self._nccl_algorithms(), self._too_large_algorithms())
        as_measured = list(dict.fromkeys(row.algorithm for row in self._measured))
        # A calibration already reflects the library's choice, so a group that it covers uses the measured algorithms.
        if self._count <= self._max_measured_ranks:
            with suppress(UnsuitedError):
                return self._choices_among(as_measured, ())
        # Measurements between ranks do not say how fast a switch reduces.
        names = [
            name
            for name in (self._nccl_algorithms() if self._as_nccl else algorithms_for(self._collective))
            if name != "in_switch" or not self._measured or name in as_measured
        ]
        return self._choices_among(names, self._too_large_algorithms())

    def _nccl_algorithms(self) -> list[Algorithm]:
        if self._collective in POINT_TO_POINT_TYPES:
            return ["direct", "hierarchical"] if self._may_change_rails_inside() else ["direct"]
        if self._collective == "all_reduce":
            return ["ring", "tree", "in_switch"]
        has_pat = self._collective not in ROOTED_TYPES and self._team.domain_count == self._count
        return ["ring", "halving_doubling"] if has_pat else ["ring"]

    def _may_change_rails_inside(self) -> bool:
        """Tell whether an all-to-all might gain by moving to the target's rail inside a server, as NCCL's PXN does."""
        if self._collective != "alltoall":
            return False
        if "direct" in self._too_large_algorithms():
            return True
        with suppress(UnsuitedError, NoRouteError):
            return self._team.domain_count > 1 and self._planned("direct", is_auto=True)[0].taper > _TIE_RATIO
        return False

    def _too_large_algorithms(self) -> tuple[Algorithm, ...]:
        if self._count <= _MAX_ALL_PAIRS_RANKS or self._collective in (*ROOTED_TYPES, "sendrecv"):
            return ()
        if self._collective != "alltoall":
            return ("direct",)
        # Only `hierarchical` can replace `direct` here, because Bruck's algorithm moves several times the bytes.
        if self._count > _MAX_DIRECT_ALLTOALL_RANKS:
            with suppress(UnsuitedError, NoRouteError):
                self._planned("hierarchical", is_auto=True)
                return "ring", "direct"
        return ("ring",)

    def _choices_among(self, names: Sequence[Algorithm], left_out: tuple[Algorithm, ...]) -> list[Choice]:
        choices: list[Choice] = []
        failures: dict[Algorithm, ValueError] = {}
        for name in names:
            try:
                choices += [] if name in left_out else self._choices(name, is_auto=True)
            except (UnsuitedError, NoRouteError) as error:
                failures[name] = error
        if not choices:
            kinds = NoRouteError, TooLargeError, UnsuitedError  # the most informative first
            raise next(error for kind in kinds for error in failures.values() if isinstance(error, kind))
        too_large = tuple(name for name in names if name in left_out or isinstance(failures.get(name), TooLargeError))
        return [replace(choice, passed_over=too_large) for choice in choices]

    def _choices(self, algorithm: Algorithm, is_auto: bool) -> list[Choice]:
        """Return a choice for each protocol or calibration row."""
        plans = self._planned(algorithm, is_auto)
        if self._follows_nccl:
            row = server_rate(self._inside, self._collective, algorithm)
            protocols = protocols_for(self._collective, algorithm)
            return [Choice(routed, row, protocol) for routed in plans for protocol in protocols]
        if not (rows := calibrations_for(self._known, self._collective, self._count, algorithm)):
            return [Choice(routed, None) for routed in plans]
        # A case that was not measured starts no sooner than the measured one.
        is_measured = self._count <= self._max_measured_ranks and algorithm == self._measured[0].algorithm
        min_ns = 0.0 if is_measured else min(row.steps * row.step_latency_ns for row in self._measured)
        if is_measured and not self._as_nccl:
            return [
                Choice(routed, row)
                for routed in plans
                for row in with_start_up_between(rows, self._known, self._count, routed.step_count)
            ]
        return [Choice(routed, row, None, min_ns) for routed in plans for row in rows]

    def _planned(self, algorithm: Algorithm, is_auto: bool) -> list[RoutedPlan]:
        """Return the algorithm's plans on single routes and, if that helps, on parallel ones."""
        if (algorithm, is_auto) not in self._routed:
            plain = [RoutedPlan(algorithm, plan, self._team) for plan in self._algorithms.plans(algorithm, is_auto)]
            self._routed[algorithm, is_auto] = [*plain, *filter(None, map(RoutedPlan.over_parallel_routes, plain))]
        return self._routed[algorithm, is_auto]

    def _reason(self, chosen: Choice, nbytes: int) -> str:
        others = [choice for choice in self.candidates if choice.routed.algorithm != chosen.routed.algorithm]
        if not (others := others or [choice for choice in self.candidates if choice.name != chosen.name]):
            is_measured = chosen.calibration and chosen.calibration.algorithm == chosen.routed.algorithm
            return "the calibrated algorithm" if is_measured else "the only algorithm that suits"
        rival = min(others, key=lambda choice: choice.estimate_ns(nbytes))
        own_ns, rival_ns = (self._padded(choice, nbytes).estimate_ns(nbytes) for choice in (chosen, rival))
        if rival_ns <= own_ns * _TIE_RATIO:
            return f"a tie: {rival.name} takes as long"
        is_latency = chosen.drain_ns(nbytes) * _TIE_RATIO >= rival.drain_ns(nbytes)
        cause = "lower latency" if is_latency else "more bandwidth"
        return f"{cause}: {format_time(own_ns)} against {format_time(rival_ns)} for {rival.name}"

    def _padded(self, choice: Choice, nbytes: int) -> Choice:
        """Pad the choice's start-up time so that adding ranks never makes a small message faster.

        The bound is a smaller team's time, plus one head time if a calibrated message also leaves the measured links.
        """
        small_bytes, min_ns = min(nbytes, SMALL_BYTES if choice.calibration else _SMALL_DATASHEET_BYTES), 0.0
        if smaller := self._smaller_team_chooser:
            with suppress(UnsuitedError, NoRouteError):  # the first ranks may need the others to relay
                min_ns = smaller.fastest(small_bytes).estimate_ns(small_bytes)
        if min_ns and self._leaves_measured_links(choice):
            min_ns += float(choice.routed.connections.heads_ns.max())
        if (missing_ns := min_ns - choice.estimate_ns(small_bytes)) <= 0:
            return choice
        return replace(choice, min_start_up_ns=(choice.start_up_ns + missing_ns) / choice.routed.turns)

    def _leaves_measured_links(self, choice: Choice) -> bool:
        if choice.calibration is None:
            return False
        is_narrower = choice.routed.connections.route_narrowest_gbs.min() < choice.calibration.route_bw_gbs
        return self._team.domain_count > 1 or (is_narrower and len(self._team.servers) > 1)

    @cached_property
    def _smaller_team_chooser(self) -> "Chooser | None":
        """The chooser for the largest server's ranks or, inside a server, for the largest measured group."""
        team = self._team
        if team.domain_count > 1 and not self._measured:
            nodes = [team.nodes[rank] for rank in max((server.ranks for server in team.servers), key=len)]
        else:
            nodes = list(team.nodes[: self._max_measured_ranks])
        if not 1 < len(nodes) < self._count or self._task.sizes is not None:
            return None
        known = self._known if self._measured else self._inside
        return Chooser(RingLayouts(Team(team.wiring, nodes)), Task(self._collective), known)


def _quickest(choices: list[Choice], nbytes: int) -> Choice:
    estimates_ns = {choice: choice.estimate_ns(nbytes) for choice in choices}
    limit_ns = min(estimates_ns.values()) * _TIE_RATIO
    return min(
        (choice for choice in choices if estimates_ns[choice] <= limit_ns),
        key=lambda choice: (choice.routed.transfer_count, estimates_ns[choice]),
    )
