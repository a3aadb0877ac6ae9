"""Scaling a measured time to a system with different parameters."""

from dataclasses import replace

from aisim_gui.operators.cost import Cost
from aisim_gui.operators.formulas import MS_PER_S, exchange_tiers_ms
from aisim_gui.spec.core.units import significant
from aisim_gui.spec.operators import MoeExchange
from aisim_gui.spec.system import System
from aisim_gui.spec.system_ranges import with_unit


def scaled_latency_ms(cost: Cost, growth: float) -> float:
    """Return the latency if the work takes `growth` times as long. The start-up time does not scale."""
    return cost.start_up_ms + (cost.latency_ms - cost.start_up_ms) * growth


def scaled(cost: Cost, latency_ms: float, measured_on: System, system: System) -> Cost:
    """Move a measured cost to a new latency, and note which of the system's parameters differ."""
    ratio, now = latency_ms / cost.latency_ms, system.rates
    before = (
        f"{key} {with_unit(key, value) if isinstance(value, int | float) else value or 'unset'}"
        for key, value in measured_on.rates.items()
        if value != now[key]
    )
    note = f"{significant(ratio)}× the time measured with {', '.join(before) or 'different parameters'}"
    return replace(
        cost * ratio,
        source="empirical" if cost.source == "empirical" else "estimated",
        basis="scaled",
        notes=(note, *cost.notes),
        band=None,
        start_up_ms=min(cost.start_up_ms, latency_ms),
    )


def across_nodes(cost: Cost, measured: MoeExchange, measured_on: System, asked: MoeExchange, system: System) -> Cost:
    """Estimate the exchange `asked`, of any size, from the `cost` of an exchange `measured` inside one node.

    The links inside a node keep their measured efficiency. The outer tiers work in parallel with them, at their stated
    bandwidths.
    """
    inside_ms, *outer_ms = exchange_tiers_ms(system, asked)
    is_slower = system.bandwidth_bytes_per_s(asked.moe_ep) < system.node.intra_node_bw
    hop_ms = system.node.p2p_latency * MS_PER_S * is_slower
    within_ms = scaled_latency_ms(cost, inside_ms / exchange_tiers_ms(measured_on, measured)[0])
    latency_ms = hop_ms + max([within_ms, *(cost.start_up_ms + each_ms for each_ms in outer_ms)])
    return replace(
        cost * (latency_ms / cost.latency_ms),
        source="estimated",
        basis="extrapolated",
        notes=(f"from EP {measured.moe_ep} on one node, with the stated bandwidths between nodes", *cost.notes),
        band=None,
        start_up_ms=cost.start_up_ms + hop_ms,
    )
