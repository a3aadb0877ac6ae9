"""Test helpers that build topologies and workloads from plain data or text, and run them."""

import textwrap

import pytest

from aisim_gui.experiments.simulation import simulate, transaction_results
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.reader import read_topology
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload


def document(source, file):
    """Parse plain data, or a file's text. Line 1 of the text is the line after its opening quotes."""
    if isinstance(source, str):
        return parse_document(textwrap.dedent(source).removeprefix("\n").encode(), file)
    return as_record(source, file)


def topology(source):
    return read_topology(document(source, "chip.yaml"))


def workload(source):
    return read_workload(document({"transactions": source} if isinstance(source, list) else source, "work.yaml"))


def traced(chip, transactions):
    fabric = Fabric(topology(chip) if isinstance(chip, str | dict) else chip)
    return fabric, simulate(Router(fabric), workload(transactions))


def run(chip, transactions):
    """Return id -> the transaction's result, with `waits` as a dict by place."""
    results = transaction_results(*traced(chip, transactions))
    return {row["id"]: row | {"waits": {wait["at"]: wait["ns"] for wait in row["waits"]}} for row in results}


def dma(name, src, dst, nbytes, **more):
    return {"id": name, "type": "dma", "src": src, "dst": dst, "nbytes": nbytes, **more}


def problems(action, *arguments):
    """Return the messages of the InputError that the call must raise."""
    with pytest.raises(InputError) as caught:
        action(*arguments)
    return [str(problem) for problem in caught.value.problems]


def assert_problems(found, *expected):
    """Assert exactly these problems, in order. Each is given as pieces of its message, separated by ' … '."""
    assert len(found) == len(expected), found
    for message, pieces in zip(found, expected, strict=True):
        assert all(piece in message for piece in pieces.split(" … ")), (message, pieces)
