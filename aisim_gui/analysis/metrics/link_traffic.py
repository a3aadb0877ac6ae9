"""The bytes that each link and node carried in a run, counted from the routes of its transfers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from aisim_gui.engine.trace import Trace, multicast_legs, tree_places
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Ints, rows_of

TRAFFIC_COLUMNS = ("name", "nbytes", "utilisation", "bw_gbs", "overhead_bytes")
_PLACES_PER_BATCH = 1 << 20


def link_traffic(fabric: Fabric, trace: Trace) -> list[dict[str, Any]]:
    """List each direction of a link that carried bytes, in the topology's order, as `aisim run --json` prints it."""
    nbytes = payload_bytes(fabric, trace)
    places = np.flatnonzero(nbytes[fabric.hops.first :]) + fabric.hops.first
    links = [dict(zip(TRAFFIC_COLUMNS, row, strict=True)) for row in traffic_rows(fabric, trace, nbytes, places)]
    if energy := trace.energy:
        for link, energy_pj, is_unknown in rows_of(links, energy.transfer_pj[places], energy.lacks_figure[places]):
            link["energy_pj"] = None if is_unknown else energy_pj
    return links


def link_columns(trace: Trace) -> tuple[str, ...]:
    """List the keys of each row of `link_traffic`."""
    return (*TRAFFIC_COLUMNS, "energy_pj") if trace.energy else TRAFFIC_COLUMNS


def traffic_rows(fabric: Fabric, trace: Trace, nbytes: Ints, places: Ints) -> Iterator[tuple[Any, ...]]:
    """Yield the `TRAFFIC_COLUMNS` of these places. Without a bandwidth limit, `bw_gbs` is None and `utilisation` 0."""
    makespan_ns = trace.makespan_ns
    for place, payload, overhead in rows_of(places, nbytes[places], trace.overhead_bytes[places]):
        if math.isinf(bw_gbs := fabric.bw_gbs[place]) or not makespan_ns:
            yield fabric.names[place], payload, 0.0, None if math.isinf(bw_gbs) else bw_gbs, 0.0
        else:
            # Rounding can put a link that is always busy just above 1, or a collective's overhead just below 0.
            share = min((payload + overhead) / (bw_gbs * makespan_ns), 1.0)
            yield fabric.names[place], payload, share, bw_gbs, max(overhead, 0.0)


def payload_bytes(fabric: Fabric, trace: Trace) -> Ints:
    """Return the payload that passed each place. A transfer counts once at a place, however often it passes."""
    legs, routes = trace.legs, trace.routes
    whole: Any = np.int64 if legs.nbytes.sum(dtype=np.float64) < 2.0**62 else object
    by_place, by_route = np.zeros(len(fabric.names), whole), np.zeros(len(routes), whole)
    in_tree = multicast_legs(legs, trace.labels)
    np.add.at(by_route, legs.route, (legs.nbytes * ~in_tree).astype(whole, copy=False))
    used, lengths = np.flatnonzero(by_route), np.diff(routes.offsets)
    for length in np.flatnonzero(np.bincount(lengths[used])).tolist():
        own = used[lengths[used] == length]
        for batch in np.array_split(own, math.ceil(len(own) * length / _PLACES_PER_BATCH)):
            places = np.sort(routes.places[routes.offsets[batch, None] + np.arange(length)], axis=1)
            nbytes = np.repeat(by_route[batch, None], length, axis=1)
            nbytes[:, 1:][places[:, 1:] == places[:, :-1]] = 0
            np.add.at(by_place, places.ravel(), nbytes.ravel())
    if in_tree.any():
        transactions, places = tree_places(legs, in_tree, routes, len(by_place))
        np.add.at(by_place, places, trace.transactions.nbytes[transactions].astype(whole))
    return by_place
