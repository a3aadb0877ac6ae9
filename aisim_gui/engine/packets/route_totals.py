"""Totals along routes that share their later steps, in one visit to each step. Compiled module."""

from typing import Any

import numpy as np

from aisim_gui.engine.packets.codes import STEP_NEXT, STEP_PORT
from aisim_gui.engine.packets.memory import integers
from aisim_gui.spec.core.columns import Floats, Ints


def route_totals(step_rows: Ints, first_steps: Ints, by_port: Floats) -> Floats:
    """Follow each route by its first choices. Sum two columns of `by_port`, and take the largest of the third."""
    totals = np.full((len(step_rows), 3), -1.0)
    _fill(step_rows.data, np.ascontiguousarray(by_port, dtype=np.float64).data, totals.data, integers(len(step_rows)))
    return totals[first_steps].T


def _fill(steps: Any, by_port: Any, totals: Any, pending: Any) -> None:
    for first in range(len(steps)):
        count, step = 0, first
        while step >= 0 and totals[step, 0] < 0:
            pending[count] = step
            count, step = count + 1, steps[step, STEP_NEXT]
        cycles = time_ns = pace = 0.0
        if step >= 0:
            cycles, time_ns, pace = totals[step, 0], totals[step, 1], totals[step, 2]
        while count:
            count -= 1
            step = pending[count]
            port = steps[step, STEP_PORT]
            cycles, time_ns, pace = cycles + by_port[port, 0], time_ns + by_port[port, 1], max(pace, by_port[port, 2])
            totals[step, 0], totals[step, 1], totals[step, 2] = cycles, time_ns, pace
