"""The bytes that used bandwidth without being payload: packet overhead, and the losses of a collective's protocol."""

import numpy as np

from aisim_gui.engine.program import Program
from aisim_gui.spec.core.columns import Floats, runs


def overhead_bytes(program: Program, place_count: int) -> Floats:
    """Return the overhead at each place over the whole run. It has a meaning only where the bandwidth is limited."""
    actions, overhead = program.actions.rows, np.zeros(place_count)
    drained, payload, extras = actions["drained_bytes"], actions["nbytes"], actions["extras"]
    padded = np.flatnonzero((drained > 0) & ((drained != payload) | (extras >= 0)))
    if not len(padded):
        return overhead
    uses = np.bincount(program.tasks.rows["action"], minlength=len(program.actions))
    plain = padded[extras[padded] < 0]
    routes = program.routes.rows[actions["route"][plain]]
    places = program.places.rows["place"][runs(routes["start"], routes["length"])]
    np.add.at(overhead, places, np.repeat((uses * (drained - payload))[plain], routes["length"]))
    weighted = padded[extras[padded] >= 0]
    for count, wire_bytes, nbytes, extra in zip(
        *(column[weighted].tolist() for column in (uses, drained, payload, extras)), strict=True
    ):
        for place, weight in dict(program.weighted_places[extra]).items():
            overhead[place] += count * (wire_bytes * weight - nbytes)
    return overhead
