"""How a floorplan's picture relates to positions in mm, and to the picture of the same chip before an edit."""

import math
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.topology.topology import Point, Topology

_MAX_SAMPLED_BLOCKS = 256


def centres_of(boxes: Floats) -> Floats:
    centres: Floats = (boxes[..., :2] + boxes[..., 2:]) / 2
    return centres


def sizes_of(boxes: Floats) -> Floats:
    sizes: Floats = boxes[..., 2:] - boxes[..., :2]
    return sizes


@dataclass(frozen=True)
class Frame:
    """The mapping from a floorplan to millimetres: position in mm = position in the floorplan × scale + shift.

    The frame `fits` if it maps every node to its `pos_mm`. Otherwise it gives the positions at which `pinned` fixes the
    nodes. A chip `is_to_scale` if every node also has its `size_mm`, so that the layout has nothing left to choose.
    `step_mm` is the snapping grid: a round number that suits the smallest node.
    """

    scale: float
    shift_mm: Floats
    fits: bool
    is_to_scale: bool
    step_mm: float

    @classmethod
    def of(cls, topology: Topology, plan: Floorplan) -> "Frame":
        nodes, boxes = topology.nodes.values(), plan.boxes[plan.block_of_node]
        given_mm = np.array([node.pos_mm or (math.nan, math.nan) for node in nodes])
        sized = sum(node.spec.size_mm is not None for node in nodes) / len(nodes)
        scale, shifts_mm = (1.0, given_mm - centres_of(boxes)) if sized >= 0.5 else _fit_outermost(plan, given_mm)
        known = shifts_mm[~np.isnan(shifts_mm[:, 0])]
        shift_mm = np.median(known, axis=0) if len(known) else -centres_of(boxes).min(axis=0) * scale
        fits = bool(np.abs(centres_of(boxes) * scale + shift_mm - given_mm).max() < 1e-5)
        return cls(scale, shift_mm, fits, fits and sized == 1, round_step(float(sizes_of(boxes).min()) * scale / 2))

    def to_mm(self, points: Floats) -> Floats:
        return points * self.scale + self.shift_mm

    def to_plan(self, points_mm: Floats) -> Floats:
        return (points_mm - self.shift_mm) / self.scale

    def rounded(self, pair_mm: Floats, finer: int = 0) -> Point:
        """Round a position or size to the few digits that a person would type."""
        digits = 1 - math.floor(math.log10(self.step_mm)) + finer
        return round(float(pair_mm[0]), digits) + 0.0, round(float(pair_mm[1]), digits) + 0.0


def round_step(at_most: float) -> float:
    """Return the largest of 1, 2 and 5 times a power of ten that does not exceed a number."""
    power = 10.0 ** math.floor(math.log10(at_most * 1.001))
    return max(factor * power for factor in (1, 2, 5) if factor * power <= at_most * 1.001)


def _fit_outermost(plan: Floorplan, given_mm: Floats) -> tuple[float, Floats]:
    """Return the scale that fits the outermost blocks to their positions, and the shift of each block."""
    group = ROOT
    while plan.child_count[group] == 1 and plan.place[plan.children(group)[0]] < 0:
        group = int(plan.children(group)[0])
    blocks, in_order = plan.children(group), given_mm[plan.nodes_in_order]
    low, high = (extreme.reduceat(in_order, plan.first_node[blocks]) for extreme in (np.fmin, np.fmax))
    middles_mm, centres = (low + high) / 2, centres_of(plan.boxes[blocks])
    known = ~np.isnan(middles_mm[:, 0])
    spans = [float(np.ptp(each[known], axis=0).max()) if known.any() else 0 for each in (middles_mm, centres)]
    scale = spans[0] / spans[1] if all(spans) else 1.0
    return scale, middles_mm - centres * scale


@dataclass(frozen=True)
class Alignment:
    """The mapping that best lays an earlier floorplan over a later one: later = earlier × scale + shift.

    `drifts` says how far each sampled node is from its old place even so, as a share of its shorter side.
    """

    scale: float
    shift: Floats
    drifts: Floats

    @classmethod
    def of(cls, earlier: Floorplan, later: Floorplan, place_of_node: dict[str, int]) -> "Alignment | None":
        """Align two floorplans by their common nodes. `place_of_node` numbers the nodes of the later one."""
        sample: Ints = earlier.block_of_node[:: len(earlier.block_of_node) // _MAX_SAMPLED_BLOCKS + 1]
        pairs = [(block, place) for block in sample if (place := place_of_node.get(earlier.names[block])) is not None]
        if not pairs:
            return None
        blocks, places = np.array(pairs).T
        old, new = earlier.boxes[blocks], later.boxes[later.block_of_node[places]]
        scale = float(np.median(sizes_of(new) / sizes_of(old)))
        shifts = centres_of(new) - centres_of(old) * scale
        # The shift that most nodes agree on. A median would split the difference when half of them have moved.
        apart = np.abs(shifts[:, None] - shifts).max(axis=2) / sizes_of(new).min(axis=1)
        best = int((apart < 0.05).sum(axis=1).argmax())
        return cls(scale, shifts[best], apart[best])
