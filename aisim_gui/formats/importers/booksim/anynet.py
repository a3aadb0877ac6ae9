"""Reads BookSim's anynet: a list of each router's nodes and neighbours."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from aisim_gui.formats.importers.booksim.configuration import COMMENT, Configuration
from aisim_gui.formats.importers.booksim.parts import CYCLES, Parts
from aisim_gui.formats.importers.positions import graph_positions
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.text import decode_text
from aisim_gui.spec.topology.hierarchy import MAX_NODES

_WORDS = ("router", "node")
_NUMBER = Quantity(whole=True, largest=MAX_NODES - 1)
_NODE_MM = (9.0, 5.0)


@dataclass(frozen=True, slots=True)
class _Channel:
    cycles: int
    line: int


@dataclass
class _Network:
    router_lines: dict[int, int] = field(default_factory=dict)
    nodes: dict[int, tuple[int, _Channel]] = field(default_factory=dict)  # node -> its router, and the channel to it
    channels: dict[tuple[int, int], _Channel] = field(default_factory=dict)  # in the direction that was written


def add_anynet(parts: Parts) -> None:
    network = _parse_network(parts.source)

    def link(src: str, dst: str, channel: _Channel, directed: bool = False) -> None:
        parts.link(src, dst, channel.line, channel.cycles, directed=directed or None)

    nodes_of: dict[int, list[int]] = {router: [] for router in sorted(network.router_lines)}
    for node, (router, _) in sorted(network.nodes.items()):
        nodes_of[router].append(node)
    routers = [f"tile{router}.router" for router in nodes_of]
    # Nodes lie in a row above their router, which is as wide as they are.
    width, height = max(max(map(len, nodes_of.values())), 1) * (_NODE_MM[0] + 1), _NODE_MM[1] * 3.5
    centres = graph_positions(len(routers), network.channels, (width * 1.2, height * 1.2))
    columns = {node: index - (len(nodes) - 1) / 2 for nodes in nodes_of.values() for index, node in enumerate(nodes)}
    for node, (router, channel) in sorted(network.nodes.items()):
        pos_mm = centres[router][0] + columns[node] * (_NODE_MM[0] + 1), centres[router][1] - _NODE_MM[1] * 1.6
        link(parts.terminal(router, channel.line, pos_mm, _NODE_MM), routers[router], channel)
    for router in nodes_of:
        parts.router(router, network.router_lines[router], centres[router], (width - 1, _NODE_MM[1]))
    for (start, end), there in network.channels.items():
        if start > end and (end, start) in network.channels:
            continue
        back = network.channels.get((end, start), _Channel(1, there.line))
        link(routers[start], routers[end], there, directed=there.cycles != back.cycles)
        if there.cycles != back.cycles:
            link(routers[end], routers[start], back, directed=True)


def network_file_of(config: Configuration) -> Source:
    if not (name := config.text("network_file", "")):
        raise config.error("network_file", "is required, and names the list of routers")
    # BookSim resolves the name from its working directory, which is unknown here. Try the configuration's folder.
    folder = Path(config.source.file).parent
    for path in (folder / name, folder / PureWindowsPath(name).name):
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
            return Source(decode_text(read_bytes(path), str(path)), str(path))
    raise config.error(
        "network_file", f"there is no file {quoted(name)} beside this one; copy the network file into this folder"
    )


def _parse_network(source: Source) -> _Network:
    network, problems = _Network(), Problems()
    for number, line in enumerate(source.lines(), start=1):
        if words := COMMENT.sub("", line).split():
            with problems.gathered():
                _add_line(network, source, number, words)
    problems.raise_if_any()
    if not network.router_lines:
        raise source.error(1, "lists no routers")
    node_lines = {node: channel.line for node, (_, channel) in network.nodes.items()}
    for word, lines in (("router", network.router_lines), ("node", node_lines)):
        for expected, found in enumerate(sorted(lines)):
            if found != expected:
                cause = f"there is a {word} {found} but no {word} {expected}; number them from 0 without gaps"
                raise source.error(lines[found], cause)
    return network


def _add_line(network: _Network, source: Source, line: int, words: list[str]) -> None:
    (first_word, first, cycles), *items = _items(source, line, words)
    if cycles is not None:
        raise source.error(line, f"expected router or node after {first_word} {first}, found a number")
    for word, number, _ in ((first_word, first, None), *items):
        if word == "router":
            network.router_lines.setdefault(number, line)
    for word, number, cycles in items:
        channel = _Channel(1 if cycles is None else cycles, line)
        if word == first_word == "node" or (word, number) == (first_word, first):
            raise source.error(line, f"{first_word} {first} cannot be joined to {word} {number}")
        if word == first_word:
            network.channels[first, number] = channel
            continue
        node, router = (number, first) if word == "node" else (first, number)
        earlier_router, earlier = network.nodes.get(node, (router, channel))
        if earlier_router != router:
            raise source.error(line, f"node {node} is already on router {earlier_router}, on line {earlier.line}")
        network.nodes[node] = router, earlier if cycles is None else channel


def _items(source: Source, line: int, words: list[str]) -> Iterator[tuple[str, int, int | None]]:
    """Yield each item on a line: the word `router` or `node`, its number, and its latency in cycles or None."""
    pending = words[::-1]
    while pending:
        if (word := pending.pop()).lower() not in _WORDS:
            raise source.error(line, f"expected router or node, found {quoted(word)}" + suggestion(word, _WORDS))
        try:
            number = int(_NUMBER(pending.pop() if pending else None))
            cycles = int(CYCLES(pending.pop())) if pending and not pending[-1][0].isalpha() else None
        except ValueError as error:
            raise source.error(line, str(error), word) from None
        yield word.lower(), number, cycles
