"""Imports the topology of ASTRA-sim's ns-3 backend: a line of counts, a line of switches, and a line for each link."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from aisim_gui.formats.importers.assumptions import Assumptions, SourcedValue
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import Problems, quoted
from aisim_gui.spec.core.units import Quantity, counted, split_quantity
from aisim_gui.spec.topology.topology import Topology

NAME = "ASTRA-sim ns-3 topology"

# SimAI's variant has six fields: nodes, GPUs in a server, NVSwitches, other switches, links and the GPU's name.
_COUNTS = re.compile(r"\s*\d+[ \t]+\d+[ \t]+\d+(?:[ \t]+\d+[ \t]+\d+[ \t]+\w+)?[ \t]*\n")
_LINK = re.compile(r"(?m)^[ \t]*\d+[ \t]+\d+[ \t]+[\d.e+]+ ?[A-Za-z]{1,3}(?:ps|/s)\b")
_COMMENT = re.compile(r"(?m)(?:#|//).*")
_SPACED_UNIT = re.compile(r"(?<=\d)[ \t]+(?=[^\W\d]{1,3}(?:ps|/s)\b|[pnuµμm]?s\b)")
_WHOLE, _RATE, _DELAY = Quantity(whole=True), Quantity("GB/s", positive=True), Quantity("ns")


class _Line(NamedTuple):
    number: int
    words: list[str]


def recognises(head: str) -> bool:
    head = _COMMENT.sub("", head)
    return bool(_COUNTS.match(head) and _LINK.search(head))


def read(source: Source, assume: Assumptions) -> Topology:
    texts = (_SPACED_UNIT.sub("", _COMMENT.sub("", text)) for text in source.lines())
    header, *lines = (_Line(number, text.split()) for number, text in enumerate(texts, start=1) if text.strip())
    counts = [_whole(source, header, word, "counts") for word in header.words[:5]]
    nodes, switch_count, link_count = counts if len(counts) == 3 else (counts[0], counts[2] + counts[3], counts[4])
    draft = Draft(source)
    draft.make_room(header.number, nodes=nodes, links=link_count, key="counts")
    switches, lines = _switches(source, header, lines, switch_count, nodes)
    names = [
        draft.node(f"switch{node}", "switch", switches[node])
        if node in switches
        else draft.node(f"npu{node}", "gpu", header.number)
        for node in range(nodes)
    ]
    if len(lines) < link_count:
        cause = f"promises {counted(link_count, 'link')}, but the file has {len(lines):,}; correct the last count"
        raise source.error(header.number, cause, "counts")
    _add_links(source, assume, draft, names, lines[:link_count])
    # ns-3 stops reading here. Its own examples go on with a description of the format.
    extra = [line.number for line in lines[link_count:] if _LINK.match(" ".join(line.words))]
    assume.note_left_out(extra, "link", f"past the count of {link_count:,} on line {header.number}, as ns-3 does")
    topology = draft.topology(f"{NAME}: {counted(nodes - len(switches), 'NPU')}")
    return replace(topology, routing="hashed", routing_origin="default for this file format")


def _switches(
    source: Source, header: _Line, lines: list[_Line], count: int, nodes: int
) -> tuple[dict[int, int], list[_Line]]:
    """Return the line of each switch by its number, and the lines after the list."""
    listed: dict[int, int] = {}
    used = 0
    while len(listed) < count and used < len(lines) and not _LINK.match(" ".join((line := lines[used]).words)):
        listed |= {_node(source, line, word, nodes, "switches"): line.number for word in line.words}
        used += 1
    if len(listed) != count:
        cause = f"gives the switches as {count:,}, but the list has {len(listed):,}; make them agree"
        raise source.error(header.number, cause, "counts")
    return listed, lines[used:]


def _add_links(source: Source, assume: Assumptions, draft: Draft, names: list[str], lines: list[_Line]) -> None:
    problems, lossy, links = Problems(), [], []
    for line in lines:
        with problems.gathered():
            if len(line.words) not in (4, 5):
                cause = f"expected two nodes, a rate, a delay and an error rate, found {quoted(' '.join(line.words))}"
                raise source.error(line.number, f"{cause}; write a link as '0 4 200Gbps 0.005ms 0'", "link")
            src, dst = (_node(source, line, word, len(names), "link") for word in line.words[:2])
            if src == dst:
                raise source.error(line.number, f"joins node {src} to itself; give two different nodes", "link")
            bw_gbs = _quantity(source, line, line.words[2], _RATE, "bps", "rate")
            latency_ns = _quantity(source, line, line.words[3], _DELAY, "s", "delay")
            if line.words[4:] and _quantity(source, line, line.words[4], Quantity(largest=1), "", "error rate").value:
                lossy.append(line.number)
            links.append((line.number, src, dst, bw_gbs, latency_ns))
    problems.raise_if_any()
    parallel = Counter(frozenset(link[1:3]) for link in links)
    for number, src, dst, bw_gbs, latency_ns in links:
        link_id = f"line{number}" if parallel[frozenset((src, dst))] > 1 else None
        draft.link(names[src], names[dst], number, id=link_id, bw_gbs=bw_gbs, latency_ns=latency_ns)
    assume.note_left_out(lossy, "error rate", "above zero")


def _quantity(source: Source, line: _Line, word: str, quantity: Quantity, bare_unit: str, key: str) -> SourcedValue:
    """Read a value as ns-3 does, where a bare number is in bit/s or seconds."""
    try:
        return SourcedValue(quantity(word if split_quantity(word)[1] else word + bare_unit), word)
    except ValueError as error:
        raise source.error(line.number, str(error), key) from None


def _whole(source: Source, line: _Line, word: str, key: str) -> int:
    return int(_quantity(source, line, word, _WHOLE, "", key).value)


def _node(source: Source, line: _Line, word: str, nodes: int, key: str) -> int:
    if (node := _whole(source, line, word, key)) >= nodes:
        cause = f"there is no node {node:,}; number the {counted(nodes, 'node')} from 0, or correct the first count"
        raise source.error(line.number, cause, key)
    return node
