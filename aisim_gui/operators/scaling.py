"""Carrying a measured time over to a system with other figures."""

from dataclasses import replace

from aisim_gui.operators.cost import Cost
from aisim_gui.operators.formulas import MS_PER_S, exchange_tiers_ms
from aisim_gui.spec.core.units import significant
from aisim_gui.spec.operators import MoeExchange
from aisim_gui.spec.system import System
from aisim_gui.spec.system_ranges import with_unit


def grown_ms(cost: Cost, growth: float) -> float:
    """The latency if the work takes `growth` times as long. No rate shortens the start-up."""
    return cost.start_up_ms + (cost.latency_ms - cost.start_up_ms) * growth


def scaled(cost: Cost, latency_ms: float, measured_on: System, system: System) -> Cost:
    """A measurement at its new latency, with a note of the figures that differ."""
    ratio, now = latency_ms / cost.latency_ms, system.rates
    before = (f"{key} {with_unit(key, value or 0)}" for key, value in measured_on.rates.items() if value != now[key])
    note = f"×{significant(ratio)} from the time measured with {', '.join(before) or 'other figures'}"
    return replace(
        cost * ratio,
        source="empirical" if cost.source == "empirical" else "estimated",
        basis="scaled",
        notes=(note, *cost.notes),
        band=None,
        start_up_ms=min(cost.start_up_ms, latency_ms),
    )


def across_nodes(cost: Cost, measured: MoeExchange, measured_on: System, asked: MoeExchange, system: System) -> Cost:
    """An exchange of any size, from the `cost` of one that was `measured` inside a node.

    The node's links keep their measured efficiency. The outer tiers work at the same time, at their stated rates.
    """
    inside_ms, *outer_ms = exchange_tiers_ms(system, asked)
    is_slower = system.bandwidth_bytes_per_s(asked.moe_ep) < system.node.intra_node_bw
    hop_ms = system.node.p2p_latency * MS_PER_S * is_slower
    within_ms = grown_ms(cost, inside_ms / exchange_tiers_ms(measured_on, measured)[0])
    latency_ms = hop_ms + max([within_ms, *(cost.start_up_ms + each_ms for each_ms in outer_ms)])
    return replace(
        cost * (latency_ms / cost.latency_ms),
        source="estimated",
        basis="extrapolated",
        notes=(f"from EP {measured.moe_ep} on one node, and the stated rates between nodes", *cost.notes),
        band=None,
        start_up_ms=cost.start_up_ms + hop_ms,
    )
