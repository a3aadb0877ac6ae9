"""Selects the calibration rows for a collective, and applies them to its routes."""

import math
from collections.abc import Sequence

import numpy as np

from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType, bus_factor


def nearest_calibrations(
    known: Sequence[CollectiveCalibration], collective: CollectiveType, rank_count: int
) -> list[CollectiveCalibration]:
    """Return the rows of the measured group size that is nearest by ratio.

    A type without rows borrows: a broadcast or reduce from all_gather, and plain sends from alltoall.
    """
    own = [row for row in known if row.type == collective]
    if not own and collective in ("gather", "scatter", "sendrecv"):
        return nearest_calibrations(known, "alltoall", rank_count)
    if not own:
        gathers = nearest_calibrations(known, "all_gather", rank_count) if collective in ("broadcast", "reduce") else []
        return [_without_own_copy(row, known) for row in gathers]
    ranks = min((row.ranks for row in own), key=lambda ranks: (abs(math.log(ranks / rank_count)), -ranks))
    return [row for row in own if row.ranks == ranks]


def calibrations_for(
    known: Sequence[CollectiveCalibration], collective: CollectiveType, rank_count: int, algorithm: Algorithm
) -> list[CollectiveCalibration]:
    """Return the rows for an algorithm. An unmeasured algorithm uses a ring's, whose steps are plain sends."""
    own = nearest_calibrations(known, collective, rank_count)
    gathers = nearest_calibrations(known, "all_gather", rank_count) if own else []
    for rows, wanted in ((own, algorithm), (own, "ring"), (gathers, "ring")):
        if matching := [row for row in rows if row.algorithm == wanted]:
            return matching
    return own


def with_start_up_between(
    rows: list[CollectiveCalibration], known: Sequence[CollectiveCalibration], rank_count: int, step_count: int
) -> list[CollectiveCalibration]:
    """Shift the rows' step latencies, so that the start-up lies on the line between the neighbouring measured sizes.

    A measured step includes a share of the launch, so the same latency would not suit another number of steps.
    """
    start_ups_ns: dict[int, float] = {}
    for row in sorted((row for row in known if row.type == rows[0].type), key=lambda row: row.ranks):
        start_ups_ns[row.ranks] = min(start_ups_ns.get(row.ranks, math.inf), row.steps * row.step_latency_ns)
    if rank_count in start_ups_ns or not min(start_ups_ns) < rank_count < max(start_ups_ns):
        return rows
    start_up_ns = float(np.interp(rank_count, list(start_ups_ns), list(start_ups_ns.values())))
    shift_ns = start_up_ns / step_count - min(row.step_latency_ns for row in rows)
    return [row.model_copy(update={"step_latency_ns": row.step_latency_ns + shift_ns}) for row in rows]


def measured_across_nics(row: CollectiveCalibration, wiring: Wiring) -> bool:
    """Tell whether a row's ranks were in several servers: they do not fit in one, and their route had a NIC's rate."""
    server_ranks, widest_gbs, nic_gbs = wiring.first_server
    return row.ranks > server_ranks and (row.route_bw_gbs < widest_gbs or row.route_bw_gbs <= nic_gbs)


def server_rate(
    known: Sequence[CollectiveCalibration], collective: CollectiveType, algorithm: Algorithm
) -> CollectiveCalibration:
    """Return the row with the highest rate that the largest measured group reached, converted for this algorithm."""
    ranks = max(row.ranks for row in known)
    own = max(nearest_calibrations(known, collective, ranks), key=lambda row: row.usable_bw_gbs)
    best = max(calibrations_for(known, collective, ranks, "ring"), key=lambda row: row.usable_bw_gbs)
    if algorithm != "in_switch" or collective != "all_reduce":
        return best
    # The library may have reduced in the switch even where a ring fits the times, so the same algbw is assumed.
    algbw_gbs = own.usable_bw_gbs / (1 if own.algorithm == "in_switch" else bus_factor(collective, max(own.ranks, 4)))
    return own.model_copy(update={"usable_bw_gbs": algbw_gbs, "route_latency_ns": best.route_latency_ns})


def _without_own_copy(gather: CollectiveCalibration, known: Sequence[CollectiveCalibration]) -> CollectiveCalibration:
    """Convert an all-gather's row for a broadcast, by removing the time of the local copy.

    A ring all-gather fills n shares of its output, but only n − 1 of them use the link. A streamed broadcast has no
    such pause. So a measured byte takes link_ns + copy_ns ÷ (n − 1), and two measured group sizes separate the terms.
    """
    byte_ns: dict[int, float] = {}
    for row in known:
        if (row.type, row.algorithm, row.route_bw_gbs) == ("all_gather", "ring", gather.route_bw_gbs) and row.ranks > 1:
            byte_ns[row.ranks] = min(byte_ns.get(row.ranks, math.inf), 1 / row.usable_bw_gbs)
    if len(byte_ns) < 2 or gather.ranks not in byte_ns or gather.algorithm != "ring":
        return gather
    copy_ns = max(float(np.polyfit([1 / (ranks - 1) for ranks in byte_ns], list(byte_ns.values()), 1)[0]), 0.0)
    link_ns = max(1 / gather.usable_bw_gbs - copy_ns / (gather.ranks - 1), 1 / gather.route_bw_gbs)
    return gather.model_copy(update={"usable_bw_gbs": 1 / link_ns})
