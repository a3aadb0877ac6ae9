"""The tables that describe a network and its routes to the router loop. All times in them are cycles."""

from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property

import numpy as np

from aisim_gui.spec.core.columns import Floats, Ints

END = -1  # as a step's `next`: the packet leaves the network at the end of this hop


@dataclass(frozen=True)
class Ports:
    """A row for each place. A hop is an output port of the node at its start, and an input port of the node at its end.

    A node's row uses only `flit_cycles` and `account`.
    """

    start: Ints
    end: Ints
    flit_cycles: Floats  # how long one flit occupies the place, or 0 if it has no bandwidth limit
    forward_cycles: Ints  # from winning the switch to reaching the next buffer
    inject_cycles: Ints  # the same for a flit that leaves its source on this hop
    credit_cycles: Ints  # from leaving the buffer at the hop's end to the credit being usable at its start
    routing_cycles: Ints  # a head's two stages in the router at the hop's end
    vc_alloc_cycles: Ints
    vcs: Ints
    buffer_flits: Ints  # of each VC
    account: Ints  # the place that a flit keeps busy: the same one, or another port of a node's controller
    wait_for_tail_credit: bool = False
    islip_vcs: bool = False  # whether the allocator arbitrates among outputs first, and not among inputs
    islip_switch: bool = False
    sources_forward: bool = True  # whether a port may serve both a source and the switch


class StepRule(IntFlag):
    """How a head treats a step and the step's `alternative`. With no rule, it takes a free VC of any of them."""

    COIN = 1  # the head picks this step or one of its alternatives at random, once
    NEEDS_ROOM = 2  # a VC is free only if it is empty or has room for the whole packet, as adaptive routing needs
    ESCAPE = 4  # this step is tried only if no earlier one has a free VC


@dataclass(frozen=True)
class RouteSteps:
    """Routes as linked steps. In a step, a packet crosses `port` on one of the VCs from `first_vc` to `end_vc` - 1.

    Routes may share steps, so one table holds source routes, per-destination tables and adaptive choices alike. `next`
    and `alternative` are row numbers in this table, or END. A source ignores the alternatives of a first step. `weight`
    multiplies the time for which each flit occupies the port.
    """

    port: Ints
    first_vc: Ints
    end_vc: Ints
    next: Ints
    alternative: Ints | int = END
    rule: Ints | int = 0
    weight: Floats | float = 1.0

    @cached_property
    def rows_from_zero(self) -> Ints:
        return self.rows(0)

    def rows(self, offset: int) -> Ints:
        """Pack the steps, to be stored from row `offset` on. One row is 16 bytes, so that a step is one cache miss."""
        rows = np.empty((len(self.port), 4), dtype=np.intc)
        rows[:, 0], rows[:, 1] = self.port, self.first_vc | self.end_vc << 8 | self.rule << 16
        for column, steps in ((2, self.next), (3, self.alternative)):
            rows[:, column] = np.where(np.less(steps, 0), END, np.add(steps, offset))
        return rows  # type: ignore[return-value]
