"""Tiled launches in the workload builder, the inject form and `--set`."""

import pytest

from aisim_gui.spec.workload.changes import with_value
from aisim_gui.spec.workload.entries import read_entry
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.viewmodel.sweep_choices import workload_choices
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, cell_text
from aisim_gui.viewmodel.workload.entry_form import edited_keys, paths_of, text_at
from aisim_gui.viewmodel.workload.inject_fields import entry_keys

HEADS = {"batch": 1, "seq": 64, "heads": 4, "kv_heads": 2, "head_dim": 32}
GEMM = {"op": "gemm", "m": 8, "n": 16, "k": 32}


def launch(operator, mapping="auto"):
    return read_entry(as_record({"type": "kernel_launch", "operator": operator, "mapping": mapping}, ""), "k")


@pytest.mark.parametrize(
    ("operator", "title", "size", "tile_keys"),
    [
        (GEMM, "GEMM", "8×16×32", ["tile_m", "tile_n", "split_k"]),
        ({"op": "context_attention", **HEADS}, "Prefill attention", "1×64×4×2×32", ["tile_m"]),
        ({"op": "generation_attention", **HEADS}, "Decode attention", "1×64×4×2×32", ["split_k"]),
        ({"op": "elementwise", "tokens": 4, "dim_in": 8, "dim_out": 2}, "Elementwise", "4×8×2", []),
        ({"op": "embedding", "tokens": 4, "hidden": 8}, "Embedding", "", []),
    ],
)
def test_each_operator_has_cells_and_its_own_tile_fields(operator, title, size, tile_keys):
    entry = launch(operator)
    cells = {column: cell_text(entry, column) for column in COLUMNS}
    assert [cells[column] for column in ("type", "src", "dst", "nbytes")] == [title, "main memory", "all PEs", size]
    texts = {path.removeprefix("mapping."): text_at(entry, path) for path in paths_of(entry)}
    assert [key for key in ("tile_m", "tile_n", "split_k") if texts.get(key) == ""] == tile_keys
    swept = [choice.parameter.rpartition(":")[2] for choice in workload_choices([entry]) if "auto" in choice.values]
    assert swept == tile_keys


def test_a_tile_key_replaces_auto_and_clearing_it_brings_auto_back():
    keys = edited_keys(launch(GEMM), "mapping.tile_m", "4")
    assert keys["mapping"] == {"tile_m": "4"}
    assert edited_keys(launch(GEMM, keys["mapping"]), "mapping.tile_m", "")["mapping"] == "auto"
    assert with_value(keys, "mapping.tile_m", "auto")["mapping"] == "auto"
    bypassing = launch(GEMM, edited_keys(launch(GEMM), "mapping.caches", "false")["mapping"])
    assert bypassing.spec.mapping.caches is False and text_at(bypassing, "mapping.caches") == "false"


def test_the_inject_form_tiles_over_every_pe_unless_some_are_named():
    texts = {"operator": "op: elementwise, tokens: 4, dim_in: 8, dim_out: 2"}
    assert entry_keys("kernel_launch", "", texts)["mapping"] == "auto"
    assert entry_keys("kernel_launch", "", texts | {"pe": "pe0"})["mapping"] == {"pes": "pe0"}
