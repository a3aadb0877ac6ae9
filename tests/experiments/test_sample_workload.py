"""Samples of synthetic traffic as workloads, and a chip that opens with its own."""

import pytest
from pytest import approx

from aisim_gui import Study

RING = "topology = torus; k = 6; n = 1; routing_function = dim_order; num_vcs = 2; vc_buf_size = 5; packet_size = 2;"


def _transfers(study):
    specs = (entry.spec for entry in study._session.document.draft.workload.entries)
    return [(spec.src, spec.dst, spec.nbytes, spec.at_ns) for spec in specs]


@pytest.fixture
def ring(tmp_path):
    (path := tmp_path / "ring.cfg").write_text(f"{RING} traffic = neighbor; injection_rate = 0.05;")
    return path


def test_a_booksim_file_opens_with_a_repeatable_sample_of_its_traffic(ring):
    study = Study(ring)
    transfers = _transfers(study)
    assert {each[:3] for each in transfers} == {
        (f"tile{n}.node{n}", f"tile{(n + 1) % 6}.node{(n + 1) % 6}", 32) for n in range(6)
    }
    # Six senders each make 0.05 packets in a cycle of 1 ns.
    assert len(transfers) == 3000 and max(each[3] for each in transfers) == approx(3000 / (6 * 0.05))
    assert transfers == _transfers(Study(ring)) and not study._session.files.unsaved.anything


def test_an_edited_and_converted_import_keeps_its_routers_and_its_sample_in_a_study(ring, tmp_path):
    study = Study(ring)
    routers = study._session.document.chip.topology.routers.model_dump()
    study.set("tile0.router:overhead_ns=9")
    study.convert()
    study.save(tmp_path / "ring.aisim")
    again = Study(tmp_path / "ring.aisim")
    topology = again._session.document.chip.topology
    assert (topology.engine, topology.routers.buffer_flits, topology.routers.model_dump()) == ("packets", 5, routers)
    assert _transfers(again) == _transfers(study)


def test_a_chip_opens_even_if_its_traffic_does_not_suit_it(tmp_path):
    (path := tmp_path / "chip.yaml").write_text(
        "system: {traffic: transpose}\nnodes: {a: {kind: cpu}, b: {kind: cpu}}\nlinks: [{src: a, dst: b}]"
    )
    workload = Study(path)._session.document.draft.workload
    assert not workload.entries and "needs a square number of senders" in workload.notes[0]
