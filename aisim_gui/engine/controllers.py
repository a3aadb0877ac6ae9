"""Ports that share one controller. An engine keeps each controller's account at its widest port."""

from dataclasses import replace

import numpy as np

from aisim_gui.engine.trace import Loads
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Floats, Ints


def controller_accounts(fabric: Fabric) -> tuple[Ints, Floats]:
    """Return, for each place, the place that keeps its account, and the bytes that one of its own bytes costs there."""
    account, cost = np.arange(len(fabric.bw_gbs)), np.ones(len(fabric.bw_gbs))
    for port, (widest, *_) in fabric.controller_ports.items():
        account[port], cost[port] = widest, fabric.bw_gbs[widest] / fabric.bw_gbs[port]
    return account, cost


def with_every_port(fabric: Fabric, loads: Loads) -> Loads:
    """Copy each controller's load to its other ports, so that each port is as busy as its controller."""
    if not fabric.controller_ports:
        return loads
    (account, cost), parts = controller_accounts(fabric), [(loads.place, loads.time_ns, loads.load_gbs)]
    for port in fabric.controller_ports:
        if account[port] != port:
            rows = slice(*np.searchsorted(loads.place, [account[port], account[port] + 1]))
            parts.append(
                (np.full(rows.stop - rows.start, port), loads.time_ns[rows], loads.load_gbs[rows] / cost[port])
            )
    place, time_ns, load_gbs = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(place, kind="stable")
    return replace(loads, place=place[order], time_ns=time_ns[order], load_gbs=load_gbs[order])
