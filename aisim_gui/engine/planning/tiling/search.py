"""Chooses the tiling that would be quickest. A rough time ranks them all, and the best few are worked out in full."""

from collections.abc import Iterable

import numpy as np

from aisim_gui.engine.planning.tiling.tiles import Tiles
from aisim_gui.engine.planning.tiling.traffic import Machine, Traffic
from aisim_gui.spec.core.columns import Floats

# The rough time takes every cache to be perfect, or every cache to be useless, or something in between.
_MISS_SHARES = 0.0, 0.05, 0.3, 1.0
_RUNNERS_UP = 12
# A tiling may take this many times the least time to read fewer bytes, which spares energy and other traffic.
_SLACK = 1.03


def quickest(machine: Machine, candidates: Iterable[Tiles], flop_ns: Floats) -> Traffic:
    """Return the tiling that reads the fewest bytes, of those that are nearly the quickest."""
    options = sorted(candidates, key=lambda tiles: tiles.count * tiles.read_bytes)
    rough, worked_out = _RoughTimes(machine, options, flop_ns), dict[int, Traffic]()

    def work_out(numbers: Iterable[int]) -> float:
        worked_out.update({each: Traffic(machine, options[each], flop_ns) for each in {*numbers} - {*worked_out}})
        return min(traffic.duration_ns for traffic in worked_out.values())

    for times_ns in map(rough.given, _MISS_SHARES):
        least_ns = work_out([int(times_ns.argmin()), int(np.argmax(times_ns <= times_ns.min() * _SLACK))])
    # Where the rough time was too hopeful, others may still win. Try some of every size.
    hopeful = np.flatnonzero(rough.given(0.0) * _SLACK**2 < least_ns).tolist()
    least_ns = work_out(hopeful[:: len(hopeful) // _RUNNERS_UP + 1])
    return worked_out[min(number for number, own in worked_out.items() if own.duration_ns <= least_ns * _SLACK)]


class _RoughTimes:
    """The time of each tiling, from the chip's rates when one PE loads, and when all load or store alike."""

    def __init__(self, machine: Machine, options: list[Tiles], flop_ns: Floats) -> None:
        count, flops, longest, read, output, partial, least = np.array(
            [
                (
                    *(tiles.count, tiles.tile_flops, tiles.longest_flops, tiles.read_bytes, tiles.output_bytes),
                    *(tiles.partial_bytes, sum(operand.nbytes for operand in tiles.operands)),
                )
                for tiles in options
            ]
        ).T
        pe_count, round_trips_ns = len(machine.pes), np.repeat(machine.streams.round_trips_ns, 2)
        each, first, waves = np.ones(pe_count) / pe_count, np.eye(1, pe_count)[0], np.ceil(count / pe_count)

        def byte_ns(stream_bytes: Floats) -> float:
            return max(float(times_ns.max()) for times_ns in machine.busy_ns(stream_bytes, round_trips_ns))

        one_ns, all_ns = (byte_ns(machine.fed("weight_memory", own, writes=False)) for own in (first, each))
        self._memory_ns, one_ns = byte_ns(machine.written_through(each)), max(one_ns, 1 / machine.sram_gbs.min())
        compute_ns = np.maximum(waves * flops, longest) * flop_ns.max()
        compute_ns += waves * machine.tile_overhead_ns.max() * (flops > 0)
        self._main_ns = np.maximum.reduce([compute_ns, waves * read * one_ns, count * read * all_ns])
        last = np.where(partial > 0, output, output * np.minimum(pe_count / count, 1))
        self._end_ns = np.maximum(last * self._memory_ns, last / np.minimum(count, pe_count) * one_ns)
        self._end_ns += (2 * np.maximum(waves * one_ns, count * all_ns) * partial + round_trips_ns.max()) * (
            partial > 0
        )
        self._least_bytes, self._repeated_bytes = least + output - last, count * read - least

    def given(self, miss_share: float) -> Floats:
        """Return the times if this share of the repeated reads went to memory."""
        memory_ns = (self._least_bytes + miss_share * self._repeated_bytes) * self._memory_ns
        return np.asarray(np.maximum(self._main_ns, memory_ns) + self._end_ns)
