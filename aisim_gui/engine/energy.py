"""Adds up the energy of a run's legs. It depends on routes, bytes and FLOPs alone, and so not on the engine."""

from dataclasses import fields, replace

import numpy as np

from aisim_gui.engine.trace import Energy, Legs, multicast_legs, tree_places
from aisim_gui.fabric.energy_rates import EnergyRates
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core.columns import Flags, Floats, Ints

_ROUTES_PER_BATCH = 1 << 14


def energy_of(rates: EnergyRates, legs: Legs, routes: Routes, labels: list[str], transaction_count: int) -> Energy:
    """Charge each payload at every place that it passes, and each computation for its FLOPs."""
    in_tree = multicast_legs(legs, labels)
    bits, per_bit = 8.0 * legs.nbytes, rates.pj_per_bit
    path_bits = bits * ~in_tree
    place_bits, route_pj, route_lacks = _along_routes(per_bit, routes, _sums(legs.route, path_bits, len(routes)))
    transaction_pj = _sums(legs.transaction, path_bits * route_pj[legs.route], transaction_count)
    is_partial = np.zeros(transaction_count, dtype=np.bool_)
    is_partial[legs.transaction[route_lacks[legs.route] & (path_bits > 0)]] = True

    if in_tree.any():
        owner, place = tree_places(legs, in_tree, routes, len(per_bit))
        tree_bits = _sums(legs.transaction, bits * in_tree, transaction_count)[owner]
        place_bits += _sums(place, tree_bits, len(per_bit))
        transaction_pj += _sums(owner, tree_bits * np.nan_to_num(per_bit[place]), transaction_count)
        is_partial[owner[np.isnan(per_bit[place]) & (tree_bits > 0)]] = True
    lacks_figure = np.isnan(per_bit) & (place_bits > 0)

    computes = np.flatnonzero(legs.computes & ((legs.flops > 0) | (legs.work_ns > 0)))
    owner, flops = legs.transaction[computes], legs.flops[computes]
    node = routes.places[routes.offsets[legs.route[computes]]]
    # A computation that is given only as a time has no FLOPs to charge.
    leg_pj = np.where(flops > 0, flops * rates.pj_per_flop[node], np.nan)
    transaction_pj += _sums(owner, np.nan_to_num(leg_pj), transaction_count)
    is_partial[owner[np.isnan(leg_pj)]] = lacks_figure[node[np.isnan(leg_pj)]] = True
    compute_pj = _sums(node, np.nan_to_num(leg_pj), len(per_bit))
    return Energy(transaction_pj, is_partial, place_bits * np.nan_to_num(per_bit), compute_pj, lacks_figure)


def energy_of_part(rates: EnergyRates, legs: Legs, rows: slice, routes: Routes, labels: list[str]) -> Energy:
    """Return the energy of the legs of one transaction, as if they were a whole run."""
    own = Legs(*(getattr(legs, column.name)[rows] for column in fields(legs)))
    return energy_of(rates, replace(own, transaction=np.zeros_like(own.transaction)), routes, labels, 1)


def _along_routes(per_bit: Floats, routes: Routes, route_bits: Floats) -> tuple[Floats, Floats, Flags]:
    """Return the bits through each place and, for each route in use, its pJ per bit and whether it lacks a figure."""
    place_bits, route_pj, route_lacks = np.zeros(len(per_bit)), np.zeros(len(routes)), np.zeros(len(routes), np.bool_)
    used, known, is_unknown = np.flatnonzero(route_bits), np.nan_to_num(per_bit), np.isnan(per_bit)
    for first in range(0, len(used), _ROUTES_PER_BATCH):
        batch = used[first : first + _ROUTES_PER_BATCH]
        own = routes.picked(batch)
        place_bits += _sums(own.places, np.repeat(route_bits[batch], np.diff(own.offsets)), len(per_bit))
        route_pj[batch] = own.sum_along(known)
        route_lacks[batch] = own.sum_along(is_unknown) > 0
    return place_bits, route_pj, route_lacks


def _sums(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(np.float64, copy=False)
