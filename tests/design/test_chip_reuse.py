"""What a chip takes over from the one before it is what it would have worked out."""

import pickle
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from building import dma, workload

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.editing import edited
from aisim_gui.experiments.run import run_workload
from aisim_gui.spec.core.errors import InputError
from aisim_gui.study.document.opening import read_again, read_edited
from aisim_gui.workers.runner import ProcessRunner

TEXT = """
params: {bw: 100}
nodes:
  a.dma: {kind: pe_dma, pos_mm: [0, 0], size_mm: [1, 1]}
  a.noc: {kind: router, pos_mm: [3, 0]}
  b.hbm: {kind: hbm, pos_mm: [9, 0]}
links:
  - {src: a.dma, dst: a.noc, bw_gbs: $bw}
  - {src: a.noc, dst: b.hbm, id: x}
"""


def prepared(text, earlier=None):
    found = Design(Path("chip.yaml"), text.encode()).parse()
    chip = Chip(found.topology(), found)
    chip.prepare(earlier)
    return chip


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("bw: 100", "bw: 50", True),
        ("kind: hbm", "kind: hbm, overhead_ns: 7", True),
        ("kind: hbm", "kind: sram", False),
        ("kind: router", "kind: router, transit: false", False),
        ("[9, 0]", "[9, 4]", False),
        ("[1, 1]", "[2, 1]", False),
        ("b.hbm", "a.hbm", False),
        ("id: x", "id: y", False),
        ("id: x", "id: x, directed: true", False),
        ("src: a.noc, dst: b.hbm", "src: a.dma, dst: b.hbm", False),
    ],
)
def test_only_a_change_of_figures_keeps_the_floorplan(before, after, is_kept):
    earlier, text = prepared(TEXT), TEXT.replace(before, after)
    chip, afresh = pickle.loads(pickle.dumps(prepared(text, earlier))), prepared(text)
    assert (chip.floorplan.identity == earlier.floorplan.identity) == is_kept
    assert np.array_equal(chip.floorplan.boxes, afresh.floorplan.boxes)
    assert np.array_equal(chip.floorplan.wires.strokes, afresh.floorplan.wires.strokes)
    assert dict(chip.place_names) == dict(afresh.place_names)
    assert chip.fabric.nodes_of_kind == afresh.fabric.nodes_of_kind
    assert chip.fabric.nodes == afresh.fabric.nodes
    assert chip.topology.flat_form() == afresh.topology.flat_form()


def test_one_workload_runs_on_each_chip_with_that_chips_figures_and_numbering():
    first, traffic = prepared(TEXT), workload({"transactions": [dma("t", "a.dma", "b.hbm", 1000)]})
    slower = prepared(TEXT.replace("bw: 100", "bw: 50"), first)
    renumbered = prepared(TEXT.replace("nodes:", "nodes:\n  spare: {kind: cpu}").replace("bw: 100", "bw: 25"), slower)
    assert [run_workload(chip, traffic).result.makespan_ns for chip in (first, slower, renumbered)] == [10, 20, 40]


def test_a_worker_reuses_its_caches_only_for_the_same_chip_and_workload():
    small, large = (workload({"transactions": [dma("t", "a.dma", "b.hbm", nbytes)]}) for nbytes in (1000, 3000))
    with closing(ProcessRunner()) as runner:

        def built(bw_gbs):
            design = Design(Path("chip.yaml"), TEXT.replace("bw: 100", f"bw: {bw_gbs}").encode())
            return runner.submit(read_again, design, None, True, False).result().chip

        def makespan_ns(chip, traffic):
            return runner.submit(run_workload, chip, traffic, shared=(chip, traffic)).result().result.makespan_ns

        assert makespan_ns(first := built(100), small) == 10
        assert [makespan_ns(chip, small) for chip in [built(50)] * 2] == [20, 20]
        assert makespan_ns(built(25), large) == 120
        assert built(10).floorplan.identity == first.floorplan.identity
        assert makespan_ns(first, large) == 30


def test_an_edit_does_not_rely_on_a_chip_that_was_built_from_another_design():
    design = prepared(TEXT).design
    other = prepared("\n" + TEXT)
    assert "b.hbm: {kind: hbm, pos_mm: [9, 0], bw_gbs: 5}" in edited(design, ["b.hbm:bw_gbs=5"], other).text


@pytest.mark.parametrize(
    ("change", "cause"), [("params:bw=-1", "chip.yaml:8: bw_gbs"), ("params:bx=1", "no parameter")]
)
def test_a_parameter_that_does_not_fit_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        read_edited(prepared(TEXT).design, [change], False)


def test_a_topology_of_several_batches_comes_through_a_pickle_whole():
    topology = prepared("nodes: {n: {kind: router, count: 4100}}\nlinks: [{among: 'n*', connect: ring}]").topology
    copy = pickle.loads(pickle.dumps(topology))
    assert (copy.nodes, copy.links) == (topology.nodes, topology.links)
    assert (copy.nodes["n4099"].id, copy.links[-1].written.line) == ("n4099", 2)
