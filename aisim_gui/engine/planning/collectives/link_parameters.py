"""Which measured figures a collective takes, and what they make of a route."""

import math
from collections.abc import Sequence

import numpy as np

from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.calibration import CollectiveFigures
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType


def nearest_figures(
    known: Sequence[CollectiveFigures], collective: CollectiveType, rank_count: int
) -> list[CollectiveFigures]:
    """Those of the measured group size that is nearest by ratio. A broadcast with none borrows all_gather's."""
    own = [figures for figures in known if figures.type == collective]
    if not own:
        gathers = nearest_figures(known, "all_gather", rank_count) if collective == "broadcast" else []
        return [_without_own_copy(figures, known) for figures in gathers]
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


def step_heads_ns(figures: CollectiveFigures, route_heads_ns: Floats, stretch: float) -> Floats:
    """A route that is slower than the measured one adds the difference.

    A quicker one takes nothing off: a measured step is mostly software, and often shorter than the stated head time.
    """
    return figures.step_latency_ns * stretch + np.maximum(route_heads_ns - figures.route_latency_ns, 0.0)


def _without_own_copy(gather: CollectiveFigures, known: Sequence[CollectiveFigures]) -> CollectiveFigures:
    """A ring all-gather fills n shares of its output, and only n − 1 keep the link busy. A stream has no such pause.

    So a byte on the link seems to take link_ns + copy_ns ÷ (n − 1), and two measured group sizes tell the two apart.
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
