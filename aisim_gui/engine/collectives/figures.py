"""Which measured figures a collective takes, and what they make of a route."""

import math
from collections.abc import Sequence

from aisim_gui.spec.calibration import CollectiveFigures
from aisim_gui.spec.collectives import Algorithm, CollectiveType


def nearest_figures(
    known: Sequence[CollectiveFigures], collective: CollectiveType, rank_count: int
) -> list[CollectiveFigures]:
    """Those of the measured group size that is nearest by ratio. A broadcast with none borrows all_gather's."""
    own = [figures for figures in known if figures.type == collective]
    if not own:
        return nearest_figures(known, "all_gather", rank_count) if collective == "broadcast" else []
    ranks = min((figures.ranks for figures in own), key=lambda ranks: (abs(math.log(ranks / rank_count)), -ranks))
    return [figures for figures in own if figures.ranks == ranks]


def figures_for(
    known: Sequence[CollectiveFigures], collective: CollectiveType, rank_count: int, algorithm: Algorithm
) -> list[CollectiveFigures]:
    """An algorithm that was not measured takes a ring's figures, whose steps are plain sends between two ranks."""
    own = nearest_figures(known, collective, rank_count)
    gathers = nearest_figures(known, "all_gather", rank_count) if own else []
    for rows, wanted in ((own, algorithm), (own, "ring"), (gathers, "ring")):
        if matching := [figures for figures in rows if figures.algorithm == wanted]:
            return matching
    return own


def step_head_ns(figures: CollectiveFigures, route_head_ns: float, stretch: float) -> float:
    """A route that is slower than the measured one adds the difference, and a quicker one scales the step down."""
    step_ns = figures.step_latency_ns * stretch
    if route_head_ns < figures.route_latency_ns:
        return step_ns * route_head_ns / figures.route_latency_ns
    return step_ns + route_head_ns - figures.route_latency_ns
