import json
from functools import cache
from pathlib import Path

import pytest

from aisim_gui.design.loading import identify_workload, load_topology
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.topology.reader import read_topology

# The chip "round" is wormhole with these. They keep the tests of replay apart from the fitted constants.
_ROUND = {"endpoint_cycles": 10, "dram_cycles": 127, "packet_overhead": 272, "read_efficiency": 1, "worker_memory": 60}
_ROUND |= {"worker_send": 28.1, "worker_receive": 28.1, "dram_send": 23.2, "multicast_hop_cycles": 16}


@cache
def _router(chip):
    if chip != "round":
        return Router(Fabric(load_topology(chip)))
    document = read_document(bundled("topology")["wormhole"])
    document["params"].update(_ROUND)
    return Router(Fabric(read_topology(document)))


class Replay:
    """A run of a capture, given as text or as events. `times` has the start and end of each id."""

    def __init__(self, content, chip="round", closed_loop=False):
        text = content if isinstance(content, str) else "[\n" + ",\n".join(map(json.dumps, content)) + "\n]"
        self.capture = identify_workload("t.json", text.encode()).capture
        self.workload = self.capture.workload(_router(chip).fabric.topology, closed_loop)
        self.specs = {entry.id: entry.spec for entry in self.workload.entries}
        trace = simulate(_router(chip), self.workload)
        table, self.makespan_ns = trace.transactions, round(trace.makespan_ns, 6)
        rows = zip(table.id, table.start_ns.round(6).tolist(), table.end_ns.round(6).tolist(), strict=True)
        self.times = {name: (start_ns, end_ns) for name, start_ns, end_ns in rows}


@pytest.fixture
def replay():
    return Replay


@pytest.fixture
def refusal():
    def message(*arguments):
        with pytest.raises(InputError) as caught:
            Replay(*arguments)
        return str(caught.value)

    return message


@pytest.fixture
def files():
    return Path(__file__).parent / "files"


@pytest.fixture
def samples():
    folder = Path(__file__).resolve().parents[4] / "shared" / "samples"
    if not (folder / "tt-noc-trace").is_dir():
        pytest.skip("Tenstorrent's samples are not beside the repository")
    return folder
