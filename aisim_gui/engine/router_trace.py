"""The part of a trace that only the packet engine writes: what happened inside the routers."""

from dataclasses import dataclass, fields

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints


@dataclass(frozen=True)
class Occupancy:
    """Samples of the flits in the buffers at the end of each hop, every `period_ns` while any packet is under way.

    Sample s was taken at `time_ns[s]`, and has rows offsets[s]:offsets[s + 1]. Empty buffers have no row.
    """

    period_ns: float
    time_ns: Floats
    offsets: Ints
    place: Ints
    flits: Ints

    def at(self, time_ns: float) -> tuple[Ints, Ints]:
        """Return the places that held flits at this time, and how many each held."""
        sample = int(np.searchsorted(self.time_ns, time_ns, side="right")) - 1
        is_sampled = sample >= 0 and time_ns < self.time_ns[sample] + self.period_ns
        rows = slice(*self.offsets[sample : sample + 2]) if is_sampled else slice(0)
        return self.place[rows], self.flits[rows]


@dataclass(frozen=True)
class Journeys:
    """The first flit of each leg, with a row for each hop. They are sorted by leg, and then in order of travel.

    The flit reached the hop's start at `arrived_ns`, waited for a VC, waited for a credit and the switch, and reached
    the hop's end at `onward_ns`. On the first hop, its whole wait at the source is in `vc_wait_ns`.
    """

    leg: Ints
    place: Ints
    vc: Ints
    arrived_ns: Floats
    vc_wait_ns: Floats
    switch_wait_ns: Floats
    onward_ns: Floats

    def __getitem__(self, rows: Ints | slice) -> "Journeys":
        return Journeys(*(getattr(self, column.name)[rows] for column in fields(self)))

    def of_leg(self, leg: int) -> "Journeys":
        return self[slice(*np.searchsorted(self.leg, [leg, leg + 1]))]


@dataclass(frozen=True)
class RouterValues:
    """The routers' parameters, with every default filled in.

    `vcs` and `buffer_flits` are by place, for the buffers at a hop's end.
    """

    cycle_ns: float
    flit_bytes: int
    packet_flits: int
    vcs: Ints
    buffer_flits: Ints  # of each VC


@dataclass(frozen=True)
class RouterTrace(RouterValues):
    """The routers of a packet run.

    `dependency_cycle` lists the links of a circle in which the run could have deadlocked, and `warning` describes it.
    """

    flit_hops: int
    occupancy: Occupancy
    journeys: Journeys
    dependency_cycle: tuple[int, ...]
    warning: str
