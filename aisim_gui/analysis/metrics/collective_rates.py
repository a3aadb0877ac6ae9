"""The bandwidths that each collective of a run achieved, as nccl-tests would report them."""

from aisim_gui.engine.trace import Transactions
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, Bandwidths, bandwidths_of


def collective_rates(table: Transactions, row: int) -> Bandwidths | None:
    """Return a transaction's algbw and busbw, or None if it is no collective."""
    if (ranks := table.details.get(row, {}).get("ranks")) is None or (kind := table.type[row]) not in COLLECTIVE_TYPES:
        return None
    return bandwidths_of(kind, int(ranks), float(table.nbytes[row]), float(table.total_ns[row]))
