"""The ends of a transfer as sets of nodes, and how a payload's bytes divide among them."""

import math
from dataclasses import dataclass

import numpy as np

MAX_STRIPES_IN_PATTERN = 1_000_000


@dataclass(frozen=True, slots=True)
class End:
    """A source or target: one node, or the nodes of an interleaved memory."""

    nodes: tuple[int, ...]
    stripe_bytes: int = 1

    @property
    def round_bytes(self) -> int:
        """The bytes after which the dealing starts again at the first node."""
        return len(self.nodes) * self.stripe_bytes

    def shares(self, nbytes: int, offset_bytes: int = 0) -> dict[int, int]:
        """Deal the bytes from `offset_bytes` on, and return what each node gets. An empty payload goes to one node."""

        def dealt(position: int, end_bytes: int) -> int:
            rounds, left_bytes = divmod(end_bytes, self.round_bytes)
            return rounds * self.stripe_bytes + min(
                max(left_bytes - position * self.stripe_bytes, 0), self.stripe_bytes
            )

        sizes = (dealt(each, offset_bytes + nbytes) - dealt(each, offset_bytes) for each in range(len(self.nodes)))
        shares = {node: size for node, size in zip(self.nodes, sizes, strict=True) if size}
        return shares or {self.nodes[offset_bytes // self.stripe_bytes % len(self.nodes)]: 0}


def parts_between(src: End, dst: End, nbytes: int, offset_bytes: int = 0) -> dict[tuple[int, int], int]:
    """Return the bytes that each node of `src` sends to each node of `dst`. Raises ValueError past the limit."""
    if len(src.nodes) == 1 or len(dst.nodes) == 1 or not nbytes:
        sent, received = src.shares(nbytes, offset_bytes), dst.shares(nbytes, offset_bytes)
        return {(start, end): min(size, other) for start, size in sent.items() for end, other in received.items()}
    # Between two interleaved memories, the pairs repeat with a period. One period is worked out, and the remainder.
    period_bytes = math.lcm(src.round_bytes, dst.round_bytes)
    if min(period_bytes, nbytes) // min(src.stripe_bytes, dst.stripe_bytes) > MAX_STRIPES_IN_PATTERN:
        raise ValueError(
            f"the two memories' stripes line up only after more than {MAX_STRIPES_IN_PATTERN:,} stripes, which is the"
            " limit; make one stripe_bytes a multiple of the other"
        )
    periods, left_bytes = divmod(nbytes, period_bytes)
    parts: dict[tuple[int, int], int] = {}
    for count, span_bytes in ((periods, period_bytes), (1, left_bytes)):
        if not count * span_bytes:
            continue
        first, last = offset_bytes, offset_bytes + span_bytes
        cuts = (np.arange(first - first % end.stripe_bytes, last, end.stripe_bytes).clip(first) for end in (src, dst))
        starts = np.union1d(*cuts)
        for start, size in zip(starts.tolist(), np.diff(starts, append=last).tolist(), strict=True):
            sender, receiver = (end.nodes[start // end.stripe_bytes % len(end.nodes)] for end in (src, dst))
            parts[sender, receiver] = parts.get((sender, receiver), 0) + count * size
    return parts
