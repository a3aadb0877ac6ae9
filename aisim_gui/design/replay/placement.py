"""Where the ranks of a traced job run on a chip, and how its groups grow when it gets more ranks."""

from dataclasses import dataclass

from aisim_gui.design.chip import Chip
from aisim_gui.engine.planning.collectives.team import accelerators
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.profile import SEND, Communication, Profile

_REDUCING = ("all_reduce", "reduce_scatter")


@dataclass(frozen=True)
class Placement:
    """Rank r runs on `gpus[r]`. `hosts` maps the GPU of a traced rank to its host and the GB/s between them."""

    chip_name: str
    is_system: bool
    gpu_noun: str
    node_ids: tuple[str, ...]
    gpus: tuple[int, ...]
    hosts: dict[int, tuple[int, float]]

    @classmethod
    def of(cls, profile: Profile, chip: Chip) -> "Placement":
        gpus, router, hosts = tuple(accelerators(chip.fabric)), chip.planner.router, {}
        for gpu in {gpus[rank % len(gpus)] for rank in profile.traced_ranks} if gpus else ():
            host = router.nearest("cpu", gpu)
            if host is not None and (route := router.route_or_none(host, gpu)) and router.route_or_none(gpu, host):
                hosts[gpu] = host, route.narrowest_gbs
        noun = chip.fabric.accelerator_noun
        return cls(chip.topology.name, chip.system is not None, noun, tuple(chip.topology.nodes), gpus, hosts)

    def gpu_of(self, rank: int) -> int:
        """Ranks share GPUs if there are too few. That changes no time while nothing crosses the network."""
        return self.gpus[rank % len(self.gpus)] if self.gpus else 0


def ranks_of_each(profile: Profile, world_size: int, written: Record) -> list[tuple[int, ...]]:
    """Return the ranks of each communication in a job of `world_size` ranks. Raises InputError.

    A larger job is made of copies of the recorded one. A data-parallel group takes in its members from every copy.
    """
    recorded, everyone = profile.least_ranks, tuple(range(world_size))
    groups = {each.ranks for each in profile.communications if each.ranks and each.type != SEND}
    if world_size < recorded:
        raise written.error("world_size", f"is below the {recorded:,} ranks of the recorded job; give at least that")
    if groups and world_size % recorded:
        cause = f"must be a multiple of {recorded:,}, since the job has groups within its {recorded:,} ranks"
        raise written.error("world_size", cause)
    copies, growing = range(0, world_size, recorded), _data_parallel(profile.communications)
    grown = {ranks: tuple(first + rank for first in copies for rank in ranks) for ranks in growing}
    return [
        (each.ranks if each.type == SEND else grown.get(each.ranks, each.ranks)) or everyone
        for each in profile.communications
    ]


def _data_parallel(communications: tuple[Communication, ...]) -> set[tuple[int, ...]]:
    """Return the groups that the trace calls data-parallel, or else the reducing groups with the widest stride."""
    if named := {each.ranks for each in communications if each.is_data_parallel}:
        return named
    reducing = {each.ranks for each in communications if each.type in _REDUCING and len(each.ranks) > 1}
    strides = {ranks: abs(ranks[1] - ranks[0]) for ranks in reducing}
    widest = max([2, *strides.values()])  # adjacent ranks are tensor-parallel
    return {ranks for ranks, stride in strides.items() if stride == widest}
