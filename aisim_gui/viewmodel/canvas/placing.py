"""Where moved and new blocks land: snapped to the grid and to their neighbours, and clear of every other block.

The layout spreads a whole group apart if two of its children overlap, so an edit must never make them overlap. All
lengths are in floorplan units.
"""

from dataclasses import dataclass

import numpy as np

from aisim_gui.design.edits.frame import centres_of, sizes_of
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Flags, Floats, Ints

_SEARCH_RINGS = 12
# More boxes or groups than this are treated as one box, or sampled, so that a drag stays smooth.
_MAX_SEPARATE = 24
_MAX_PAIRS = 1_000_000
# Positions are rounded when they are written, so boxes keep this share of their shorter side apart.
_CLEARANCE = 0.04
# A group's margins grow with its content, by somewhat more than in proportion.
_MARGIN_SLACK = 1.15


@dataclass(frozen=True)
class Load:
    """The boxes that move together inside one group. `blocks` are those that they leave, so none for a new part."""

    group: int
    boxes: Floats
    blocks: Ints


def loads_of(plan: Floorplan, blocks: Ints, copied: bool = False) -> list[Load]:
    """Split blocks by their group. Copies leave their originals behind."""
    parents = plan.parent[blocks]
    own = [blocks[parents == group] for group in np.unique(parents)[:_MAX_SEPARATE]]
    return [Load(int(plan.parent[each[0]]), plan.boxes[each], each[:0] if copied else each) for each in own]


def outermost(plan: Floorplan, blocks: Ints) -> Ints:
    """Drop the blocks that are inside others of them."""
    is_given, is_inside = np.zeros((2, len(plan.parent)), dtype=bool)
    is_given[blocks] = True
    for level in plan.levels:
        is_inside[level] = is_inside[plan.parent[level]] | is_given[plan.parent[level]]
    return blocks[~is_inside[blocks]]


def bounds_of(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def snapped(point: Floats, grid_origin: Floats, step: float, others: Floats, reach: float) -> Floats:
    """Snap a centre to the row or column of one of the `others` within `reach`, and otherwise to the grid."""
    result: Floats = grid_origin + np.round((point - grid_origin) / step) * step
    for axis in (0, 1) if len(others) else ():
        nearest = others[np.abs(others[:, axis] - point[axis]).argmin(), axis]
        result[axis] = nearest if abs(nearest - point[axis]) <= reach else result[axis]
    return result


def guides(point: Floats, others: Floats, tolerance: float) -> Floats:
    """Return a line from a centre to the nearest of the `others` in its row, and another for its column."""
    lines = []
    for axis in (0, 1):
        if len(in_line := others[np.abs(others[:, axis] - point[axis]) <= tolerance]):
            lines.append([*point, *in_line[np.abs(in_line - point).sum(axis=1).argmin()]])
    return np.array(lines).reshape(-1, 4)


def nearest_free(plan: Floorplan, loads: list[Load], offset: Floats, step: float) -> Floats | None:
    """Return the offset nearest to `offset`, in whole steps, at which the loads overlap nothing."""
    if is_free(plan, loads, offset[None])[0]:
        return offset
    side = float(sizes_of(bounds_of(loads[0].boxes)).max())
    rings = np.arange(-_SEARCH_RINGS, _SEARCH_RINGS + 1) * step * max(round(side / 6 / step), 1)
    around = np.stack(np.meshgrid(rings, rings), axis=-1).reshape(-1, 2)
    offsets = offset + around[np.argsort(np.hypot(*around.T), kind="stable")]
    free = offsets[is_free(plan, loads, offsets)]
    return free[0] if len(free) else None


def beside(plan: Floorplan, loads: list[Load], step: float) -> Floats | None:
    """Return the offset of a copy: just right of its original or below it if there is room, or else further right."""
    whole = bounds_of(np.vstack([load.boxes for load in loads]))
    gap = 0.35 * sizes_of(loads[0].boxes).min()
    across, down = np.ceil((sizes_of(whole) + gap) / step) * step
    to_edge = np.ceil((plan.boxes[ROOT, 2] - whole[0] + gap) / step) * step
    offsets = np.array([(across, 0), (0, down), (-across, 0), (0, -down)])
    if len(free := offsets[is_free(plan, loads, offsets)]):
        return np.array(free[0])
    if (near := nearest_free(plan, loads, offsets[0], step)) is not None:
        return near
    return np.array([to_edge, 0.0]) if all(load.group == ROOT for load in loads) else None


def is_free(plan: Floorplan, loads: list[Load], offsets: Floats) -> Flags:
    """Tell for each offset whether the loads clear their siblings, and the groups that they enlarge clear theirs."""
    free = np.ones(len(offsets), dtype=bool)
    for load in loads:
        own = load.boxes if len(load.boxes) <= _MAX_SEPARATE else bounds_of(load.boxes)[None]
        group, leaving = load.group, load.blocks
        boxes = own[None] + np.tile(offsets, 2)[:, None] + np.array([-1, -1, 1, 1]) * _CLEARANCE * sizes_of(own).min()
        while True:
            children = plan.children(group)
            staying = plan.boxes[children[~np.isin(children, leaving)]]
            free &= ~_overlaps(boxes, staying)
            if group == ROOT:
                break
            boxes = _group_boxes(plan.boxes[group], bounds_of(plan.boxes[children]), boxes, staying)[:, None]
            group, leaving = int(plan.parent[group]), np.array([group])
    return free


def _overlaps(boxes: Floats, others: Floats) -> Flags:
    """Tell for each row of `boxes` whether any box in it overlaps one of the `others`."""
    region = bounds_of(boxes.reshape(-1, 4))
    others = others[(others[:, :2] < region[2:]).all(axis=1) & (others[:, 2:] > region[:2]).all(axis=1)]
    if len(boxes) > 1 and boxes.size // 4 * len(others) > _MAX_PAIRS:
        return np.ones(len(boxes), dtype=bool)  # too crowded to search
    left, top, right, bottom = np.moveaxis(boxes, 2, 0)[..., None]
    meets = (left < others[:, 2]) & (top < others[:, 3]) & (right > others[:, 0]) & (bottom > others[:, 1])
    return np.asarray(meets.any(axis=(1, 2)))


def _group_boxes(box: Floats, content: Floats, moved: Floats, staying: Floats) -> Floats:
    """Estimate a group's box for each row of `moved`, from its present `box` around its present `content`."""
    low, high = moved[..., :2].min(axis=1), moved[..., 2:].max(axis=1)
    if len(staying):
        low, high = np.minimum(low, staying[:, :2].min(axis=0)), np.maximum(high, staying[:, 2:].max(axis=0))
    growth = np.sqrt((high - low).prod(axis=1) / sizes_of(content).prod())
    grown: Floats = np.hstack([low, high]) + (box - content) * np.maximum(growth, 1)[:, None] ** _MARGIN_SLACK
    return grown


def centres_in_line(plan: Floorplan, visible: Ints, moving: Ints, are_groups: bool) -> Floats:
    """Return the centres that a block may line up with: those of the visible nodes, or groups, that stay."""
    blocks = visible[((plan.place[visible] < 0) == are_groups) & (visible != ROOT)]
    if len(moving):
        blocks = blocks[np.isin(blocks, outermost(plan, np.concatenate([blocks, moving]))) | are_groups]
    return centres_of(plan.boxes[blocks[~np.isin(blocks, moving)]])
