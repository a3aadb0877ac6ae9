from pathlib import Path

import pytest

from aisim_gui import GraphEngine
from aisim_gui.formats.importers import import_topology
from aisim_gui.spec.core.errors import InputError

FILES = Path(__file__).parent / "files"


class Opened:
    """An imported file. Its methods name a node by the last part of its id."""

    def __init__(self, imported):
        self.format_name, self.topology, self.notes = imported.format_name, imported.topology, imported.notes
        self.assumptions = {assumption.name: assumption for assumption in imported.assumptions}
        self.ids = {name.rpartition(".")[2]: name for name in self.topology.nodes}

    def times_ns(self, nbytes, *pairs):
        """Return the latencies of transfers that start together. A pair is written `a>b`."""
        return [trace["total_ns"] for trace in self._traces(nbytes, pairs)]

    def time_ns(self, nbytes, pair):
        return pytest.approx(self.times_ns(nbytes, pair)[0])

    def path(self, pair):
        return " ".join(name.rpartition(".")[2] for name in self._traces(0, [pair])[0]["path"])

    def links(self, first, second):
        ends = {self.ids[first], self.ids[second]}
        return [link for link in self.topology.links if {link.src, link.dst} == ends]

    def of_kind(self, kind):
        return [node.id for node in self.topology.nodes.values() if node.spec.kind == kind]

    def _traces(self, nbytes, pairs):
        engine = GraphEngine(self.topology)
        ends = [[self.ids[name] for name in pair.split(">")] for pair in pairs]
        handles = [engine.submit({"type": "dma", "src": src, "dst": dst, "nbytes": nbytes}) for src, dst in ends]
        return [engine.get_completion(handle)[1] for handle in handles]


@pytest.fixture
def opened():
    """Imports a path, one of our files by name, or text, after making each (old, new) change in it."""

    def open_file(source, *changes, **corrections):
        if isinstance(source, Path) or "\n" not in source:
            file, text = str(FILES / source), (FILES / source).read_text(encoding="utf-8")
        else:
            file, text = "pasted", source
        for old, new in changes:
            assert old in text
            text = text.replace(old, new, 1)
        return Opened(import_topology(text.encode(), file, corrections))

    return open_file


@pytest.fixture
def refusal(opened):
    """Returns the error message that `opened` raises for the same arguments, without the file's folder."""

    def message(*arguments, **corrections):
        with pytest.raises(InputError) as caught:
            opened(*arguments, **corrections)
        return "\n".join(
            str(problem).replace(problem.file, Path(problem.file).name) for problem in caught.value.problems
        )

    return message
