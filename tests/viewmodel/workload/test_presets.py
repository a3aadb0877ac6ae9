"""The ready entries, and the edits of their fields."""

from pathlib import Path

import pytest

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.families.writing import new_chip
from aisim_gui.design.loading import identify
from aisim_gui.design.options import Options
from aisim_gui.experiments.simulation import prepare
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.viewmodel.workload.entry_form import edited_keys, paths_of, text_at
from aisim_gui.viewmodel.workload.fields import FIELDS, choices_at
from aisim_gui.viewmodel.workload.node_roles import NodeRoles
from aisim_gui.viewmodel.workload.presets import presets_for


def family_chip(family, tiles=16):
    return Chip.build(Design(Path("chip.yaml"), new_chip(family, tiles=tiles).encode()).parse(), Options())


def planned(keys, chip):
    """Plan one entry, which finds every mistake in it, and return the entry."""
    workload = Workload().adding(as_record(keys, ""))
    prepare(chip.planner.router, workload)
    return workload.entries[0]


@pytest.mark.parametrize(
    ("name", "lacking"),
    [
        ("five_node", {"transpose", "load"}),
        ("wormhole", set()),
        ("h100_sxm", {"read", "write", "gemm", "prefill", "decode", "elementwise", "softmax", "rms_norm"}),
    ],
)
def test_every_entry_that_is_offered_fits_the_chip(name, lacking):
    chip = Chip.build(identify(name, chip=True), Options())
    presets = presets_for(NodeRoles(chip))
    assert {preset.stem for preset in presets if preset.lacks} == lacking
    for preset in presets:
        assert preset.lacks or planned(preset.keys, chip)


def test_entries_made_on_a_mesh_fit_its_siblings():
    presets = [preset for preset in presets_for(NodeRoles(family_chip("mesh"))) if not preset.lacks]
    for chip in map(family_chip, ("crossbar", "chiplets")):
        assert len([planned(preset.keys, chip) for preset in presets]) == 29


def test_every_field_reads_back_and_every_choice_keeps_the_entry_runnable():
    roles = NodeRoles(chip := family_chip("mesh", tiles=4))
    for preset in presets_for(roles):
        entry = planned(preset.keys, chip)
        for path in paths_of(entry):
            same = planned(edited_keys(entry, path, text_at(entry, path), roles), chip)
            assert [text_at(same, each) for each in paths_of(same)] == [
                text_at(entry, each) for each in paths_of(entry)
            ]
            if preset.stem in ("read", "softmax", "broadcast") and path in ("type", "generate", "operator.op"):
                for value in choices_at(path, entry.spec.type):
                    assert text_at(planned(edited_keys(entry, path, value, roles), chip), path) == value


def test_uneven_sizes_replace_the_size_until_the_type_changes():
    chip = family_chip("mesh", tiles=4)
    even = planned({"type": "alltoall", "nbytes": 8, "ranks": "tile[01].pe_dma", "algorithm": "ring"}, chip)
    uneven = planned(edited_keys(even, "sizes", "0, 1 kB; 30, 0"), chip)
    assert (uneven.spec.sizes, text_at(uneven, "sizes")) == (((0, 1000), (30, 0)), "0, 1 kB; 30, 0")
    assert planned(edited_keys(uneven, "type", "gather"), chip).spec.nbytes == 1000
    assert planned(edited_keys(uneven, "nbytes", "64"), chip).spec.sizes is None


def test_a_write_becomes_a_read_by_the_same_node():
    roles = NodeRoles(chip := family_chip("mesh", tiles=4))
    entry = planned({"id": "a", "src": "tile0.pe_dma", "dst": "hbm0", "nbytes": 8}, chip)
    read = entry_data(planned(edited_keys(entry, "type", "dma_read", roles), chip))
    assert read == {"id": "a", "type": "dma_read", "src": "hbm0", "dst": "tile0.pe_dma", "nbytes": 8}


@pytest.mark.parametrize(
    ("key", "text", "count"),
    [("src", "tile?.sram, tile1*.sram", 16), ("pes", "tile1?", 6), ("src", "x*", 0), ("src", "hbm0", None)],
)
def test_globs_are_counted(key, text, count):
    assert NodeRoles(family_chip("mesh")).count(FIELDS[key], text) == count
