"""The `changes` lines that turn one graph into another."""

import glob
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.topology.overrides import ADD, POSITION, SHIFT, SIZE
from aisim_gui.spec.topology.topology import Link, LinkSpec, NodeSpec, Point, Topology

EXACT_MM = 1e-7

LinkKey = tuple[str, str, str | None, bool]


def key_of(link: Link) -> LinkKey:
    """Identify a link, whichever way round a two-way link was written."""
    src, dst = (link.src, link.dst) if link.spec.directed else sorted((link.src, link.dst))
    return src, dst, link.spec.id, link.spec.directed


def groups_of(name: str) -> Iterator[str]:
    """Yield the groups that contain a node or group, from the outermost in."""
    return (name[:at] for at, character in enumerate(name) if character == ".")


def corrections(actual: Topology, wanted: Topology, tolerance_mm: float = EXACT_MM) -> list[str]:
    """List the changes that make `actual` equal `wanted`. Positions and sizes may differ by `tolerance_mm`."""
    lines, settings = [], defaultdict[str, list[str]](list)
    for node in wanted.nodes.values():
        if (old := actual.nodes.get(node.id)) is None:
            lines.append(f"{ADD}{node.id}:kind={node.spec.kind}")
            old = node._replace(spec=NodeSpec(kind=node.spec.kind), pos_mm=None)
        for key, value in _differences(old.spec, node.spec):
            if key != SIZE or not _is_near(old.spec.size_mm, node.spec.size_mm, tolerance_mm):
                settings[f"{key}={_text(value)}"].append(node.id)
        if _is_near(old.pos_mm, node.pos_mm, tolerance_mm):
            continue
        if old.pos_mm and node.pos_mm:
            digits = math.ceil(-math.log10(tolerance_mm)) + 1
            shift = tuple(round(to - start, digits) for start, to in zip(old.pos_mm, node.pos_mm, strict=True))
            settings[f"{SHIFT}={_text(shift)}"].append(node.id)
        else:
            settings[f"{POSITION}={_text(node.pos_mm)}"].append(node.id)
    if extra := [name for name in actual.nodes if name not in wanted.nodes]:
        settings["removed=true"] = extra
    sizes = _group_sizes(actual.nodes.keys() | wanted.nodes.keys()) if settings else Counter()
    lines += (f"{target}:{setting}" for setting, ids in settings.items() for target in _targets(ids, sizes))
    return lines + list(_link_corrections(actual, wanted))


def targets_for(ids: Collection[str], every: Iterable[str]) -> list[str]:
    """Return the targets of a change to these nodes, with one glob for each group that they fill."""
    return _targets(ids, _group_sizes(every))


def _link_corrections(actual: Topology, wanted: Topology) -> Iterator[str]:
    present, links = ({key_of(link): link for link in each.links} for each in (actual, wanted))
    for key, link in present.items():
        if key not in links and link.src in wanted.nodes and link.dst in wanted.nodes:
            yield f"{link.name(link.src, link.dst)}:removed=true"
    for key, link in links.items():
        name, is_new = link.name(link.src, link.dst), key not in present
        differences = list(_differences(LinkSpec() if is_new else present[key].spec, link.spec))
        for parameter, value in differences or [("latency_ns", 0)] * is_new:
            yield f"{ADD * is_new}{name}:{parameter}={_text(value)}"
            is_new = False


def _differences(old: Spec, new: Spec) -> Iterator[tuple[str, Any]]:
    if (before := vars(old)) != vars(new):
        yield from ((key, value) for key, value in vars(new).items() if before[key] != value)


def _is_near(first: Point | None, second: Point | None, tolerance_mm: float) -> bool:
    return first == second or bool(first and second and math.dist(first, second) <= tolerance_mm)


def _group_sizes(ids: Iterable[str]) -> Counter[str]:
    return Counter(group for name in ids for group in groups_of(name))


def _targets(ids: Collection[str], sizes: Counter[str]) -> list[str]:
    filled = {group for group, count in _group_sizes(ids).items() if count == sizes[group] > 1}
    outermost = (
        next((f"{glob.escape(group)}.*" for group in groups_of(name) if group in filled), name) for name in ids
    )
    return list(dict.fromkeys(outermost))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return repr(value + 0.0).removesuffix(".0") if isinstance(value, float) else str(value)
