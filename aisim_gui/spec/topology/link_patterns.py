"""One link entry of a topology file, and the pairs of nodes that it joins."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator

from aisim_gui.spec.core.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count
from aisim_gui.spec.core.validation import Name
from aisim_gui.spec.topology.topology import LinkSpec, matching

MAX_LINKS = 2_000_000

Names = Annotated[list[Name], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Shape = tuple[int, ...]


class LinkEntry(LinkSpec):
    src: Names | None = None
    dst: Names | None = None
    connect: Literal["pairs", "all", "chain", "ring", "mesh", "torus", "full"] | None = None
    among: Names | None = None
    shape: list[Count] | None = None
    axis: Literal["x", "y", "z"] | None = None
    backward: bool | None = None

    @property
    def patterns(self) -> list[str]:
        return [*(self.src or ()), *(self.dst or ()), *(self.among or ())]

    def spec(self) -> LinkSpec:
        given = self.model_fields_set & LinkSpec.model_fields.keys()
        return LinkSpec.model_construct(given, **{key: getattr(self, key) for key in given})


def joined_pairs(
    entry: LinkEntry, written: Record, nodes: Collection[str], grids: Mapping[str, Shape]
) -> list[tuple[str, str, int]]:
    """(from, to, the axis that it runs along in a lattice).

    `grids` gives, for each instance that a grid made, the shape of that grid.
    """
    between_two = entry.connect in (None, "pairs", "all")
    for key in ("among", "shape", "axis", "backward") if between_two else ("src", "dst"):
        if getattr(entry, key) is not None:
            needs = "`connect:` chain, ring, mesh, torus or full" if between_two else "no `connect:`, or pairs or all"
            raise written.error(key, f"belongs to a link with {needs}")
    if between_two:
        sources, targets = _named(entry, ("src", "dst"), written, nodes)
        return [(src, dst, 0) for src, dst in _between(sources, targets, entry, written)]
    (members,) = _named(entry, ("among",), written, nodes)
    if entry.connect == "full":
        if (count := len(members) * (len(members) - 1) // (1 if entry.directed else 2)) > MAX_LINKS:
            raise too_many_links(count, written)
        pairs = (itertools.permutations if entry.directed else itertools.combinations)(members, 2)
        return [(src, dst, 0) for src, dst in pairs]
    shape = (len(members),) if entry.connect in ("chain", "ring") else _shape(members, entry, written, grids)
    steps = _lattice(shape, wraps=entry.connect in ("ring", "torus"), directed=entry.directed)
    only_axis = None if entry.axis is None else "xyz".index(entry.axis)
    if only_axis is not None and only_axis >= len(shape):
        raise written.error("axis", f"this {entry.connect} has no {entry.axis} axis")
    return [
        (members[end], members[start], axis) if entry.backward else (members[start], members[end], axis)
        for start, end, axis in steps
        if only_axis in (None, axis)
    ]


def least_links(entry: LinkEntry, least_of: Callable[[str], Shape]) -> int:
    """So many it will make, or more. `least_of` gives the shape of what a pattern is sure to match."""
    shapes = [max(map(least_of, patterns or [""]), key=math.prod) for patterns in (entry.src, entry.dst, entry.among)]
    sources, targets, members = map(math.prod, shapes)
    if entry.connect in (None, "pairs", "all"):
        return sources * targets if entry.connect == "all" else max(sources, targets)
    if entry.connect == "full":
        return members * (members - 1) // (1 if entry.directed else 2)
    shape = (members,) if entry.connect in ("chain", "ring") else tuple(entry.shape or shapes[2])
    sides = [side for axis, side in enumerate(shape) if side and entry.axis in (None, "xyz"[axis : axis + 1])]
    return sum(members // side * (side - (entry.connect in ("chain", "mesh") or side <= 2)) for side in sides)


def too_many_links(count: int, written: Record) -> InputError:
    return written.error("", f"this makes {count:,} links, past the limit of {MAX_LINKS:,}")


def no_such_node(pattern: str, key: str, written: Record, nodes: Collection[str]) -> InputError:
    return written.error(key, f"no node is called {quoted(pattern)}" + suggestion(pattern, nodes))


def _named(entry: LinkEntry, keys: tuple[str, ...], written: Record, nodes: Collection[str]) -> list[list[str]]:
    """The nodes under each key."""
    problems, named = Problems(), []
    for key in keys:
        if not (patterns := getattr(entry, key) or []):
            problems.add(written.error(key, "is required"))
        names: dict[str, None] = {}
        for pattern in patterns:
            if not (matches := matching(pattern, nodes)):
                problems.add(no_such_node(pattern, key, written, nodes))
            names |= dict.fromkeys(matches)
        named.append(list(names))
    problems.raise_if_any()
    return named


def _between(sources: list[str], targets: list[str], entry: LinkEntry, written: Record) -> list[tuple[str, str]]:
    sizes = f"src matches {len(sources)} nodes and dst {len(targets)}"
    if entry.connect == "pairs":
        if len(sources) != len(targets):
            raise written.error("connect", f"pairs needs as many of each, but {sizes}")
        pairs = list(zip(sources, targets, strict=True))
    elif entry.connect is None and len(sources) > 1 and len(targets) > 1:
        raise written.error("dst", f"{sizes}; add `connect: pairs` (in order) or `connect: all` (each to each)")
    elif len(sources) * len(targets) > MAX_LINKS:
        raise too_many_links(len(sources) * len(targets), written)
    else:
        pairs = list(itertools.product(sources, targets))
    for source, target in pairs:
        if source == target:
            raise written.error("dst", f"joins {quoted(source)} to itself")
    return pairs


def _shape(members: list[str], entry: LinkEntry, written: Record, grids: Mapping[str, Shape]) -> Shape:
    segments = members[0].split(".")
    enclosing = (".".join(segments[:length]) for length in range(1, len(segments) + 1))
    shape = tuple(entry.shape) if entry.shape else next((grids[name] for name in enclosing if name in grids), None)
    if shape is None:
        raise written.error("among", "these nodes come from no `grid:` here, so add `shape: [columns, rows]`")
    if math.prod(shape) != len(members):
        sides = "×".join(map(str, shape))
        raise written.error(
            "among", f"matches {len(members)} nodes, but a {sides} {entry.connect} has {math.prod(shape)}"
        )
    return shape


def _lattice(shape: Shape, wraps: bool, directed: bool) -> Iterator[tuple[int, int, int]]:
    """Each member to the next along every axis; the first axis runs fastest."""
    strides = [math.prod(shape[:axis]) for axis in range(len(shape))]
    for index in range(math.prod(shape)):
        for axis, (side, stride) in enumerate(zip(shape, strides, strict=True)):
            if index // stride % side < side - 1:
                yield index, index + stride, axis
            # Across two members, the wrap would be the same two-way link again.
            elif wraps and side > (1 if directed else 2):
                yield index, index - (side - 1) * stride, axis
