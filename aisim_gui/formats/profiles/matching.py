"""Finding which ranks' kernels are one collective, or the two ends of one send."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from aisim_gui.formats.profiles.rank_graph import Message
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.profile import SEND

# One rank's part in a communication: its rank, and its row.
Part = tuple[int, int]
_MAX_SHIFT = 64
_ENDS_TOGETHER = ("all_reduce", "all_gather", "reduce_scatter", "alltoall", "")


def matched(messages: Mapping[Part, Message], end_ns: Floats) -> tuple[list[list[Part]], list[Part]]:
    """Return the parts of each communication, and the parts for which another traced rank has no counterpart.

    Every rank issues a group's collectives in the same order. A capture may begin or end between two of them, so
    sequences of unequal length are lined up by their ends.
    """
    sequences: dict[Hashable, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for (rank, row), message in messages.items():
        key: Hashable = message.group, message.ranks
        if message.is_point_to_point:
            ends = (rank, message.peer) if message.type == SEND else (message.peer, rank)
            key = ends, message.group, message.tag
        sequences[key][rank].append(row)
    found: list[list[Part]] = []
    left_over: list[Part] = []
    for by_rank in sequences.values():
        shortest, aligned = min(by_rank.values(), key=len), []
        for rank, rows in by_rank.items():
            first = _best_shift(end_ns[rows], end_ns[shortest])
            aligned.append([(rank, row) for row in rows[first : first + len(shortest)]])
            left_over += [(rank, row) for row in (*rows[:first], *rows[first + len(shortest) :])]
        found += map(list, zip(*aligned, strict=True))
    return found, left_over


def clock_offsets_ns(
    communications: list[list[Part]], messages: Mapping[Part, Message], start_ns: Floats, end_ns: Floats
) -> dict[int, float]:
    """Return how far each rank's clock is ahead, if the stamps have most collectives end before all ranks begin them.

    The ranks of a collective end it at nearly the same time, so the usual difference between their ends is the offset.
    """
    shared = [parts for parts in communications if len(parts) > 1 and messages[parts[0]].type in _ENDS_TOGETHER]
    rows = [[row for _, row in parts] for parts in shared]
    if 2 * sum(end_ns[own].min() < start_ns[own].max() for own in rows) <= len(shared):
        return {}
    differences_ns: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (first_rank, first_row), *others in shared:
        for rank, row in others:
            differences_ns[first_rank][rank].append(end_ns[row] - end_ns[first_row])
            differences_ns[rank][first_rank].append(end_ns[first_row] - end_ns[row])
    offsets_ns: dict[int, float] = {}
    for origin in sorted(differences_ns):
        reached = [origin] * (origin not in offsets_ns)
        offsets_ns.setdefault(origin, 0.0)
        for rank in reached:
            for other, own_ns in differences_ns[rank].items():
                if other not in offsets_ns:
                    offsets_ns[other] = offsets_ns[rank] + float(np.median(own_ns))
                    reached.append(other)
    return offsets_ns


def _best_shift(longer_ns: Floats, shorter_ns: Floats) -> int:
    shifts = range(min(len(longer_ns) - len(shorter_ns), _MAX_SHIFT) + 1)
    if len(shifts) == 1 or np.isnan(longer_ns).any():
        return 0
    return min(shifts, key=lambda first: np.abs(longer_ns[first : first + len(shorter_ns)] - shorter_ns).mean())
