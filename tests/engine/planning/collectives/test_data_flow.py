"""Every plan is run on symbols. A rank may send only what the transfers that it waits for have brought it."""

from collections import Counter, namedtuple
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from building import topology

from aisim_gui.design.loading import identify, load_topology
from aisim_gui.engine.planning.collectives.algorithms import Algorithms, Task
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.team import Team, accelerators, wiring_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, ROOTED_TYPES, algorithms_for

Transfer = namedtuple("Transfer", "src dst parts adds after")
CASES = [(collective, algorithm) for collective in COLLECTIVE_TYPES for algorithm in algorithms_for(collective)]


def planned(chip, collective, algorithm, root, channels=None):
    fabric = Fabric(topology(chip) if isinstance(chip, dict) else chip)
    layouts = RingLayouts(Team(wiring_of(Router(fabric)), accelerators(fabric)))
    return written_out(Algorithms(layouts, Task(collective, root, channels)).plans(algorithm)[0])


def written_out(plan):
    """Each transfer by itself, with the parts of all the channels in one row."""
    made, moves, transfers = plan.transfers(), plan.moves, []
    for each in plan.rounds:
        for lap, channel, move in product(range(each.laps), range(plan.channels), range(each.src.shape[-1])):
            row, gate = made.move[len(transfers)], made.passes[len(transfers)]
            assert moves.channel[row] == channel
            parts = [channel * plan.part_count + part % plan.part_count for part in each.parts(channel, move, lap)]
            assert len(parts) == moves.size[row]
            after = np.flatnonzero((made.opens == gate).any(axis=1)).tolist()
            transfers.append(Transfer(moves.src[row], moves.dst[row], parts, each.adds, after))
    return SimpleNamespace(transfers=transfers, channels=plan.channels, part_count=plan.part_count * plan.channels)


def delivered(plan, count, collective, root):
    """For each rank and part, how often it ends up holding each rank's contribution."""

    def held(rank, positions):
        owns = dict.fromkeys(("all_gather", "gather"), lambda part: part % count == rank)
        owns |= dict.fromkeys(("broadcast", "scatter"), lambda _: rank == root)
        parts = [
            Counter([rank] if rank < count and owns.get(collective, lambda _: True)(part) else [])
            for part in range(plan.part_count)
        ]
        for position in sorted(positions):
            if (transfer := plan.transfers[position]).dst == rank:
                for part, content in carried[position].items():
                    parts[part] = parts[part] + content if transfer.adds else content
        return parts

    ancestors, carried = [], []
    for transfer in plan.transfers:
        assert transfer.src != transfer.dst
        ancestors.append(set(transfer.after).union(*(ancestors[earlier] for earlier in transfer.after)))
        parts = held(transfer.src, ancestors[-1])
        carried.append({part % plan.part_count: parts[part % plan.part_count] for part in transfer.parts})
        assert len(carried[-1]) == len(transfer.parts)
        assert all(carried[-1].values()), "it sends what it has not got"
    return [held(rank, range(len(plan.transfers))) for rank in range(count)]


def check(plan, count, collective, root):
    for rank, parts in enumerate(delivered(plan, count, collective, root)):
        for part, content in enumerate(parts):
            wanted = {
                "all_reduce": range(count),
                "reduce_scatter": range(count) if part % count == rank else None,
                "all_gather": [part % count],
                "alltoall": [(rank - part) % count],
                "broadcast": [root],
                "reduce": range(count) if rank == root else None,
                "gather": [part % count] if rank == root else None,
                "scatter": [root] if part % count == rank else None,
                "sendrecv": [(rank - 1) % count],
            }[collective]
            assert wanted is None or content == Counter(wanted), (count, rank, part)


@pytest.mark.parametrize(("collective", "algorithm"), CASES)
def test_every_contribution_arrives_exactly_once(graphs, collective, algorithm):
    layouts = [(2, 2), (3, 3), (2, 2, 2), (4, 4), (3, 3, 3)]
    if (collective, algorithm) != ("alltoall", "hierarchical"):
        layouts += [(2, 1), (3, 2), (2, 4, 1), (4, 4, 3)]
    if algorithm != "hierarchical":
        layouts += [(2,), (3,), (13,)]
    for sizes in layouts:
        count = sum(sizes)
        for root in {0, count - 1 if collective in ROOTED_TYPES else 0}:
            check(planned(graphs.servers(*sizes), collective, algorithm, root), count, collective, root)


@pytest.mark.parametrize("collective", ["all_reduce", "all_gather", "reduce_scatter", "broadcast"])
def test_so_it_does_over_the_six_rings_of_a_cube_mesh(collective):
    plan = planned(load_topology("dgx1"), collective, "ring", 3)
    assert plan.channels == 6
    check(plan, 8, collective, 3)


@pytest.mark.parametrize(("collective", "algorithm"), CASES)
def test_so_it_does_on_any_number_of_channels(graphs, collective, algorithm):
    for channels in (1, 3):
        plan = planned(graphs.servers(2, 2), collective, algorithm, 1, channels)
        assert plan.channels == channels
        check(plan, 4, collective, 1)


@pytest.mark.parametrize(("collective", "algorithm"), [case for case in CASES if case[1] != "in_switch"])
def test_so_it_does_on_three_levels(collective, algorithm):
    changes = ["node:num_gpus_per_node=2", "node:num_gpus_per_rack=6"]
    check(planned(identify("gb200").topology(12, changes), collective, algorithm, 7), 12, collective, 7)


@pytest.mark.parametrize("gpus", [5, 6, 7])
def test_so_it_does_through_a_switch_in_each_server(gpus):
    plan = planned(identify("h100_sxm").topology(gpus, ["node:num_gpus_per_node=3"]), "all_reduce", "in_switch", 0)
    assert plan.channels == 6
    check(plan, gpus, "all_reduce", 0)


def test_the_check_notices_a_missing_dependency(graphs):
    plan = planned(graphs.switch(4), "all_reduce", "ring", 0)
    plan.transfers[5] = plan.transfers[5]._replace(after=())
    with pytest.raises(AssertionError):
        check(plan, 4, "all_reduce", 0)
