"""A collective's plan: rounds of moves of parts of a buffer, with no routes, sizes or times yet."""

from collections.abc import Callable, Iterable, Sequence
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
    """One round of moves. Move m sends `size[m]` parts from rank `src[m]` to rank `dst[m]`.

    Each move happens on every channel, and the round is repeated `laps` times. If the channels differ, `src` and `dst`
    have a row for each. With `adds`, the target adds the parts to its own. `parts(channel, move, lap)` returns the
    parts' numbers, modulo the part count. Timing does not need those numbers; tests use them to verify the plan.
    """

    src: Ints
    dst: Ints
    size: Ints | int
    parts: Callable[[int, int, int], Iterable[int]]
    laps: int = 1
    adds: bool = False


class Moves(NamedTuple):
    """The moves of one lap of every round. Round r has the moves `first[r]:first[r + 1]`, channel by channel."""

    first: Ints
    channel: Ints
    src: Ints
    dst: Ints
    size: Ints
    adds: Flags


class Transfers(NamedTuple):
    """The transfers of a plan, each of which performs one move. Gates express their dependencies.

    A transfer waits for every transfer that `opens` the gate that it `passes`; -1 means no gate. `opens` has a column
    for the gate at the target and, unless the plan streams, a column for the gate at the source.
    """

    move: Ints
    passes: Ints
    opens: Ints


@dataclass(eq=False)
class Plan:
    """The rounds of a collective. Each channel works alone on an equal slice of the buffer, of `part_count` parts.

    The `switches` that take part are numbered after the ranks. After a scatter, rank r holds part r. In an
    all-to-all, part d of a rank is its data for the rank d places further on.

    A rank continues once its own sends and receives have ended, and waits for no other rank. With `streams`, a rank
    forwards data as it arrives, so a transfer waits only for the heads of the transfers that feed it. With
    `is_pipelined`, the buffer moves in chunks so small that all the rounds run at once.
    """

    rank_count: int
    part_count: int
    channels: int
    streams: bool = False
    is_pipelined: bool = False
    switches: Sequence[int] = ()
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
        """Return the transfers, lap by lap.

        A gate collects a rank's transfers between two of its sends on a channel.
        """
        moves, count, sides = self.moves, self.transfer_count, 1 if self.streams else 2
        result = Transfers(np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, sides), np.int64))
        width = self.rank_count + len(self.switches)
        seats = np.column_stack([moves.dst, moves.src]) + (moves.channel * width)[:, None]
        gate = np.full(self.channels * width, -1)
        passed, done, gate_count = np.ones(len(gate), dtype=np.bool_), 0, 0
        for each, start, end in zip(self.rounds, moves.first.tolist(), moves.first[1:].tolist(), strict=False):
            senders, openers = seats[start:end, 1], seats[start:end, :sides]
            involved = np.unique(openers)
            for _ in range(each.laps):
                rows = slice(done, done := done + end - start)
                result.move[rows], result.passes[rows] = np.arange(start, end), gate[senders]
                # A send waits for everything before it, so a new gate that waits for the send covers all of that too.
                passed[senders] = True
                renewed = involved[passed[involved]]
                gate[renewed], passed[renewed] = np.arange(gate_count, gate_count := gate_count + len(renewed)), False
                result.opens[rows] = gate[openers]
        return result
