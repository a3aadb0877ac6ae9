"""Changes written `workload:ID:key=value`."""

import pytest

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.changes import split_changes, value_at
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.files import load_workload

TEXT = """
transactions:
  - {id: a1, src: x, dst: y, nbytes: 1, at_ns: 5}
  - {id: a2, generate: neighbour, src: "*", dst: "*", nbytes: 2}
  - {id: g, type: kernel_launch, operator: {op: gemm, m: 1, n: 2, k: 3}, mapping: {pes: "*"}}
  - {id: "k:0", type: kernel_launch, args: [7, {shards: [{pe: p, nbytes: 4}]}]}
"""


def changed(change):
    return load_workload("w.yaml", content=TEXT).with_changes(split_changes([change])[1])


@pytest.mark.parametrize(
    ("change", "path", "values"),
    [
        ("workload:a1:nbytes=4 KiB", "nbytes", ["4 KiB", 2, None, None]),
        ("workload:*:nbytes=9", "nbytes", [9, 9, None, None]),
        ("workload:*:shift=3", "shift", [None, 3, None, None]),
        ("workload:a1:at_ns=none", "at_ns", [None] * 4),
        ("workload:g:m=64", "operator.m", [None, None, 64, None]),
        ("workload:*:operator.quant=fp8", "operator.quant", [None, None, "fp8", None]),
        ("workload:g:memory=hbm*", "mapping.memory", [None, None, "hbm*", None]),
        ("workload:g:after=a1 a2", "after", [None, None, ["a1", "a2"], None]),
        ("workload:k:0:args.1.shards.0.nbytes=8", "args.1.shards.0.nbytes", [None, None, None, 8]),
    ],
)
def test_a_change_sets_the_key_in_each_match_that_takes_it(change, path, values):
    assert [value_at(entry_data(entry), path) for entry in changed(change).entries] == values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("workload:b*:nbytes=1", "no workload entry matches 'b"),
        ("workload:a*:nbyte=1", "did you mean 'nbytes'"),
        ("workload:g:m=-1", "must not be negative"),
        ("workload:a1:after=a1", "in a cycle"),
        ("workload:a1:id=b", "cannot be set"),
    ],
)
def test_a_bad_change_is_explained(change, message):
    with pytest.raises(InputError, match=message):
        changed(change)


def test_a_node_called_workload_is_still_a_target():
    assert split_changes(["workload:slots=1", "a->b:bw_gbs=2"]) == (["workload:slots=1", "a->b:bw_gbs=2"], [])
