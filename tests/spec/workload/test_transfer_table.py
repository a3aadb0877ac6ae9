"""The table accepts a row only if the full reader does, and reads the same values."""

import itertools

import pytest
from building import dma, problems, workload

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.entries import read_entry
from aisim_gui.spec.workload.requests import REQUEST_TYPES, as_record

ENDS = {"src": "a", "dst": "b", "src_pa": "0x10", "dst_pa": "0x20", "nbytes": "8", "network": "n", "packet_bytes": "4"}


def outcome(read):
    try:
        return read().spec
    except InputError as error:
        return [(problem.key, problem.cause) for problem in error.problems]


def assert_read_alike(keys):
    def in_a_workload():
        entries = workload([keys]).entries
        for key in entries.table.numbers.keys() & keys.keys():
            assert entries.table.numbers[key][0] == getattr(entries[0].spec, key)
        return entries[0]

    assert outcome(in_a_workload) == outcome(lambda: read_entry(as_record(keys, ""), "t0"))


@pytest.mark.parametrize("kind", [None, *REQUEST_TYPES, "dam"])
def test_each_type_with_each_choice_of_keys(kind):
    for chosen in itertools.product([False, True], repeat=len(ENDS)):
        assert_read_alike(
            dict(itertools.compress(ENDS.items(), chosen)) | {"id": "x"} | ({"type": kind} if kind else {})
        )


@pytest.mark.parametrize("key", ["nbytes", "at_ns", "delay_ns", "measured_end_ns", "packet_bytes"])
def test_each_way_to_write_a_quantity(key):
    for text in [
        "0",
        "007",
        "1.5",
        "1.",
        ".",
        "1.2.3",
        "1e3",
        "-1",
        "4 KiB",
        "2us",
        "9" * 18,
        "9" * 30,
        "nan",
        "٣",
        " 5",
    ]:
        assert_read_alike(dma("x", "a", "b", 8) | {key: text})


def test_edits_leave_the_table_and_the_earlier_workload_as_they_were():
    first = workload([dma(name, "a", "b", 8, **({"after": ["q"]} if name == "s" else {})) for name in "pqrs"])
    edited = (
        first.removing([0])
        .changing(0, as_record(dma("z", "a", "b", 9), ""))
        .adding(as_record(dma("n", "a", "b", 1), ""))
    )
    assert [(entry.id, entry.spec.nbytes) for entry in edited.entries] == [("z", 9), ("r", 8), ("s", 8), ("n", 1)]
    assert edited.entries[2].spec.after == ("z",)
    assert (first.entries.ids(), first.entries[3].spec.after) == (list("pqrs"), ("q",))
    assert edited.entries.table is first.entries.table
    assert "'r'" in problems(edited.adding, as_record(dma("r", "a", "b", 1), ""))[0]
