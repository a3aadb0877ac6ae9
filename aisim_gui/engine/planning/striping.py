"""Plans a transfer whose bytes lie in several nodes: an interleaved memory, or a cache and the HBM behind it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from aisim_gui.engine.planning.capacity import backing_of, check_fit
from aisim_gui.engine.planning.steps import OnChannel, Parallel, PlannedTransaction
from aisim_gui.fabric.memories import End, parts_between
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted, format_bytes

# Plans one part, given its source, its target and its bytes.
Move = Callable[[int, int, int], PlannedTransaction]
HOST = End((-1,))  # the host's end of a host access, which is no node


def striped(
    router: Router, move: Move, src: End, dst: End, nbytes: int, offset_bytes: int, written: Record
) -> PlannedTransaction:
    """Plan a transfer as one part for each pair of nodes. Raises InputError if the bytes do not fit at an end."""
    try:
        parts = parts_between(src, dst, nbytes, offset_bytes)
    except ValueError as error:
        raise written.error("nbytes", str(error)) from None
    details = {"stripes": f"{counted(len(parts), 'part')} at once"} if len(parts) > 1 else {}
    for side, end in enumerate((src, dst)):
        if end is HOST:
            continue
        if len(end.nodes) == 1 and (spill := _spill(router, parts, side, end.nodes[0], nbytes)):
            parts, details["capacity"] = spill
        held_bytes = Counter[int]()
        for pair, size in parts.items():
            held_bytes[pair[side]] += size
        check_fit(router.fabric, held_bytes, written, "nbytes", "move less at a time")
    planned = together([move(*pair, size) for pair, size in parts.items()])
    return replace(planned, details={**(planned.details or {}), **details}) if details else planned


def together(parts: Sequence[PlannedTransaction]) -> PlannedTransaction:
    """Move the parts of one transfer at once. The parts that one node starts are one command, on one channel."""
    if len(parts) == 1:
        return parts[0]
    by_starter: dict[int, list[OnChannel]] = {}
    for part in parts:
        assert isinstance(part.step, OnChannel)
        by_starter.setdefault(part.step.node, []).append(part.step)
    commands = (replace(own[0], step=Parallel(tuple(each.step for each in own))) for own in by_starter.values())
    return PlannedTransaction(Parallel(tuple(commands)), sum(part.nbytes for part in parts), None)


def _spill(
    router: Router, parts: dict[tuple[int, int], int], side: int, node: int, nbytes: int
) -> tuple[dict[tuple[int, int], int], str] | None:
    """Move the bytes that a cache cannot hold to the HBM behind it. Return the new parts, and a phrase for the user."""
    fabric, room_bytes = router.fabric, router.fabric.nodes[node].spec.capacity_bytes
    if room_bytes is None or nbytes <= room_bytes or not (backing := backing_of(router, node)):
        return None
    others = f" and {counted(len(backing.nodes) - 1, 'other')}" * (len(backing.nodes) > 1)
    phrase = (
        f"{format_bytes(nbytes - room_bytes)} spills through {fabric.names[node]}, which holds"
        f" {format_bytes(room_bytes)}, to {fabric.names[backing.nodes[0]]}{others}"
    )
    spilt = Counter[tuple[int, int]]()
    for (src, dst), size in parts.items():
        kept_bytes = min(size, room_bytes)
        room_bytes -= kept_bytes
        for holder, share_bytes in ((node, kept_bytes), *backing.shares(size - kept_bytes).items()):
            spilt[(src, holder) if side else (holder, dst)] += share_bytes
    return dict(+spilt), phrase
