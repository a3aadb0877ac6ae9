"""A collective as rounds of transfers of parts of a buffer, before any route, size or time is put to them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aisim_gui.spec.core.columns import Flags, Ints

MAX_TRANSFERS = 2_200_000
MAX_CHANNELS = 64


class UnsuitedError(ValueError):
    """An algorithm cannot run among these ranks. The message says why."""


class TooLargeError(UnsuitedError):
    pass


@dataclass(frozen=True, eq=False)
class Round:
    """Move m goes from rank `src[m]` to rank `dst[m]` with `size[m]` parts, on every channel and in each of `laps`.

    Where channels differ, `src` and `dst` have a row for each. With `adds`, the target sums the parts into its own.
    `parts(channel, move, lap)` says which parts they are, modulo their count. Timing has no need of that; it is what
    shows a plan to be right.
    """

    src: Ints
    dst: Ints
    size: Ints | int
    parts: Callable[[int, int, int], Iterable[int]]
    laps: int = 1
    adds: bool = False


class Moves(NamedTuple):
    """The moves of one lap of each round. Those of round r are `first[r]:first[r + 1]`, channel by channel."""

    first: Ints
    channel: Ints
    src: Ints
    dst: Ints
    size: Ints
    adds: Flags


class Transfers(NamedTuple):
    """Each carries out a move. It waits for all the transfers that open the gate which it `passes`, if that is not -1.

    A transfer opens a gate at its target and, unless the plan streams, one at its source: a column of `opens` each.
    """

    move: Ints
    passes: Ints
    opens: Ints


@dataclass(eq=False)
class Plan:
    """Each channel works by itself on an equal slice of the buffer, which has `part_count` parts.

    A switch that takes part is numbered after the ranks. Rank r's share of a scattered slice is part r. In an
    all-to-all, part d of each rank is what it has for the rank d further on. A rank goes on once its own sends and
    receives have ended, and waits for no other rank. With `streams` it passes data on as that arrives, so a transfer
    waits only for the heads of those that feed it.
    """

    rank_count: int
    part_count: int
    channels: int
    streams: bool = False
    switch: int | None = None
    rounds: list[Round] = field(default_factory=list)

    def run(self, rounds: Iterable[Round], adds: bool = False) -> None:
        self.rounds += [replace(each, adds=adds) for each in rounds if each.src.size]

    @property
    def transfer_count(self) -> int:
        return self.channels * sum(each.laps * each.src.shape[-1] for each in self.rounds)

    @cached_property
    def moves(self) -> Moves:
        first = np.cumsum([0, *(self.channels * each.src.shape[-1] for each in self.rounds)])
        columns, channels = np.empty((4, first[-1]), dtype=np.int64), np.arange(self.channels)[:, None]
        for each, start, end in zip(self.rounds, first.tolist(), first[1:].tolist(), strict=False):
            for column, values in zip(columns, (channels, each.src, each.dst, each.size), strict=True):
                column[start:end].reshape(self.channels, -1)[:] = values
        channel, src, dst, size = columns
        return Moves(first, channel, src, dst, size, np.repeat([each.adds for each in self.rounds], np.diff(first)))

    def transfers(self) -> Transfers:
        """Lap by lap. A gate gathers what a rank takes part in between two of its sends on one channel."""
        moves, count, sides = self.moves, self.transfer_count, 1 if self.streams else 2
        made = Transfers(np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, sides), np.int64))
        seats = np.column_stack([moves.dst, moves.src]) + (moves.channel * (self.rank_count + 1))[:, None]
        gate = np.full(self.channels * (self.rank_count + 1), -1)
        passed, done, gate_count = np.ones(len(gate), dtype=np.bool_), 0, 0
        for each, start, end in zip(self.rounds, moves.first.tolist(), moves.first[1:].tolist(), strict=False):
            senders, openers = seats[start:end, 1], seats[start:end, :sides]
            involved = np.unique(openers)
            for _ in range(each.laps):
                rows = slice(done, done := done + end - start)
                made.move[rows], made.passes[rows] = np.arange(start, end), gate[senders]
                # A send has waited for all that came before it, and so stands for that.
                passed[senders] = True
                anew = involved[passed[involved]]
                gate[anew], passed[anew] = np.arange(gate_count, gate_count := gate_count + len(anew)), False
                made.opens[rows] = gate[openers]
        return made
