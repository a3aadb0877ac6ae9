"""Places sibling blocks that have no positions, as a lattice if their links form one, and otherwise in tiers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from aisim_gui.spec.topology.topology import Point

_GAP = 0.45
_WIDE_ASPECT = 2.2
_MAX_ROW_LENGTH = 8
_MAX_TREE_ROW_LENGTH = 64
_MAX_CIRCLE_PIECES = 32
_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


class Role(IntEnum):
    """A block's role in traffic. Tiers are drawn from top to bottom in this order."""

    SENDER = 0
    FORWARDER = 1
    MEMORY = 2


@dataclass(frozen=True, slots=True)
class Piece:
    size: Point
    role: Role
    linked_outside: bool = False


Neighbours = list[set[int]]


def arranged(pieces: Sequence[Piece], neighbours: Neighbours) -> list[Point]:
    """Return a centre for each piece, so that no pieces overlap."""
    for hub, piece in enumerate(pieces):
        if piece.linked_outside and _is_small_star(hub, neighbours):
            return _tile(pieces, hub)
    return _lattice_of_tiles(pieces, neighbours) or _lattice(pieces, neighbours) or _tiers(pieces, neighbours)


def _is_small_star(hub: int, neighbours: Neighbours) -> bool:
    spokes = len(neighbours) - 1
    return 1 <= spokes <= len(_CORNERS) and len(neighbours[hub]) == spokes and sum(map(len, neighbours)) == 2 * spokes


def _tile(pieces: Sequence[Piece], hub: int) -> list[Point]:
    """Place the other pieces at the hub's corners, which keeps its row and column free for links to other tiles."""
    across, down = _pitch(pieces)
    others = sorted((index for index in range(len(pieces)) if index != hub), key=lambda index: pieces[index].role)
    centres = {index: (x * across, y * down * 0.75) for index, (x, y) in zip(others, _CORNERS, strict=False)}
    return [centres.get(index, (0.0, 0.0)) for index in range(len(pieces))]


def _lattice_of_tiles(pieces: Sequence[Piece], neighbours: Neighbours) -> list[Point] | None:
    """Lay out a mesh or ring of routers with their attached nodes, where the file does not group them as tiles."""
    clusters = _hubs_with_their_leaves(neighbours)
    if sum(len(cluster) > 1 for cluster in clusters) < 2:
        return None
    inner, boxes = [], []
    for cluster in clusters:
        members = [pieces[member] for member in cluster]
        small = len(cluster) <= len(_CORNERS) + 1
        inner.append(_tile(members, 0) if small else _tiers(members, _subgraph(cluster, neighbours)))
        boxes.append(bounds([member.size for member in members], inner[-1]))
    # Tiles are positioned by their hubs, so the hubs line up whatever is attached to each.
    hubs = [at[0] for at in inner]
    reach = [(x - box[0], y - box[1], box[2] - x, box[3] - y) for (x, y), box in zip(hubs, boxes, strict=True)]
    left, top, right, bottom = (max(side) for side in zip(*reach, strict=True))
    tiles = [Piece((left + right, top + bottom), Role.FORWARDER)] * len(clusters)
    if (places := _lattice(tiles, _subgraph([cluster[0] for cluster in clusters], neighbours))) is None:
        return None
    centres: list[Point] = [(0.0, 0.0)] * len(pieces)
    for cluster, at, (hub_x, hub_y), (x, y) in zip(clusters, inner, hubs, places, strict=True):
        for member, (inner_x, inner_y) in zip(cluster, at, strict=True):
            centres[member] = x + inner_x - hub_x, y + inner_y - hub_y
    return centres


def bounds(sizes: Sequence[Point], centres: Sequence[Point]) -> tuple[float, float, float, float]:
    """Return the left, top, right and bottom of the box around all the boxes."""
    boxes = [(x - w / 2, y - h / 2, x + w / 2, y + h / 2) for (w, h), (x, y) in zip(sizes, centres, strict=True)]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _subgraph(members: list[int], neighbours: Neighbours) -> Neighbours:
    number = {member: position for position, member in enumerate(members)}
    return [{number[other] for other in neighbours[member] if other in number} for member in members]


def _hubs_with_their_leaves(neighbours: Neighbours) -> list[list[int]]:
    if _is_chain(neighbours):
        return []
    hub_of = {
        piece: min(near) for piece, near in enumerate(neighbours) if len(near) == 1 and len(neighbours[min(near)]) > 1
    }
    clusters = {piece: [piece] for piece in range(len(neighbours)) if piece not in hub_of}
    for leaf, hub in hub_of.items():
        clusters[hub].append(leaf)
    return list(clusters.values())


def _strides(neighbours: Neighbours) -> set[int]:
    return {other - piece for piece, near in enumerate(neighbours) for other in near if other > piece}


def _is_chain(neighbours: Neighbours) -> bool:
    return _strides(neighbours) == {1}


def _pitch(pieces: Sequence[Piece]) -> Point:
    width, height = (max(piece.size[axis] for piece in pieces) for axis in (0, 1))
    gap = _GAP * min(width, height)
    return width + gap, height + gap


def _lattice(pieces: Sequence[Piece], neighbours: Neighbours) -> list[Point] | None:
    """Lay out a line, ring, mesh, torus or clique, recognised from the index differences of linked pieces."""
    count, strides, (across, down) = len(pieces), _strides(neighbours), _pitch(pieces)
    if strides == {1}:
        return [(0.0, step * down) if across > _WIDE_ASPECT * down else (step * across, 0.0) for step in range(count)]
    if count > 3 and strides == {1, count - 1}:
        half = math.ceil(count / 2)
        return [(step * across, 0.0) if step < half else ((count - 1 - step) * across, down) for step in range(count)]
    if 2 < count <= _MAX_CIRCLE_PIECES and all(len(near) == count - 1 for near in neighbours):
        radius = math.hypot(across, down) / (2 * math.sin(math.pi / count))
        angles = (2 * math.pi * step / count for step in range(count))
        return [(radius * math.sin(angle), -radius * math.cos(angle)) for angle in angles]
    for columns in sorted(strides - {1}, reverse=True):
        wraps = {1, columns, columns - 1, count - columns}
        fits = count % columns == 0 and 1 in strides and strides <= wraps
        if fits and all(
            piece // columns == other // columns or piece % columns == other % columns
            for piece, near in enumerate(neighbours)
            for other in near
        ):
            return [(step % columns * across, step // columns * down) for step in range(count)]
    return None


def _tier_members(pieces: Sequence[Piece], neighbours: Neighbours) -> list[list[int]]:
    """Return the tiers: senders, then forwarders by their distance from a sender, then memories."""
    by_role = [[index for index, piece in enumerate(pieces) if piece.role == role] for role in Role]
    tiers, unplaced = [by_role[Role.SENDER]], set(by_role[Role.FORWARDER])
    while unplaced:
        reached = {other for piece in tiers[-1] for other in neighbours[piece]} & unplaced or set(unplaced)
        tiers.append(sorted(reached))
        unplaced -= reached
    return [tier for tier in (*tiers, by_role[Role.MEMORY]) if tier]


def _tiers(pieces: Sequence[Piece], neighbours: Neighbours) -> list[Point]:
    centres: dict[int, Point] = {}
    top = widest = 0.0
    tiers = _tier_members(pieces, neighbours)
    # Wrapping a tier of a tree with several branches would tangle them.
    branches = any(len(tier) > 1 for tier in tiers[1:])
    for tier in tiers:
        # Put each piece under the pieces that it is linked to, which avoids crossings.
        above = {piece: [centres[other][0] for other in neighbours[piece] if other in centres] for piece in tier}
        tier.sort(key=lambda piece: round(sum(above[piece]) / max(len(above[piece]), 1), 6))
        across, down = _pitch([pieces[piece] for piece in tier])
        columns = len(tier)
        if columns > (_MAX_TREE_ROW_LENGTH if branches else _MAX_ROW_LENGTH) or across > _WIDE_ASPECT * down:
            rows = max(round(math.sqrt(len(tier) * across / down / _WIDE_ASPECT)), 1)
            columns = math.ceil(len(tier) / rows)
        widest = max(widest, across * columns)
        across = widest / columns
        for first in range(0, len(tier), columns):
            row = tier[first : first + columns]
            for column, piece in enumerate(row):
                centres[piece] = (column - (len(row) - 1) / 2) * across, top + down / 2
            top += down
        top += max(_GAP * down, widest * 0.08)
    return [centres[piece] for piece in range(len(pieces))]
