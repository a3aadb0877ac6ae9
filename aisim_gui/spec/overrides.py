"""Changing figures of a topology from outside its file: `GLOB:key=value`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from aisim_gui.spec.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.record import Record
from aisim_gui.spec.topology import Link, Node, Topology, matching, plain_data
from aisim_gui.spec.validation import validate

PartT = TypeVar("PartT", Node, Link)

_OVERRIDE = re.compile(r"(.+):\s*(\w+)\s*=(.*)", re.DOTALL)


def with_overrides(topology: Topology, overrides: Iterable[str]) -> Topology:
    """A copy with each override applied in turn. A glob that holds `->` matches links, and any other nodes."""
    for text in overrides:
        source = f"--set {quoted(text)}"
        if not (parts := _OVERRIDE.fullmatch(text)):
            raise InputError(Problem(source, 0, "", "expected GLOB:key=value, such as '*.hbm*:bw_gbs=400'"))
        glob, key, value = (part.strip() for part in parts.groups())
        change = Record([(key, None if value.lower() in ("null", "none") else value)], source)
        if "->" in glob:
            topology = replace(topology, links=_changed_links(topology.links, glob, change))
        else:
            if not (ids := matching(glob, topology.nodes)):
                raise change.error("", f"no node matches {quoted(glob)}" + suggestion(glob, topology.nodes))
            changed = {node.id: node for node in _changed((topology.nodes[node_id] for node_id in ids), change)}
            topology = replace(topology, nodes=topology.nodes | changed)
    return topology


def _changed_links(links: list[Link], glob: str, change: Record) -> list[Link]:
    for key in change.keys() & {"id", "directed"}:
        raise change.error(key, "shapes the graph, so change it in the file")
    by_name = {name: index for index, link in enumerate(links) for _, _, name in link.directions()}
    glob = re.sub(r"\s*->\s*", "->", glob)
    # Without a #id, a name stands for all the parallel links between its ends.
    chosen = {by_name[name] for name in matching(glob, by_name) + matching(f"{glob}#*", by_name)}
    if not chosen:
        raise change.error("", f"no link matches {quoted(glob)}" + suggestion(glob, by_name))
    changed = dict(zip(chosen, _changed((links[index] for index in chosen), change), strict=True))
    return [changed.get(index, link) for index, link in enumerate(links)]


def _changed(parts: Iterable[PartT], change: Record) -> Iterator[PartT]:
    """A few specs and entries stand behind many parts, and each is changed once."""
    specs: dict[int, Any] = {}
    entries: dict[int, Record] = {}
    for part in parts:
        if id(part.spec) not in specs:
            specs[id(part.spec)] = validate(type(part.spec), change.holding((plain_data(part.spec) | change).items()))
        if id(part.written) not in entries:
            written = entries[id(part.written)] = part.written.holding((part.written | change).items())
            written.key_lines |= dict.fromkeys(change, 0)
        yield part._replace(spec=specs[id(part.spec)], written=entries[id(part.written)])
