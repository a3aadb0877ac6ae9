import pytest
from building import problems, run, traced

from aisim_gui import load_topology
from aisim_gui.design.chip import Chip
from aisim_gui.design.loading import identify
from aisim_gui.design.options import Options
from aisim_gui.engine.planning.multicast import MulticastPlanner
from aisim_gui.engine.planning.transfers import TransferOptions
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.viewmodel.route_preview import preview_of


def multicast(src="tile0.pe_dma", dst="*.sram", nbytes=4096):
    return {"type": "multicast", "src": src, "dst": dst, "nbytes": nbytes}


@pytest.mark.parametrize("name", ["mesh", "chiplet"])
def test_each_branch_has_its_route_s_head_time_to_the_last_bit(name):
    router = Router(fabric := Fabric(load_topology(name)))
    src, *targets = (place for place, node in enumerate(fabric.nodes) if not node.spec.forwards)
    fork = MulticastPlanner(fabric).plan(router, src, targets, 64, TransferOptions("m")).step.step
    routes = sorted((router.route(src, target) for target in targets), key=lambda route: -round(route.formula_ns(0), 6))
    assert fork.payload.route.places == routes[0].places
    assert [tuple(fork.branches.routes[row]) for row in range(len(targets) - 1)] == [each.places for each in routes[1:]]
    assert fork.branches.head_ns.tolist() == [route.formula_ns(0) for route in routes[1:]]


def test_multicasts_over_one_tree_share_its_routes():
    work = [multicast(), multicast("tile1.pe_dma"), multicast(nbytes=64)]
    legs = traced(load_topology("mesh"), work)[1].legs
    first, other, again = (legs.route[legs.transaction == row].tolist() for row in range(3))
    assert len(first) == 36
    assert first == again and not set(first) & set(other)


def test_the_first_target_with_no_route_is_named():
    chip = {"nodes": {name: {"kind": "sram"} for name in "abcd"}, "links": [{"src": "a", "dst": "b"}]}
    (problem,) = problems(run, chip, [multicast("a", ["b", "d", "c"])])
    assert "d is unreachable from a" in problem


def test_a_preview_counts_and_shows_every_branch():
    chip = Chip.build(identify("mesh"), Options())
    preview = preview_of(chip, multicast())
    assert preview.parts == "36 transfers"
    assert set(chip.fabric.nodes_of_kind["sram"]) <= set(preview.places)
