import json
from functools import cache
from pathlib import Path

import pytest

from aisim_gui.design.loading import identify_workload, load_topology
from aisim_gui.experiments.simulation import simulate
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError


@cache
def _router(chip):
    return Router(Fabric(load_topology(chip)))


class Replay:
    """A run of a capture, given as text or as events. `times` has the start and end of each id."""

    def __init__(self, content, chip="wormhole", closed_loop=False):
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
