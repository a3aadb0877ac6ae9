"""Draws one link around the blocks in its way. Lines and boxes are both stored as x0, y0, x1, y1."""

import numpy as np

from aisim_gui.spec.core.columns import Flags, Floats, Ints

# As fractions of a block's shorter side: how close a line may come, and how much room a detour leaves.
_MIN_CLEARANCE, _DETOUR_CLEARANCE = 0.04, 0.2
_MAX_BLOCKS_PASSED = 10
# The offsets of the lanes beside a link, best first, as multiples of the requested offset.
_LANES = np.outer([1, 0.85, 1.2, 1.4, 1.6, 1.85, 2.1, 2.4, 2.8, 3.2], [1, -1]).ravel()
_TESTS_PER_BATCH = 50_000


def offset_paths(starts: Floats, stops: Floats, aside: Floats) -> Floats:
    """Return four points for each link, which go out to one side, run parallel to the link, and come back."""
    lengths = np.maximum(np.hypot(*(stops - starts).T), 1e-12)
    forward = (stops - starts) / lengths[:, None]
    sideways = forward[:, ::-1] * (-1, 1) * aside[:, None]
    lead = forward * np.minimum(0.4 * np.abs(aside), lengths / 3)[:, None]
    return np.stack([starts, starts + sideways + lead, stops + sideways - lead, stops], axis=1)


def crossings(lines: Floats, boxes: Floats) -> Flags:
    """Return, for each line and each box, whether they intersect."""
    (x, y), (dx, dy) = (lines[:, :2] + lines[:, 2:]).T[..., None] / 2, (lines[:, 2:] - lines[:, :2]).T[..., None] / 2
    (box_x, box_y), (wide, high) = (boxes[:, :2] + boxes[:, 2:]).T / 2, (boxes[:, 2:] - boxes[:, :2]).T / 2
    x, y = x - box_x, y - box_y
    meet: Flags = (np.abs(x) < wide + np.abs(dx)) & (np.abs(y) < high + np.abs(dy))
    meet &= np.abs(x * dy - y * dx) <= wide * np.abs(dy) + high * np.abs(dx)
    return meet


def _grown(boxes: Floats, share: float) -> Floats:
    grown: Floats = boxes + share * (boxes[:, 2:] - boxes[:, :2]).min(axis=1, keepdims=True) * (-1, -1, 1, 1)
    return grown


def _lines_along(points: Floats) -> Floats:
    return np.concatenate([points[..., :-1, :], points[..., 1:, :]], axis=-1).reshape(-1, 4)


class Obstacles:
    """The node boxes and the lines inside a group. In each method, `own` gives the rows of a link's two end nodes."""

    def __init__(self, boxes: Floats, lines: Floats) -> None:
        self._boxes, self._detour_boxes, self._lines = (
            _grown(boxes, _MIN_CLEARANCE),
            _grown(boxes, _DETOUR_CLEARANCE),
            lines,
        )

    def are_blocked(self, lines: Floats, own: Ints) -> Flags:
        blocked, step = np.zeros(len(lines), dtype=bool), max(_TESTS_PER_BATCH // len(self._boxes), 1)
        for first in range(0, len(lines), step):
            met = crossings(lines[first : first + step], self._boxes)
            np.put_along_axis(met, own[first : first + step], False, axis=1)
            blocked[first : first + step] = met.any(axis=1)
        return blocked

    def beside(self, line: Floats, own: Ints, aside: float) -> Floats:
        """Return the points of a long link, in the nearest lane that is free of blocks and other links."""
        count = len(_LANES)
        paths = offset_paths(np.tile(line[:2], (count, 1)), np.tile(line[2:], (count, 1)), _LANES * aside)
        low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
        near = (self._boxes[:, 2:] > low).all(axis=1) & (self._boxes[:, :2] < high).all(axis=1)
        near[own] = False
        conflicts = crossings(_lines_along(paths), self._boxes[near]).reshape(count, -1).sum(axis=1)
        forward = (line[2:] - line[:2]) / np.hypot(*(line[2:] - line[:2]))
        others = self._lines.reshape(-1, 2, 2) - line[:2]
        along, across = others @ forward, others @ (forward[::-1] * (-1, 1))
        middle = np.hypot(*(line[2:] - line[:2])) / 2
        taken = across[(np.abs(along.mean(axis=1) - middle) < middle) & np.isclose(across[:, 0], across[:, 1]), 0]
        conflicts += (np.abs(_LANES[:, None] * aside - taken) < 0.3 * abs(aside)).any(axis=1)
        points: Floats = paths[conflicts.argmin()]
        self._lines = np.vstack([self._lines, points[1:3].ravel()])
        return points

    def around(self, line: Floats, own: Ints) -> Floats:
        """Return the points of the shortest path around the blocks, or the straight line if too many are in the way."""
        points, passed = line.reshape(2, 2), np.zeros(len(self._boxes), dtype=bool)
        while True:
            met = np.asarray(crossings(_lines_along(points), self._boxes).any(axis=0))
            met[own] = False
            if not met.any():
                return points
            passed |= met
            if passed.sum() > _MAX_BLOCKS_PASSED or (way := self._shortest(line, passed)) is None:
                return line.reshape(2, 2)
            points = way

    def _shortest(self, line: Floats, passed: Flags) -> Floats | None:
        corners = self._detour_boxes[passed][:, [0, 1, 2, 1, 0, 3, 2, 3]]
        points = np.vstack([line.reshape(2, 2), corners.reshape(-1, 2)])
        count = len(points)
        segments = np.hstack([points.repeat(count, axis=0), np.tile(points, (count, 1))])
        lengths = np.hypot(*(segments[:, 2:] - segments[:, :2]).T)
        lengths += 0.01 * lengths[1]  # a penalty for each bend
        lengths[crossings(segments, self._boxes[passed]).any(axis=1)] = np.inf
        lengths = lengths.reshape(count, count)
        to_go = np.where(np.arange(count) == 1, 0.0, np.inf)
        while ((shorter := np.minimum(to_go, (lengths + to_go).min(axis=1))) < to_go).any():
            to_go = shorter
        if np.isinf(to_go[0]):
            return None
        way = [0]
        while way[-1] != 1:
            way.append(int((lengths[way[-1]] + to_go).argmin()))
        return points[way]
