"""Leading one link past the blocks that are in its way. A line is x0, y0, x1, y1, as a box is."""

import numpy as np

from aisim_gui.spec.core.columns import Flags, Floats, Ints

# As shares of a block's narrower side: how near a line may come, and how wide a detour swings.
_NEAREST, _SWING = 0.04, 0.2
_MOST_PASSED = 10
# Lanes beside a link, as multiples of the one asked for, the best first.
_LANES = np.outer([1, 0.85, 1.2, 1.4, 1.6, 1.85, 2.1, 2.4, 2.8, 3.2], [1, -1]).ravel()
_TESTS_AT_ONCE = 50_000


def sidestepped(starts: Floats, stops: Floats, aside: Floats) -> Floats:
    """Four points for each link: out to one side, along, and back in."""
    lengths = np.maximum(np.hypot(*(stops - starts).T), 1e-12)
    forward = (stops - starts) / lengths[:, None]
    sideways = forward[:, ::-1] * (-1, 1) * aside[:, None]
    lead = forward * np.minimum(0.4 * np.abs(aside), lengths / 3)[:, None]
    return np.stack([starts, starts + sideways + lead, stops + sideways - lead, stops], axis=1)


def crossings(lines: Floats, boxes: Floats) -> Flags:
    """For each line and each box, whether they meet."""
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
    """The nodes of a group, and the lines in it. `own` are the rows of the two nodes that a link ends at."""

    def __init__(self, boxes: Floats, lines: Floats) -> None:
        self._boxes, self._swings, self._lines = _grown(boxes, _NEAREST), _grown(boxes, _SWING), lines

    def block(self, lines: Floats, own: Ints) -> Flags:
        blocked, step = np.zeros(len(lines), dtype=bool), max(_TESTS_AT_ONCE // len(self._boxes), 1)
        for first in range(0, len(lines), step):
            met = crossings(lines[first : first + step], self._boxes)
            np.put_along_axis(met, own[first : first + step], False, axis=1)
            blocked[first : first + step] = met.any(axis=1)
        return blocked

    def beside(self, line: Floats, own: Ints, aside: float) -> Floats:
        """The points of a long link, in the nearest lane that is free of blocks and of other links."""
        count = len(_LANES)
        paths = sidestepped(np.tile(line[:2], (count, 1)), np.tile(line[2:], (count, 1)), _LANES * aside)
        low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
        near = (self._boxes[:, 2:] > low).all(axis=1) & (self._boxes[:, :2] < high).all(axis=1)
        near[own] = False
        faults = crossings(_lines_along(paths), self._boxes[near]).reshape(count, -1).sum(axis=1)
        forward = (line[2:] - line[:2]) / np.hypot(*(line[2:] - line[:2]))
        others = self._lines.reshape(-1, 2, 2) - line[:2]
        along, across = others @ forward, others @ (forward[::-1] * (-1, 1))
        middle = np.hypot(*(line[2:] - line[:2])) / 2
        taken = across[(np.abs(along.mean(axis=1) - middle) < middle) & np.isclose(across[:, 0], across[:, 1]), 0]
        faults += (np.abs(_LANES[:, None] * aside - taken) < 0.3 * abs(aside)).any(axis=1)
        points: Floats = paths[faults.argmin()]
        self._lines = np.vstack([self._lines, points[1:3].ravel()])
        return points

    def around(self, line: Floats, own: Ints) -> Floats:
        """The points of the shortest way past the corners of blocks, or the line itself if there are too many."""
        points, passed = line.reshape(2, 2), np.zeros(len(self._boxes), dtype=bool)
        while True:
            met = np.asarray(crossings(_lines_along(points), self._boxes).any(axis=0))
            met[own] = False
            if not met.any():
                return points
            passed |= met
            if passed.sum() > _MOST_PASSED or (way := self._shortest(line, passed)) is None:
                return line.reshape(2, 2)
            points = way

    def _shortest(self, line: Floats, passed: Flags) -> Floats | None:
        corners = self._swings[passed][:, [0, 1, 2, 1, 0, 3, 2, 3]]
        points = np.vstack([line.reshape(2, 2), corners.reshape(-1, 2)])
        count = len(points)
        legs = np.hstack([points.repeat(count, axis=0), np.tile(points, (count, 1))])
        lengths = np.hypot(*(legs[:, 2:] - legs[:, :2]).T)
        lengths += 0.01 * lengths[1]  # the price of a bend
        lengths[crossings(legs, self._boxes[passed]).any(axis=1)] = np.inf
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
