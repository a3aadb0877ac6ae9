import pytest
from analysis.runs import instant, launch, tour

from aisim_gui.analysis.indexes.segments import NO_CAUSE, Phase
from aisim_gui.engine.trace import Cause


def critical_path(result, name):
    """(phase, place, start, length) of each segment."""
    segments = result.critical_segments(result.position_of[name])
    return [
        (
            Phase(segments.phase[row]).name.lower(),
            result.fabric.names[segments.place[row]],
            pytest.approx(segments.start_ns[row]),
            pytest.approx(segments.length_ns[row]),
        )
        for row in range(len(segments))
    ]


def test_a_slot_wait_comes_before_its_node_and_sharing_after_the_drain():
    assert critical_path(tour(), "shared_b") == [
        ("overhead", "dma1", 200, 2),
        ("wire", "dma1->noc", 202, 2),
        ("overhead", "noc", 204, 1),
        ("wire", "noc->hbm", 205, 5),
        ("waiting", "hbm", 210, 20),
        ("overhead", "hbm", 230, 20),
        ("drain", "noc->hbm", 250, 100),
        ("waiting", "noc->hbm", 350, 80),
    ]


def test_a_channel_wait_comes_first_and_the_drain_lies_at_the_narrowest_link():
    path = critical_path(tour(), "small")
    assert path[0] == ("waiting", "dma0", 500, 230)
    assert path[-1] == ("drain", "dma0->noc", 738, 5)


def test_only_waiting_has_a_cause():
    result = tour()
    causes = result.critical_segments(2).cause.tolist()
    assert causes == [*[NO_CAUSE] * 4, Cause.SLOT, NO_CAUSE, NO_CAUSE, Cause.SHARING]


def test_a_launch_follows_its_slowest_read_and_pays_the_memory_once_for_it():
    assert critical_path(launch(), "kernel") == [
        ("overhead", "hbm", 0, 10),
        ("drain", "hbm", 10, 100),
        ("overhead", "hbm", 110, 10),
        ("drain", "hbm", 120, 20),
    ]


def test_a_launch_with_no_tensor_has_no_segments():
    assert critical_path(instant(), "nothing") == []


def test_transactions_through_a_place_and_places_of_a_transaction():
    result = tour()
    place_of = result.fabric.place_of
    assert result.passing([place_of["dma1"], place_of["noc->sram"]])[1].nonzero()[0].tolist() == [2, 4]
    assert set(result.places_of(4)) == {place_of[name] for name in ("dma0", "dma0->noc", "noc", "noc->sram", "sram")}
