import numpy as np
from pytest import approx
from small_chips import CROSSBAR, EXCHANGE, MESH, STACKS, dma

from aisim_gui import Study
from aisim_gui.viewmodel.colour_mode import ColourMode


def test_a_link_is_coloured_by_what_happened_to_its_traffic_also_if_it_is_new(paths):
    study = Study(*paths(MESH, EXCHANGE))
    study.keep("mesh")
    study._session.files.open(paths(CROSSBAR, EXCHANGE))
    session = study._session
    (colours := ColourMode(session.jobs, session.runs, session.results, session.selection)).choose("difference")
    before_ns, after_ns = study._session.results.difference().makespans_ns
    assert colours.tint.values[study._result.fabric.place_of["xbar->tile0.router"]] == approx(after_ns - before_ns)
    assert np.nanmax(colours.tint.share) < 0


def test_only_the_route_of_traffic_that_got_slower_is_coloured_slower(paths):
    study = Study(*paths(STACKS, dma("a", "pe0", "hbm0", 1000), dma("b", "pe1", "hbm1", 1000)))
    study.set("hbm0:bw_gbs=100", "hbm1:bw_gbs=25")
    rows = {row["name"]: row["delta_ns"] for row in study._session.results.difference().traffic.as_rows()}
    assert (rows["pe0->r"], rows["pe1->r"], rows["r"]) == approx((-10, 20, 5))
