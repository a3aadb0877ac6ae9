"""The pools of a deployment: their layouts, their memory, and the GPUs that each rank has."""

from dataclasses import dataclass
from typing import Literal

from aisim_gui.operators import Deployment, Memory
from aisim_gui.serving.policy import step_tokens_of
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.parallelism import Split
from aisim_gui.spec.serving import ServeRequest

Role = Literal["both", "prefill", "decode"]


@dataclass(frozen=True)
class Pool:
    """Equal replicas of a layout, each starting at one of `first_gpus`. `memory` is for the longest request.

    Each data-parallel group of a replica is a rank. The ranks of a deployment are numbered from its first pool on.
    """

    role: Role
    split: Split
    first_gpus: tuple[int, ...]
    ranks: range
    step_tokens: int
    memory: Memory

    @property
    def replicas(self) -> int:
        return len(self.first_gpus)

    @property
    def gpus(self) -> int:
        return self.replicas * self.split.gpus

    def gpus_of(self, rank: int) -> list[int]:
        split, (replica, group) = self.split, divmod(rank - self.ranks.start, self.split.dp)
        stages = (split.groups("tp", stage)[group] for stage in range(split.pp))
        return [self.first_gpus[replica] + gpu for stage in stages for gpu in stage]

    def describe(self) -> str:
        layout = f"{self.replicas} × " * (self.replicas > 1) + describe_split(self.split)
        return f"{counted(self.gpus, 'GPU')} ({layout})"


def describe_split(split: Split) -> str:
    ways = {"tp": split.tp, "pp": split.pp, "dp": split.dp, "moe-tp": split.moe_tp, "moe-ep": split.moe_ep}
    return ", ".join(f"{name} {count}" for name, count in ways.items() if count > 1) or "tp 1"


def pool_of(role: Role, deployment: Deployment, request: ServeRequest, length: int, after: Pool | None = None) -> Pool:
    """Place a pool on the GPUs that follow another's. Raises InputError if a request of `length` does not fit."""
    system, plan, memory = deployment.pricer.system, deployment.plan, deployment.memory(length)
    if memory.fits is False:
        where = "" if role == "both" else f"in the {role} pool, "
        raise InputError(Problem(plan.model.written.file, 0, "", f"{where}{memory.describe_shortage()}"))
    gpu = after.first_gpus[-1] + after.split.gpus if after else 0
    per_node, size, first_gpus = system.node.num_gpus_per_node, plan.split.gpus, []
    for _ in range(request.replicas):
        if gpu % per_node + size > per_node:  # a replica is priced as if it began a node
            gpu += -gpu % per_node
        first_gpus.append(gpu)
        gpu += size
    first_rank = after.ranks.stop if after else 0
    ranks = range(first_rank, first_rank + request.replicas * plan.split.dp)
    return Pool(role, plan.split, tuple(first_gpus), ranks, step_tokens_of(plan), memory)
