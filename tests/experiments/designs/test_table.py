import pytest
from pytest import approx

from aisim_gui.experiments.designs.cell import Cell, Failure
from aisim_gui.experiments.designs.table import DesignTable
from aisim_gui.experiments.designs.wording import conclusion
from aisim_gui.fabric.costs.cost import Cost

WIRE_MM = {"mesh": 100, "torus": 160, "xbar": 300, "ring": 50}


def table(**times_ns):
    """A time of "x" has failed, and one of None has not finished."""
    workloads = tuple("abc"[: len(next(iter(times_ns.values())))])
    cells = {
        (design, workload): Failure("no") if time_ns == "x" else Cell(time_ns, 0, "", "", "", time_ns, "")
        for design, row in times_ns.items()
        for workload, time_ns in zip(workloads, row, strict=True)
        if time_ns is not None
    }
    return DesignTable(tuple(times_ns), workloads, cells, {name: Cost(9, WIRE_MM[name], 9, 9) for name in times_ns})


@pytest.mark.parametrize(
    ("times_ns", "best", "line"),
    [
        (  # ∛(2 × 2 × 0.686) = 1.4
            {"mesh": [20, 200, 686], "torus": [10, 100, 1000]},
            ("torus",),
            "torus is fastest on 2 of 3 workloads, 1.4× faster than mesh overall, for 1.6× the wire",
        ),
        (  # the arithmetic mean would choose the torus
            {"mesh": [1, 1000], "torus": [4, 500], "xbar": [8, 500]},
            ("mesh",),
            "mesh is fastest overall, 1.4× faster than torus, for 0.62× the wire",
        ),
        (
            {"mesh": [100.05], "ring": [220], "xbar": [100]},
            ("mesh", "xbar"),
            "mesh and xbar tie for fastest on a, 2.2× faster than ring; mesh needs less wire",
        ),
        (
            {"mesh": [200], "ring": [104], "xbar": [100]},
            ("xbar",),
            "xbar is fastest on a, 2.0× faster than mesh, for 3.0× the wire; ring is within 4%, for 0.17× the wire",
        ),
        ({"mesh": [9, 9], "xbar": [1, "x"]}, ("mesh",), "Only mesh can run every workload"),
        ({"mesh": ["x", 9], "xbar": [1, "x"]}, (), "No design can run every workload, so none is best overall"),
        (  # a workload that fails everywhere, or is empty, tells no design from another
            {"mesh": ["x", 0, 30], "xbar": ["x", 0, 10]},
            ("xbar",),
            "xbar is fastest on c, 3.0× faster than mesh, for 3.0× the wire",
        ),
        ({"mesh": [1, 9], "xbar": [2, None]}, (), "3 of 4 runs finished"),
        ({"mesh": [2, 8]}, (), "mesh takes 4 ns overall, as a geometric mean"),
        ({"mesh": [0], "xbar": [0]}, (), "The workloads are empty, so there is nothing to time"),
    ],
)
def test_the_choice(times_ns, best, line):
    found = table(**times_ns)
    assert (found.best(None), conclusion(found)) == (best, line)


def test_a_workload_has_its_best_once_its_own_runs_have_ended():
    found = table(mesh=[1, 9, 5], xbar=[2, None, "x"])
    assert [found.best(workload) for workload in "abc"] == [("mesh",), (), ("mesh",)]


def test_the_pareto_front_drops_whatever_is_dearer_and_no_faster():
    found = table(mesh=[100.05, 4], torus=[120, 1], xbar=[100, 4], ring=[300, 3])
    assert found.pareto_front("wire_mm", "a") == ["ring", "mesh"]
    assert found.pareto_front("wire_mm", "b") == ["ring", "torus"]
    assert found.pareto_front("links", "a") == ["xbar", "mesh"]  # they tie in both
    assert found.points("wire_mm", None)["ring"] == approx((50, 30))
