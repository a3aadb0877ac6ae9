"""Choosing an algorithm and its figures by an estimate of the time, which costs far less than a run."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from aisim_gui.engine.collectives.algorithms import Algorithms
from aisim_gui.engine.collectives.figures import figures_for, nearest_figures, step_head_ns
from aisim_gui.engine.collectives.plan import MAX_TRANSFERS, Plan, TooLargeError, UnsuitedError
from aisim_gui.engine.collectives.team import Team
from aisim_gui.fabric.routing import NoRouteError, Route
from aisim_gui.spec.calibration import CollectiveFigures
from aisim_gui.spec.collectives import Algorithm, algorithms_for

# `auto` looks past this size only if nothing smaller will do.
AUTO_TRANSFERS = 25_000
# Estimates that are this close are a tie, which goes to the plan that is quickest to simulate.
_TIE = 1.01


@dataclass(eq=False)
class Routed:
    """A plan on its graph."""

    algorithm: Algorithm
    plan: Plan
    team: Team

    @cached_property
    def ends(self) -> list[tuple[int, int]]:
        nodes = [*self.team.nodes, *(() if self.plan.switch is None else (self.plan.switch,))]
        return [(nodes[transfer.src], nodes[transfer.dst]) for transfer in self.plan.transfers]

    @cached_property
    def routes(self) -> list[Route]:
        self.team.find_routes(self.ends)
        return [self.team.route(*ends) for ends in self.ends]

    @cached_property
    def heads_ns(self) -> list[float]:
        """For each step, the longest head time."""
        heads_ns: dict[int, float] = defaultdict(float)
        for transfer, route in zip(self.plan.transfers, self.routes, strict=True):
            heads_ns[transfer.depth] = max(heads_ns[transfer.depth], route.wire_ns + route.overhead_ns)
        return list(heads_ns.values())

    @cached_property
    def turns(self) -> int:
        """How many times over a step pays its head, as a rank's sends queue for its channels."""
        nodes, sends = self.team.fabric.nodes, defaultdict[tuple[int, int], int](int)
        for transfer, (src, _) in zip(self.plan.transfers, self.ends, strict=True):
            sends[src, transfer.depth] += 1
        return max(-(-count // (nodes[src].spec.channels or count)) for (src, _), count in sends.items())

    @cached_property
    def byte_ns(self) -> float:
        """The drain time for each byte of the collective, were every step to last as long as its busiest place."""
        loads: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for transfer, whole, (src, dst) in zip(self.plan.transfers, self.routes, self.ends, strict=True):
            load, routes = loads[0 if self.plan.streams else transfer.depth], self.team.spread(src, dst, whole)
            for route in routes:
                for place in route.places:
                    load[place] += len(transfer.parts) / len(routes)
        bw_gbs = self.team.fabric.bw_gbs
        busiest = (max(parts / bw_gbs[place] for place, parts in load.items()) for load in loads.values())
        return sum(busiest) / self.plan.part_count


@dataclass(frozen=True)
class Choice:
    """`passed_over` are the algorithms that `auto` left out for their size."""

    routed: Routed
    figures: CollectiveFigures | None
    passed_over: tuple[Algorithm, ...] = ()

    @cached_property
    def _stretch(self) -> float:
        """A measured step latency includes a share of the start-up, which fewer steps would not escape."""
        figures = self.figures
        if figures is None or figures.algorithm == self.routed.algorithm:
            return 1.0
        full_ns = figures.route_latency_ns
        steps = sum(min(head_ns / full_ns, 1.0) if full_ns else 1.0 for head_ns in self.routed.heads_ns)
        return max(figures.steps / steps, 1.0) if steps else 1.0

    @property
    def usable_share(self) -> float:
        return self.figures.usable_bw_gbs / self.figures.route_bw_gbs if self.figures else 1.0

    def head_ns(self, route_head_ns: float) -> float:
        return step_head_ns(self.figures, route_head_ns, self._stretch) if self.figures else route_head_ns

    def estimate_ns(self, nbytes: int) -> float:
        routed = self.routed
        return routed.turns * sum(map(self.head_ns, routed.heads_ns)) + nbytes * routed.byte_ns / self.usable_share


class Chooser:
    """Chooses for one type of collective among one team, at any size. `known` are the measured figures to use."""

    def __init__(self, algorithms: Algorithms, known: Sequence[CollectiveFigures]) -> None:
        self._algorithms = algorithms
        self._team = algorithms.team
        self._known = known
        self._routed: dict[tuple[Algorithm, int], Routed] = {}

    def named(self, algorithm: Algorithm, nbytes: int) -> Choice:
        """Raises UnsuitedError, or NoRouteError."""
        routed = self._planned(algorithm, MAX_TRANSFERS)
        return min(self._choices(routed, ()), key=lambda choice: choice.estimate_ns(nbytes))

    def fastest(self, nbytes: int) -> Choice:
        candidates, passed_over = self._candidates
        choices = [choice for routed in candidates for choice in self._choices(routed, passed_over)]
        least_ns = min(choice.estimate_ns(nbytes) for choice in choices)
        return min(
            (choice for choice in choices if choice.estimate_ns(nbytes) <= least_ns * _TIE),
            key=lambda choice: (len(choice.routed.plan.transfers), choice.estimate_ns(nbytes)),
        )

    def _choices(self, routed: Routed, passed_over: tuple[Algorithm, ...]) -> list[Choice]:
        """One for each row of figures. Like a library with several protocols, a collective takes the quickest."""
        rows = figures_for(self._known, self._algorithms.collective, len(self._team.nodes), routed.algorithm)
        return [Choice(routed, figures, passed_over) for figures in rows] or [Choice(routed, None, passed_over)]

    def _planned(self, algorithm: Algorithm, limit: int) -> Routed:
        if (algorithm, limit) not in self._routed:
            plan = self._algorithms.plan(algorithm, limit // self._team.spray_width)
            self._routed[algorithm, limit] = Routed(algorithm, plan, self._team)
        return self._routed[algorithm, limit]

    @cached_property
    def _candidates(self) -> tuple[list[Routed], tuple[Algorithm, ...]]:
        collective, count = self._algorithms.collective, len(self._team.nodes)
        measured = nearest_figures(self._known, collective, count)
        as_measured = list(dict.fromkeys(figures.algorithm for figures in measured))
        # The figures hold whatever the library chose, so where they cover the group there is nothing left to choose.
        if measured and count <= max(figures.ranks for figures in self._known if figures.type == measured[0].type):
            with suppress(UnsuitedError):
                return self._within(as_measured, MAX_TRANSFERS)
        # Nothing that was measured between ranks says how fast a switch reduces.
        names = [
            name for name in algorithms_for(collective) if name != "in_switch" or not measured or name in as_measured
        ]
        with suppress(TooLargeError):
            return self._within(names, AUTO_TRANSFERS)
        return self._within(names, MAX_TRANSFERS)

    def _within(self, names: Sequence[Algorithm], limit: int) -> tuple[list[Routed], tuple[Algorithm, ...]]:
        planned: list[Routed] = []
        failures: dict[Algorithm, ValueError] = {}
        for name in names:
            try:
                planned.append(self._planned(name, limit))
            except UnsuitedError as error:
                failures[name] = error
        too_large = tuple(name for name, error in failures.items() if isinstance(error, TooLargeError))
        if not planned:
            raise failures[(too_large or names)[0]]
        self._team.find_routes(ends for routed in planned for ends in routed.ends)
        reachable = []
        for routed in planned:
            try:
                reachable += [routed] if routed.routes else []
            except NoRouteError:
                if routed is planned[-1] and not reachable:
                    raise
        return reachable, too_large
