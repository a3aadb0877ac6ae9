"""The KV transfers that can have delayed one request's."""

from dataclasses import fields, replace

import numpy as np

from aisim_gui.serving.records import TransferRows


def around_transfer(transfers: TransferRows, request: int) -> TransferRows:
    """Return the transfers from the last idle moment before a request's to its end, with that moment as time 0.

    Run alone, they give the request's transfer the time that it had in the whole run.
    """
    order = np.argsort(transfers.start_ms, kind="stable")
    start_ms, end_ms, is_own = transfers.start_ms[order], transfers.end_ms[order], transfers.request[order] == request
    follows_idle = np.append(True, start_ms[1:] > np.maximum.accumulate(end_ms)[:-1])
    first = np.flatnonzero(follows_idle[: np.argmax(is_own) + 1])[-1]
    rows = order[first : np.searchsorted(start_ms, end_ms[is_own].max())]
    kept = TransferRows(*(getattr(transfers, column.name)[rows] for column in fields(transfers)))
    return replace(kept, start_ms=kept.start_ms - start_ms[first], end_ms=kept.end_ms - start_ms[first])
