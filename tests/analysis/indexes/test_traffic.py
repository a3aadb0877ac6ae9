import numpy as np
import pytest
from building import dma, traced

from aisim_gui import load_topology
from aisim_gui.analysis.indexes.segments import LegTimes
from aisim_gui.analysis.indexes.traffic import PlaceIndex, Visits
from aisim_gui.analysis.metrics.hot_spots import hot_spots_of
from aisim_gui.analysis.metrics.link_traffic import payload_bytes
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.spec.core import columns


@pytest.mark.parametrize("batch_rows", [1, 4, 100])
def test_visits_list_each_place_s_routes_in_order(monkeypatch, batch_rows):
    monkeypatch.setattr(columns, "_GROUPED_BATCH_ROWS", batch_rows)
    visits = Visits.of(Routes.of([[0, 4, 1], [3], [1, 5, 0, 4, 1], [1]]), np.array([0, 2, 3]), 6)
    assert visits.offsets.tolist() == [0, 2, 6, 6, 6, 8, 9]
    assert visits.route.tolist() == [0, 2, 0, 2, 2, 3, 0, 2, 2]
    assert visits.position.tolist() == [0, 2, 2, 0, 4, 0, 1, 3, 1]
    by_route = np.array([1.0, 1000.0, 10.0, 100.0])
    assert visits.sums(by_route).tolist() == [11, 111, 0, 0, 11, 10]
    assert visits.sums(by_route, counts_again=True).tolist() == [11, 121, 0, 0, 11, 10]


def test_the_size_of_a_batch_changes_no_result(monkeypatch):
    work = [{"type": "multicast", "src": f"tile{tile}.pe_dma", "dst": "*.sram", "nbytes": 4096} for tile in (0, 7, 0)]
    work += [dma(f"d{tile}", f"tile{tile}.pe_dma", "tile1.sram", 9000) for tile in range(2, 9)]

    def analysed():
        fabric, trace = traced(load_topology("mesh"), work)
        traffic = PlaceIndex(trace, timing := LegTimes(fabric, trace))
        spots, segments = hot_spots_of(fabric, trace, timing, traffic), timing.work(np.arange(len(trace.legs.route)))
        found = payload_bytes(fabric, trace), trace.energy.transfer_pj, traffic.places_used(), segments.place
        return [column.tolist() for column in (*found, segments.start_ns, spots.place, spots.drain_ns)]

    in_one_batch = analysed()
    monkeypatch.setattr(columns, "_GROUPED_BATCH_ROWS", 50)
    assert analysed() == in_one_batch
