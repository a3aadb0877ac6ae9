"""A collective as transfers of parts of a buffer, before any route, size or time is put to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_TRANSFERS = 200_000

# From, to, and which parts of the buffer. Parts are numbered modulo their count, so that a range can wrap.
Move = tuple[int, int, Sequence[int]]
Round = Iterable[Move]


class UnsuitedError(ValueError):
    """An algorithm cannot run among these ranks. The message says why."""


class TooLargeError(UnsuitedError):
    pass


class Transfer(NamedTuple):
    """With `adds`, the target sums the parts into its own. `depth` counts the transfers on the longest chain to it."""

    src: int
    dst: int
    parts: Sequence[int]
    adds: bool
    after: tuple[int, ...]
    depth: int


@dataclass(eq=False)
class Plan:
    """Transfers name their ends by rank. A switch that takes part is numbered after the ranks.

    Rank r's share of a scattered buffer is the parts r, r + ranks, and so on. In an all-to-all, part d of each
    rank is what it has for the rank d further on. With `streams`, a rank passes data on as it arrives, so a transfer
    waits only for the heads of those before it.
    """

    limit: int
    part_count: int = 1
    streams: bool = False
    channels: int = 1
    switch: int | None = None
    transfers: list[Transfer] = field(default_factory=list)

    def expect(self, count: int) -> None:
        """Refuse now what is sure to be refused once it is built."""
        if count > self.limit:
            raise TooLargeError(f"it takes more than {self.limit:,} transfers, which is the limit")

    def add(self, move: Move, adds: bool, after: tuple[int, ...]) -> int:
        self.expect(len(self.transfers) + 1)
        # The latest is the deepest, as transfers are added round by round.
        depth = self.transfers[after[-1]].depth + 1 if after else 0
        self.transfers.append(Transfer(*move, adds, after, depth))
        return len(self.transfers) - 1


class Channel:
    """Rounds in which a rank goes on once its own sends and receives have ended. No rank waits for the rest."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._awaited: dict[int, tuple[int, ...]] = {}

    def run(self, rounds: Iterable[Round], adds: bool = False) -> None:
        for moves in rounds:
            involved: dict[int, list[int]] = {}
            senders = set()
            for move in moves:
                position = self._plan.add(move, adds, self._awaited.get(move[0], ()))
                senders.add(move[0])
                for rank in move[1:2] if self._plan.streams else move[:2]:
                    involved.setdefault(rank, []).append(position)
            for rank, positions in involved.items():
                # A send has waited for all that came before it, and so stands for that.
                earlier = () if rank in senders and not self._plan.streams else self._awaited.get(rank, ())
                self._awaited[rank] = (*earlier, *positions)
