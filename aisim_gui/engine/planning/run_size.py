"""Refuses a run that is too large to plan, before much of it is planned. A few lines of a file can ask for one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np

from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Ints, distinct
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.demand import Demand

MAX_ROUTE_HOPS = 200_000_000  # on the distinct routes of plain transfers
MAX_BRANCHES = 4_000_000  # of distinct multicasts; each uses about 2 kB
MAX_STEPS = 20_000_000  # each step uses a few hundred bytes until the run ends
_SAMPLES = 32
_FORECASTS = 500  # on the way to MAX_STEPS
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def check(router: Router, demand: Demand) -> None:
    """Raise InputError if the demand's routes or multicasts are past a limit."""
    _check_routes(router, demand)
    _check_multicasts(router, demand)


class StepLimit:
    """Follows the planning of `rows`, and raises InputError once it is clear that they will pass MAX_STEPS.

    `count_steps` plans one row on its own. It is called only if the rows so far suggest that the limit will be passed.
    """

    def __init__(self, demand: Demand, rows: Sequence[int], count_steps: Callable[[int], int]) -> None:
        self._demand, self._rows, self._count_steps = demand, rows, count_steps
        self._done, self._steps, self._has_counted = 0, 0, False

    def check(self, done: int, steps: int) -> None:
        """Check the run, given that its first `done` rows have made so many steps."""
        if steps > MAX_STEPS:
            raise _too_many_steps(self._demand, self._rows[done - 1])
        if self._has_counted or steps - self._steps < MAX_STEPS / _FORECASTS:
            return
        forecast = steps + (steps - self._steps) / (done - self._done) * (len(self._rows) - done)
        latest = {self._rows[done - 1]: steps - self._steps} if done - self._done == 1 else {}
        self._done, self._steps, self._has_counted = done, steps, forecast > MAX_STEPS
        if self._has_counted:
            self._count_rest(latest)

    def _count_rest(self, known: dict[int, int]) -> None:
        """Plan requests of the same shape only once, and only a sample of a generator's. `known` has rows' steps."""
        demand, steps = self._demand, float(self._steps)
        counts = {_shape_of(demand, row): count for row, count in known.items()}
        for _, of_entry in groupby(self._rows[self._done :], demand.entry.__getitem__):
            rows = np.fromiter(of_entry, np.int64)
            counted = _sample(rows) if len(rows) > _SAMPLES and not demand.replayed else rows
            for row in counted.tolist():
                with suppress(InputError):  # the planner reports it, with any others
                    if (key := _shape_of(demand, row)) not in counts:
                        counts[key] = self._count_steps(row)
                    steps += counts[key] * len(rows) / len(counted)
                if steps > MAX_STEPS:
                    raise _too_many_steps(demand, row)


def _shape_of(demand: Demand, row: int) -> str:
    """Describe a request without the keys that leave its number of steps alone."""
    from aisim_gui.spec.workload.requests import Collective, Scheduled

    request, ignored = demand.request(row)[0], {*Scheduled.model_fields, "compute_ns"}
    if isinstance(request, Collective) and request.algorithm != "auto":
        ignored.add("nbytes")
    return repr(request.model_dump(exclude=ignored))


def _sample(values: Ints) -> Ints:
    # Steps of the golden ratio do not fall in with the period of a pattern.
    return values[(np.arange(1, _SAMPLES + 1) * _GOLDEN_RATIO % 1 * len(values)).astype(np.int64)]


def _too_many_steps(demand: Demand, row: int) -> InputError:
    cause = f"this brings the run past {MAX_STEPS:,} transfers and other steps, which is the limit"
    return demand.request(row)[1].error("", f"{cause}; make the workload smaller")


def _check_routes(router: Router, demand: Demand) -> None:
    """Estimate the hops from a sample of routes, since finding them all is what takes too long."""
    rows, node_count = np.flatnonzero(demand.src >= 0), len(router.fabric.nodes)
    if len(rows) * node_count <= MAX_ROUTE_HOPS:
        return
    pairs = demand.src[rows].astype(np.int64) * node_count + demand.dst[rows]

    def hops_of(pairs: Ints) -> float:
        routes, numbers = router.route_table(*np.divmod(_sample(pairs), node_count))
        return len(pairs) * float(np.mean([len(routes[number]) // 2 for number in numbers.tolist()]))

    if hops_of(pairs) > MAX_ROUTE_HOPS and (hops := hops_of(distinct(pairs))) > MAX_ROUTE_HOPS:
        cause = f"the routes have about {float(f'{hops:.2g}'):,.0f} hops in all, past the limit of {MAX_ROUTE_HOPS:,}"
        raise demand.request(int(rows[-1]))[1].error("", f"{cause}; use fewer pairs of nodes, or a smaller topology")


def _check_multicasts(router: Router, demand: Demand) -> None:
    if demand.type.count("multicast") * len(router.fabric.nodes) <= min(MAX_BRANCHES, MAX_STEPS):
        return
    # Imported here, since a workload of plain transfers needs neither.
    from aisim_gui.engine.planning.node_lookup import NodeLookup
    from aisim_gui.spec.workload.requests import Multicast

    naming, trees, steps, branches = NodeLookup(router.fabric), set(), 0, 0
    target_counts: dict[tuple[str, ...], int] = {}
    for row in (row for row, kind in enumerate(demand.type) if kind == "multicast"):
        request, written = demand.request(row)
        assert isinstance(request, Multicast)
        if (targets := tuple(request.dst)) not in target_counts:
            target_counts[targets] = 0
            with suppress(InputError):  # the planner reports it, with any others
                target_counts[targets] = len(naming.nodes(request.dst, "dst", written))
        if (steps := steps + target_counts[targets]) > MAX_STEPS:
            raise _too_many_steps(demand, row)
        if (request.src, targets) not in trees:
            trees.add((request.src, targets))
            if (branches := branches + target_counts[targets]) > MAX_BRANCHES:
                cause = f"this brings the multicasts past the limit of {MAX_BRANCHES:,} pairs of source and target"
                raise written.error("dst", f"{cause}; use fewer sources or targets")
