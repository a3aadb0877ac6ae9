"""The parameters and ids of new parts, taken from their peers on the chip."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from aisim_gui.design.edits.corrections import groups_of
from aisim_gui.design.edits.source import END_KEYS, Source, patterns_in
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import records_in, validate
from aisim_gui.spec.topology.kinds import STARTING_PARAMETERS
from aisim_gui.spec.topology.parameters import substituted
from aisim_gui.spec.topology.topology import Link, Node, Topology, matching, plain_data

PartT = TypeVar("PartT", Node, Link)

_STARTING_LINK = {"bw_gbs": 64}
_SHARED_LINK_KEYS = ("bw_gbs", "latency_ns", "packet_overhead_bytes", "network")
# Positions are schematic if a link is this many times longer than the distance between its ends, as in a data centre.
_SCHEMATIC_RATIO = 10
# A glob such as `hbm*` would link a new `hbm4` as well, so the id gets this prefix.
_UNMATCHED_PREFIX = "extra_"


def keys_like(source: Source, part: Node | Link) -> dict[str, Any]:
    """Return a part's parameters for a top-level entry. Each keeps its unit or `$name`, if it means the same."""
    keys = plain_data(part.spec)
    for key in keys.keys() & part.written.keys():
        with suppress(InputError):
            trial = Record(keys | substituted(Record({key: part.written[key]}), source.parameters))
            if getattr(validate(type(part.spec), trial), key) == getattr(part.spec, key):
                keys[key] = part.written[key]
    return keys


def peer_of(topology: Topology, kind: str, group: str) -> Node | None:
    """Return a typical node of this kind, from the group if it has one."""
    peers = [node for node in topology.nodes.values() if node.spec.kind == kind]
    return _typical([node for node in peers if node.id.rpartition(".")[0] == group] or peers)


def node_keys(source: Source, kind: str, group: str) -> dict[str, Any]:
    if (peer := peer_of(source.topology, kind, group)) is None:
        return {"kind": kind, **STARTING_PARAMETERS.get(kind, {})}
    return {key: value for key, value in keys_like(source, peer).items() if key != "note"}


def link_keys(source: Source, src: Node, dst: Node) -> dict[str, Any]:
    """Choose a new link's parameters: those of the links most like it, and the distance between its ends."""
    nodes, kinds = source.topology.nodes, sorted((src.spec.kind, dst.spec.kind))
    leaf_kinds = {end.spec.kind for end in (src, dst) if not end.spec.forwards}

    def likeness(link: Link) -> tuple[bool, ...]:
        own = sorted((nodes[link.src].spec.kind, nodes[link.dst].spec.kind))
        same_reach = _is_local(link.src, link.dst) == _is_local(src.id, dst.id)
        shares_end = not {link.src, link.dst}.isdisjoint((src.id, dst.id))
        return own == kinds, not leaf_kinds.isdisjoint(own), same_reach, shares_end, link.spec.bw_gbs is not None

    scores = list(map(likeness, source.topology.links))
    best = max(scores, default=None)
    peer = _typical([link for link, score in zip(source.topology.links, scores, strict=True) if score == best])
    like = keys_like(source, peer) if peer else _STARTING_LINK
    keys = {key: like[key] for key in _SHARED_LINK_KEYS if key in like}
    length_mm = _distance_mm(src, dst)
    if peer and peer.spec.distance_mm:
        drawn_mm = _distance_mm(nodes[peer.src], nodes[peer.dst])
        if not length_mm or peer.spec.distance_mm > drawn_mm * _SCHEMATIC_RATIO > 0:
            return keys | {"distance_mm": like["distance_mm"]}
    return keys | ({"distance_mm": float(f"{length_mm:.3g}")} if length_mm else {})


class Namer:
    """Chooses ids that nothing uses, and if possible that no glob in the file matches."""

    def __init__(self, source: Source) -> None:
        ids = {*source.topology.nodes, *source.unchanged.nodes}
        self.taken = ids | source.topology.memories.keys() | {group for name in ids for group in groups_of(name)}
        self.taken |= {str(entry.path[-1]) for entry in source.entries if len(entry.path) == 2}
        links = records_in(source.document, "links")
        patterns = [each for written in links for key in END_KEYS for each in patterns_in(written, key)]
        patterns += (change.target for change in source.changes if change.key in ("removed", "failed"))
        self._globs = {pattern for pattern in patterns if re.search(r"[*?\[]", pattern)}

    def unused(self, like: str, suffixes: Sequence[str] = ("",)) -> str:
        """Return an id with the group and stem of `like`. Its nodes' ids will be that id plus each of `suffixes`."""
        group, dot, last = like.rpartition(".")
        stem = last.rstrip("0123456789") if re.fullmatch(r"\D+\d*", last) else f"{last}_"
        choices = [
            self._numbered(f"{group}{dot}{prefix}{stem}")
            for prefix in ("", _UNMATCHED_PREFIX * (not stem.startswith(_UNMATCHED_PREFIX)))
        ]

        def is_matched(name: str) -> bool:
            return any(matching(pattern, [name + suffix for suffix in suffixes]) for pattern in self._globs)

        self.taken.add(name := min(choices, key=is_matched))
        return name

    def _numbered(self, stem: str) -> str:
        first = 1 if stem in self.taken else 0  # `hbm` is followed by `hbm1`
        return next(name for number in count(first) if (name := f"{stem}{number}") not in self.taken)


def _typical(parts: Sequence[PartT]) -> PartT | None:
    counts = Counter(id(part.spec) for part in parts)
    return max(parts, key=lambda part: counts[id(part.spec)], default=None)


def _is_local(src: str, dst: str) -> bool:
    return "." in src and src.rpartition(".")[0] == dst.rpartition(".")[0]


def _distance_mm(first: Node, second: Node) -> float:
    return math.dist(first.pos_mm, second.pos_mm) if first.pos_mm and second.pos_mm else 0.0
