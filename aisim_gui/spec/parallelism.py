"""How a model is spread over GPUs, and where in that each operator of a step runs."""

from dataclasses import dataclass
from typing import Literal

# tp: the GPUs that share attention. moe: all the GPUs of a stage. pp: a GPU and its like in the next stage.
Group = Literal["tp", "moe", "pp"]


@dataclass(frozen=True, slots=True)
class Split:
    """Rank (stage × dp + replica) × tp + shard is one GPU. Experts are spread over all the tp × dp of a stage."""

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
        """Stages hold runs of layers whose lengths differ by at most one."""
        return layer * self.pp // layers

    def ranks(self, stage: int) -> range:
        return range(stage * self.stage_gpus, (stage + 1) * self.stage_gpus)

    def groups(self, group: Group, stage: int) -> list[tuple[int, ...]]:
        """The sets of ranks that communicate side by side. Those of `pp` are (sender, receiver)."""
        ranks = self.ranks(stage)
        if group == "pp":
            return [(rank, rank + self.stage_gpus) for rank in ranks]
        size = self.tp if group == "tp" else self.stage_gpus
        return [tuple(ranks[start : start + size]) for start in range(0, len(ranks), size)]


@dataclass(frozen=True, slots=True)
class Run:
    """One run of an operator, on every GPU of a stage. `layer` is None before and after the layers."""

    stage: int
    layer: int | None = None


@dataclass(frozen=True, slots=True)
class OperatorRole:
    """`group` is None for a kernel. One that is `beside_experts` does not depend on the routed experts' operators."""

    runs: tuple[Run, ...]
    group: Group | None = None
    beside_experts: bool = False

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(run.layer for run in self.runs if run.layer is not None)

    @property
    def stages(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(run.stage for run in self.runs))
