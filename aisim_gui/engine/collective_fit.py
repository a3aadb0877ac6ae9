"""Fits usable bandwidths and step latencies to the measured times of a collective."""

import glob
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from aisim_gui.engine.planning.collectives.algorithm_choice import Chooser
from aisim_gui.engine.planning.collectives.algorithms import Task
from aisim_gui.engine.planning.collectives.plan import UnsuitedError
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.engine.planning.collectives.team import Team, first_accelerators, wiring_of
from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import NoRouteError, Router
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import POINT_TO_POINT_TYPES, Algorithm, CollectiveType, Timing, algorithms_for
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload

# From this size up, bandwidth decides the time.
LARGE_BYTES = 64 * 2**20
_PROBE_BYTES = 2**30
_PROBE_NS = 1000.0
# An extra calibration row is used only if it brings the error below this fraction of the error without it.
_REQUIRED_ERROR_RATIO = 0.9
_MAX_BREAKPOINTS = 32
_RISING_SLOPE_RATIO = 0.995


class _Line(NamedTuple):
    start_ns: float
    byte_ns: float


@dataclass(frozen=True, slots=True)
class Fit:
    """The fitted calibration rows. `capped` means that the times beat the links, so the links' rate was used."""

    calibrations: tuple[CollectiveCalibration, ...]
    capped: bool


def calibrate(
    topology: Topology,
    collective: CollectiveType,
    rank_count: int,
    rows: Sequence[Timing],
    file: str,
    algorithm: Algorithm | None = None,
) -> Fit:
    """Fit calibration rows so that the first `rank_count` accelerators take the times in `rows`.

    `file` is the source of `rows`, and is named in errors.
    """
    if rank_count < 2:
        cause = "one rank sends nothing, so there is nothing to calibrate; measure two ranks or more"
        raise InputError(Problem(file, 0, "ranks", cause))
    if len({row.nbytes for row in rows}) < 2:
        cause = "one size cannot separate latency from bandwidth; give rows of two sizes or more"
        raise InputError(Problem(file, 0, "size", cause))
    first_choice = algorithm or ("direct" if collective in POINT_TO_POINT_TYPES else "ring")
    try:
        fit = _fit(topology, collective, rank_count, first_choice, sorted(rows))
    except (UnsuitedError, NoRouteError) as error:
        raise InputError(
            Problem(file, 0, "algorithm", f"{first_choice} cannot be fitted on {topology.name}: {error}")
        ) from None
    if fit.capped and algorithm is None:
        # Only a switch that reduces, or a tree between servers, can beat a ring at the full rate of its links.
        for other in ("in_switch", "tree"):
            with suppress(UnsuitedError):
                if not (faster := _fit(topology, collective, rank_count, other, sorted(rows))).capped:
                    return faster
    return fit


def alone_ns(router: Router, request: dict[str, Any]) -> float:
    """Return the simulated time of one transaction on an idle fabric."""
    workload = read_workload(as_record({"transactions": [request]}, router.fabric.topology.name))
    simulation = Simulation(router, with_loads=False, engine="flows")
    simulation.add(demand_of(workload, router.fabric.topology.nodes))
    return float(simulation.run().transactions.total_ns[0])


def as_calibrated(layouts: RingLayouts, collective: CollectiveType, algorithm: Algorithm) -> RoutedPlan:
    """Return the plan that a calibration row for these ranks would time. Raises UnsuitedError or NoRouteError."""
    if algorithm not in (suited := algorithms_for(collective)):
        raise UnsuitedError(f"the algorithms for that type are {', '.join(suited)}")
    row = CollectiveCalibration(
        type=collective,
        ranks=len(layouts.team.nodes),
        algorithm=algorithm,
        usable_bw_gbs=1,
        step_latency_ns=0,
        route_bw_gbs=1,
    )
    return Chooser(layouts, Task(collective), [row], is_exact=True).named(algorithm, _PROBE_BYTES).routed


def _fit(topology: Topology, collective: CollectiveType, count: int, algorithm: Algorithm, rows: list[Timing]) -> Fit:
    fabric = Fabric(topology)
    team = Team(wiring_of(Router(fabric)), first_accelerators(fabric, count))
    routed = as_calibrated(RingLayouts(team), collective, algorithm)
    if (
        route_bw_gbs := float(routed.connections.route_narrowest_gbs[routed.connections.first[routed.connection]].min())
    ) == math.inf:
        raise UnsuitedError("the links between the ranks have no bandwidth; give them a bw_gbs")
    ideal = CollectiveCalibration(
        type=collective,
        ranks=count,
        algorithm=algorithm,
        steps=routed.step_count,
        usable_bw_gbs=route_bw_gbs,
        step_latency_ns=0.0,
        route_bw_gbs=route_bw_gbs,
        route_latency_ns=float(routed.connections.heads_ns.max()),
    )

    def probe_ns(step_latency_ns: float, nbytes: int) -> float:
        fitted = ideal.model_dump() | {"step_latency_ns": step_latency_ns}
        ranks = [glob.escape(fabric.names[node]) for node in team.nodes]
        request = {"type": collective, "ranks": ranks, "algorithm": algorithm, "nbytes": nbytes, "figures": fitted}
        return alone_ns(team.router, request)

    # Two probe runs measure how the schedule's time depends on the step latency and on the size.
    steps, min_byte_ns = probe_ns(_PROBE_NS, 0) / _PROBE_NS, probe_ns(0.0, _PROBE_BYTES) / _PROBE_BYTES
    lines = _fit_lines(rows, min_byte_ns)
    fitted = (
        ideal.model_copy(
            update={
                "usable_bw_gbs": min(float(f"{route_bw_gbs * min_byte_ns / line.byte_ns:.4g}"), route_bw_gbs),
                "step_latency_ns": float(f"{line.start_ns / steps:.4g}"),
            }
        )
        for line in lines
    )
    return Fit(tuple(fitted), capped=lines[-1].byte_ns <= min_byte_ns)


def _fit_lines(rows: list[Timing], min_byte_ns: float) -> list[_Line]:
    """Fit up to four lines whose minimum at each size follows the times. The last line covers the largest sizes."""
    sizes = sorted({row.nbytes for row in rows})
    large_from = min(LARGE_BYTES, sizes[-3:][0])
    top = _fit_line([row for row in rows if row.nbytes >= large_from], min_byte_ns)
    if sizes[0] < large_from:
        # The lowest line wins, so too low an intercept here would hide the start-up time of the small sizes.
        top = top._replace(start_ns=max(top.start_ns, rows[0].time_ns - top.byte_ns * sizes[0]))
    nbytes, time_ns = np.array(rows, dtype=float).T

    def error(lines: list[_Line]) -> float:
        fitted_ns = np.min([line.start_ns + line.byte_ns * nbytes for line in lines], axis=0)
        return float(np.abs(fitted_ns / time_ns - 1).mean())

    @cache
    def lower(start: int, end: int) -> _Line:
        """Fit a line to smaller sizes, steep enough that it is never the lowest line at the large sizes."""
        line = _fit_line([row for row in rows if start <= row.nbytes <= end], top.byte_ns)
        return line._replace(byte_ns=max(line.byte_ns, top.byte_ns + (top.start_ns - line.start_ns) / large_from))

    breakpoints = [size for size in sizes if size <= large_from]
    breakpoints = breakpoints[:: 1 + len(breakpoints) // _MAX_BREAKPOINTS]
    best = [top]
    for options in (
        [[lower(0, end), top] for end in breakpoints],
        [[lower(0, middle), lower(middle, end), top] for middle, end in combinations(breakpoints, 2)],
    ):
        if options and error(choice := min(options, key=error)) < error(best) * _REQUIRED_ERROR_RATIO - 1e-6:
            best = choice
    # Bandwidth is often still rising at the end of a sweep, where the last two sizes extrapolate best.
    last = _fit_line([row for row in rows if row.nbytes >= sizes[-2]], min_byte_ns)
    is_rising = last.byte_ns < top.byte_ns * _RISING_SLOPE_RATIO and error([*best, last]) < error(best)
    return [*best, last] if is_rising else best


def _fit_line(rows: Sequence[Timing], min_byte_ns: float) -> _Line:
    """Fit a line by least squares of the relative error, with an intercept ≥ 0 and a slope ≥ `min_byte_ns`."""
    nbytes, time_ns = np.array(rows, dtype=float).T
    per_start, per_byte = 1 / time_ns, nbytes / time_ns
    scale = per_byte.max() / per_start.max()  # so that neither column is lost in rounding
    start, byte_ns = np.linalg.lstsq(np.column_stack([per_start * scale, per_byte]), np.ones(len(rows)))[0]
    byte_ns = max(byte_ns if start >= 0 else per_byte.sum() / (per_byte @ per_byte), min_byte_ns)
    start_ns = per_start @ (1 - byte_ns * per_byte) / (per_start @ per_start)
    return _Line(max(float(start_ns), 0.0), float(byte_ns))
