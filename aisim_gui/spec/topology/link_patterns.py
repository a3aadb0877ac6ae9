"""The link entries of a topology file, and their expansion into pairs of nodes."""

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
    wrap_multiple: Count | None = None

    @property
    def patterns(self) -> list[str]:
        return [*(self.src or ()), *(self.dst or ()), *(self.among or ())]

    def wraps(self, shape: Shape) -> bool:
        return self.connect in ("ring", "torus") and not any(side % (self.wrap_multiple or 1) for side in shape)

    def spec(self) -> LinkSpec:
        given = self.model_fields_set & LinkSpec.model_fields.keys()
        return LinkSpec.model_construct(given, **{key: getattr(self, key) for key in given})


def joined_pairs(
    entry: LinkEntry, written: Record, nodes: Collection[str], grids: Mapping[str, Shape]
) -> list[tuple[str, str, int]]:
    """Expand a link entry into (source, destination, axis) triples. The axis is 0 outside a mesh or torus.

    `grids` maps each instance that a `grid:` created to the shape of that grid.
    """
    if entry.wrap_multiple and entry.connect not in ("ring", "torus"):
        raise written.error("wrap_multiple", "applies only with `connect:` ring or torus; set one of these")
    between_two = entry.connect in (None, "pairs", "all")
    for key in ("among", "shape", "axis", "backward") if between_two else ("src", "dst"):
        if getattr(entry, key) is not None:
            if between_two:
                raise written.error(
                    key, "applies only with `connect:` chain, ring, mesh, torus or full; set one of these"
                )
            raise written.error(key, f"does not apply with `connect: {entry.connect}`; list the nodes under `among`")
    if between_two:
        sources, targets = _matched_nodes(entry, ("src", "dst"), written, nodes)
        return [(src, dst, 0) for src, dst in _pair_up(sources, targets, entry, written)]
    (members,) = _matched_nodes(entry, ("among",), written, nodes)
    if entry.connect == "full":
        if (count := len(members) * (len(members) - 1) // (1 if entry.directed else 2)) > MAX_LINKS:
            raise too_many_links(count, written)
        pairs = (itertools.permutations if entry.directed else itertools.combinations)(members, 2)
        return [(src, dst, 0) for src, dst in pairs]
    shape = (len(members),) if entry.connect in ("chain", "ring") else _grid_shape(members, entry, written, grids)
    steps = _lattice(shape, wraps=entry.wraps(shape), directed=entry.directed)
    only_axis = None if entry.axis is None else "xyz".index(entry.axis)
    if only_axis is not None and only_axis >= len(shape):
        raise written.error(
            "axis", f"this {entry.connect} has no {entry.axis} axis; use {' or '.join('xyz'[: len(shape)])}"
        )
    return [
        (members[end], members[start], axis) if entry.backward else (members[start], members[end], axis)
        for start, end, axis in steps
        if only_axis in (None, axis)
    ]


def min_link_count(entry: LinkEntry, min_shape_of: Callable[[str], Shape]) -> int:
    """Return a lower bound on the number of links that an entry creates.

    `min_shape_of` returns the shape of the nodes that a pattern is certain to match.
    """
    shapes = [
        max(map(min_shape_of, patterns or [""]), key=math.prod) for patterns in (entry.src, entry.dst, entry.among)
    ]
    sources, targets, members = map(math.prod, shapes)
    if entry.connect in (None, "pairs", "all"):
        return sources * targets if entry.connect == "all" else max(sources, targets)
    if entry.connect == "full":
        return members * (members - 1) // (1 if entry.directed else 2)
    shape = (members,) if entry.connect in ("chain", "ring") else tuple(entry.shape or shapes[2])
    sides = [side for axis, side in enumerate(shape) if side and entry.axis in (None, "xyz"[axis : axis + 1])]
    return sum(members // side * (side - (not entry.wraps(shape) or side <= 2)) for side in sides)


def too_many_links(count: int, written: Record) -> InputError:
    return written.error("", f"this makes {count:,} links, past the limit of {MAX_LINKS:,}")


def no_such_node(pattern: str, key: str, written: Record, nodes: Collection[str]) -> InputError:
    return written.error(key, f"no node is called {quoted(pattern)}" + suggestion(pattern, nodes))


def _matched_nodes(entry: LinkEntry, keys: tuple[str, ...], written: Record, nodes: Collection[str]) -> list[list[str]]:
    """List the nodes that match each key's patterns. Raises InputError if a key is missing or matches nothing."""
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


def _pair_up(sources: list[str], targets: list[str], entry: LinkEntry, written: Record) -> list[tuple[str, str]]:
    sizes = f"src matches {len(sources)} nodes and dst {len(targets)}"
    if entry.connect == "pairs":
        if len(sources) != len(targets):
            raise written.error("connect", f"pairs needs equally many sources and destinations, but {sizes}")
        pairs = list(zip(sources, targets, strict=True))
    elif entry.connect is None and len(sources) > 1 and len(targets) > 1:
        raise written.error("dst", f"{sizes}; add `connect: pairs` (in order) or `connect: all` (each to each)")
    elif len(sources) * len(targets) > MAX_LINKS:
        raise too_many_links(len(sources) * len(targets), written)
    else:
        pairs = list(itertools.product(sources, targets))
    for source, target in pairs:
        if source == target:
            raise written.error("dst", f"joins {quoted(source)} to itself; a link needs two different nodes")
    return pairs


def _grid_shape(members: list[str], entry: LinkEntry, written: Record, grids: Mapping[str, Shape]) -> Shape:
    segments = members[0].split(".")
    enclosing = (".".join(segments[:length]) for length in range(1, len(segments) + 1))
    shape = tuple(entry.shape) if entry.shape else next((grids[name] for name in enclosing if name in grids), None)
    if shape is None:
        raise written.error(
            "among", "these nodes were not created by a `grid:` at this level, so add `shape: [columns, rows]`"
        )
    if math.prod(shape) != len(members):
        sides = "×".join(map(str, shape))
        raise written.error(
            "among", f"matches {len(members)} nodes, but a {sides} {entry.connect} has {math.prod(shape)}"
        )
    return shape


def _lattice(shape: Shape, wraps: bool, directed: bool) -> Iterator[tuple[int, int, int]]:
    """Yield (member, next member, axis) for every member and axis. The first axis varies fastest."""
    strides = [math.prod(shape[:axis]) for axis in range(len(shape))]
    for index in range(math.prod(shape)):
        for axis, (side, stride) in enumerate(zip(shape, strides, strict=True)):
            if index // stride % side < side - 1:
                yield index, index + stride, axis
            # On a side of two members, the wrap-around link would duplicate the two-way link.
            elif wraps and side > (1 if directed else 2):
                yield index, index - (side - 1) * stride, axis
