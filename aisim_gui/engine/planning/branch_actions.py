"""Writes the branches of multicasts into a program, a tree at a time."""

import math

import numpy as np

from aisim_gui.engine.planning.steps import Branches
from aisim_gui.engine.program import Program


class BranchActions:
    """A collector of branches. The multicasts over one tree share its actions.

    An action's number is known only in `add_to`. Until then, a task holds a negative stand-in.
    """

    def __init__(self) -> None:
        self._stand_ins: dict[Branches, range] = {}
        self._count = 0

    def stand_ins(self, branches: Branches) -> range:
        if branches not in self._stand_ins:
            first, self._count = self._count, self._count + len(branches.routes)
            self._stand_ins[branches] = range(~first, ~self._count, -1)
        return self._stand_ins[branches]

    def add_to(self, program: Program, first_task: int) -> None:
        """Add the routes and actions, and replace the stand-ins of the tasks from `first_task` on."""
        if not (trees := list(self._stand_ins)):
            return
        numbers = program.actions.extend(
            self._count,
            route=np.concatenate([program.add_routes(tree.routes) for tree in trees]),
            role=program.label("branch"),
            narrowest_gbs=np.concatenate([tree.narrowest_gbs for tree in trees]),
            head_ns=np.concatenate([np.where(tree.is_by_rule, tree.head_ns, math.nan) for tree in trees]),
            zero_load_ns=np.concatenate([tree.head_ns for tree in trees]),
        )
        actions = program.tasks.rows["action"][first_task:]
        actions[actions < 0] = numbers[~actions[actions < 0]]
