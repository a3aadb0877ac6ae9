"""The transactions that a workload stands for on a topology, in columns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from aisim_gui.spec.columns import Floats, Ints
from aisim_gui.spec.documents import Record
from aisim_gui.spec.requests import Dma, DmaRead, Request
from aisim_gui.spec.workload import Transaction, Workload, transactions_of


@dataclass(frozen=True)
class Demand:
    """In workload order. `entry` is the workload entry that made each.

    A plain row is a `dma` or `dma_read` between two nodes named by their ids, with no network or packet size. The
    columns say all there is to say of it: `src` and `dst` are positions in the topology's nodes. In other rows they
    are -1, and `request` tells the rest.
    """

    id: list[str]
    type: list[str]
    entry: Ints
    at_ns: Floats
    delay_ns: Floats
    measured_start_ns: Floats  # NaN where none is given
    measured_end_ns: Floats
    src: Ints
    dst: Ints
    nbytes: Ints
    # The rows that a row waits for, if any. Rows that wait for the same ones share one tuple.
    after: dict[int, tuple[int, ...]]
    # Any row in full, and where it was written.
    request: Callable[[int], tuple[Request, Record]]

    def __len__(self) -> int:
        return len(self.id)


def demand_of(workload: Workload, nodes: Collection[str]) -> Demand:
    """Raises InputError. `nodes` are the topology's ids, in its order."""
    return demand_from(transactions_of(workload, nodes), {name: place for place, name in enumerate(nodes)})


def demand_from(transactions: Sequence[Transaction], place_of: dict[str, int]) -> Demand:
    requests = [transaction.request for transaction in transactions]

    def plain(request: Request) -> tuple[int, int, int]:
        if not isinstance(request, Dma | DmaRead) or request.network or request.packet_bytes:
            return -1, -1, 0
        src, dst = place_of.get(request.src or "", -1), place_of.get(request.dst or "", -1)
        return (src, dst, request.nbytes) if min(src, dst) >= 0 else (-1, -1, 0)

    def times_ns(key: str) -> Floats:
        return np.array([getattr(request, key) for request in requests], dtype=np.float64)

    src, dst, nbytes = np.array(list(map(plain, requests)), dtype=np.int64).reshape(-1, 3).T
    return Demand(
        [transaction.id for transaction in transactions],
        [request.type for request in requests],
        np.array([transaction.entry for transaction in transactions], dtype=np.int64),
        times_ns("at_ns"),
        times_ns("delay_ns"),
        times_ns("measured_start_ns"),
        times_ns("measured_end_ns"),
        src,
        dst,
        nbytes,
        {row: transaction.after for row, transaction in enumerate(transactions) if transaction.after},
        lambda row: (requests[row], transactions[row].written),
    )
