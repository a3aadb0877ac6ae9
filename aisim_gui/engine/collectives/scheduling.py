"""A chosen plan, at one size, as the engine's steps."""

import math

import numpy as np

from aisim_gui.engine import transfers
from aisim_gui.engine.collectives.choosing import Choice
from aisim_gui.engine.steps import OnChannel, OnPe, Schedule, Send, Series, Step


class _Steps:
    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._after: list[tuple[int, ...]] = []
        self._joins: dict[tuple[int, ...], int] = {}

    def add(self, step: Step, after: tuple[int, ...]) -> int:
        if len(after) > 2:  # many wait for the same many, so one empty step waits for them all
            if after not in self._joins:
                self._joins[after] = self._append(Series(()), after)
            after = (self._joins[after],)
        return self._append(step, after)

    def schedule(self) -> Schedule:
        edges = [(earlier, later) for later, after in enumerate(self._after) for earlier in after]
        earlier, later = np.array(edges, dtype=np.int64).reshape(-1, 2).T
        return Schedule(tuple(self._steps), np.arange(len(self._steps)), earlier, later)

    def _append(self, step: Step, after: tuple[int, ...]) -> int:
        self._steps.append(step)
        self._after.append(after)
        return len(self._steps) - 1


def schedule_of(choice: Choice, nbytes: int, flow: str) -> Schedule:
    plan, team, steps = choice.routed.plan, choice.routed.team, _Steps()
    followed = {earlier for transfer in plan.transfers for earlier in transfer.after} if plan.streams else set()
    gates: list[int] = []  # for each transfer, the step that lets those after it start
    ends: list[tuple[int, ...]] = []  # and the steps by which all of it has arrived
    for position, (transfer, route) in enumerate(zip(plan.transfers, choice.routed.routes, strict=True)):
        src, dst = route.places[0], route.places[-1]
        rank, awaited = team.fabric.names[src], tuple(gates[earlier] for earlier in transfer.after)
        share_bytes, head_ns = nbytes * len(transfer.parts) / plan.part_count, choice.head_ns(route.formula_ns(0))
        send = Send(
            route,
            math.ceil(share_bytes),
            "reduce" if transfer.adds else "payload",
            head_ns=head_ns if choice.figures else None,
            wire_bytes=share_bytes / choice.usable_share,
        )
        # Multipath routing would lose the ranks that relay it.
        pinned = team.is_multipath and (src, dst) in team.relayed
        spread = send if pinned else transfers.payload(team.router, send, f"{flow} {position}")
        payload = steps.add(OnPe(rank, OnChannel(src, spread)), awaited)
        head = OnPe(rank, Send(route, 0, "first byte", head_ns=head_ns))
        gates.append(steps.add(head, awaited) if position in followed else payload)
        ends.append((payload,))
        if plan.streams and transfer.after:
            # However fast this hop is, it cannot pass on a last byte that has not come.
            fed = tuple(end for earlier in transfer.after for end in ends[earlier])
            ends[-1] += (steps.add(OnPe(rank, Send(route, 0, "last byte", head_ns=head_ns)), fed),)
    return steps.schedule()
