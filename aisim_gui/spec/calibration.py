"""Measured figures for collectives, which take the place of a topology's datasheet figures."""

from typing import Literal

from aisim_gui.spec.units import Count, GigabytesPerSecond, Nanoseconds
from aisim_gui.spec.validation import Spec

CollectiveType = Literal["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast"]


class CollectiveFigures(Spec):
    """What one collective achieves among so many ranks."""

    type: CollectiveType
    ranks: Count
    usable_bw_gbs: GigabytesPerSecond
    step_latency_ns: Nanoseconds
