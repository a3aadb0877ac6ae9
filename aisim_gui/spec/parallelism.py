"""How a model is split over GPUs, and where each operator of a step runs."""

from dataclasses import dataclass
from typing import Literal

# tp: the GPUs that share attention. moe: all the GPUs of a stage. pp: a GPU and its peer in the next stage.
Group = Literal["tp", "moe", "pp"]


def shard(size: int, ways: int) -> int:
    """Return the size of the largest shard, since the step waits for the rank that has it."""
    return -(-size // ways)


@dataclass(frozen=True, slots=True)
class Split:
    """The degrees of tensor, pipeline, data and expert parallelism.

    A GPU's rank is (stage × dp + replica) × tp + shard. Experts are spread over all the tp × dp GPUs of a stage.
    """

    tp: int = 1
    pp: int = 1
    dp: int = 1
    moe_tp: int = 1
    moe_ep: int = 1

    @property
    def stage_gpus(self) -> int:
        return self.tp * self.dp

    @property
    def gpus(self) -> int:
        return self.stage_gpus * self.pp

    def stage_of(self, layer: int, layers: int) -> int:
        """Return a layer's pipeline stage. Stages hold consecutive layers, and differ by at most one layer in size."""
        return layer * self.pp // layers

    def ranks(self, stage: int) -> range:
        return range(stage * self.stage_gpus, (stage + 1) * self.stage_gpus)

    def groups(self, group: Group, stage: int) -> list[tuple[int, ...]]:
        """List the groups of ranks that communicate concurrently. A `pp` group is (sender, receiver)."""
        ranks = self.ranks(stage)
        if group == "pp":
            return [(rank, rank + self.stage_gpus) for rank in ranks]
        size = self.tp if group == "tp" else self.stage_gpus
        return [tuple(ranks[start : start + size]) for start in range(0, len(ranks), size)]


@dataclass(frozen=True, slots=True)
class Run:
    """One execution of an operator on every GPU of a stage. `layer` is None before and after the layers."""

    stage: int
    layer: int | None = None


@dataclass(frozen=True, slots=True)
class OperatorRole:
    """Where an operator runs in a model step.

    `group` names the GPUs that communicate, and is None for a compute kernel. An operator with `beside_experts` does
    not depend on the routed experts' operators, so it can run alongside them.
    """

    runs: tuple[Run, ...]
    group: Group | None = None
    beside_experts: bool = False

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(run.layer for run in self.runs if run.layer is not None)

    @property
    def stages(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(run.stage for run in self.runs))
