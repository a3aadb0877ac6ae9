"""Writing a chip's picture into its text, as positions and sizes, so that an edit moves nothing else."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from aisim_gui.design.edits.frame import Frame, centres_of, sizes_of
from aisim_gui.design.edits.source import Entry, Source
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.files.yaml_edits import NotInPlaceError
from aisim_gui.spec.files.yaml_outline import KeyPath, Outline
from aisim_gui.spec.topology.overrides import POSITION, SHIFT, SIZE
from aisim_gui.spec.topology.topology import Point

# A node may end up this share of the snapping grid from where it was drawn.
_TOLERANCE_STEPS = 0.25


def pinned(source: Source) -> Source:
    """Give every node the position and size that it is drawn with. A chip that is drawn to scale stays as it is."""
    topology, plan = source.topology, source.floorplan
    if (frame := source.frame).is_to_scale:
        return source
    boxes = plan.boxes[plan.block_of_node]
    rows = zip(topology.nodes.values(), frame.to_mm(centres_of(boxes)), sizes_of(boxes) * frame.scale, strict=True)
    nodes = {
        node.id: node._replace(pos_mm=tuple(at.tolist()), spec=node.spec.model_copy(update={SIZE: frame.rounded(size)}))
        for node, at, size in rows
    }
    wanted = replace(topology, nodes=nodes)

    def draft(outline: Outline) -> None:
        _Pinner(source, frame, outline, {name: (node.pos_mm, node.spec.size_mm) for name, node in nodes.items()}).pin()
        source.drop_changes(outline, lambda change: change.key in (POSITION, SHIFT, SIZE))

    return source.rewritten(wanted, lambda: source.after(draft), tolerance_mm=frame.step_mm * _TOLERANCE_STEPS)


class _Pinner:
    """Pins each template as its first instance is drawn."""

    def __init__(
        self, source: Source, frame: Frame, outline: Outline, drawn: dict[str, tuple[Point | None, Point | None]]
    ) -> None:
        self._plan, self._frame, self._outline, self._drawn = source.floorplan, frame, outline, drawn
        self._entries = defaultdict[KeyPath, list[Entry]](list)
        for entry in source.entries:
            self._entries[entry.path[:-2]].append(entry)
        self._offsets_mm: dict[str, dict[str, Floats]] = {}  # template -> relative id -> offset from the origin

    def pin(self, body: KeyPath = (), scope: str = "", origin_mm: Floats | float = 0.0) -> None:
        for entry in self._entries[body]:
            copies = [copy for copy in entry.copies if copy.scope == scope]
            points_mm: dict[int, Floats] = {}
            for copy in copies:
                drawn = {name[len(copy.name) :]: self._drawn[name] for name in copy.nodes if name in self._drawn}
                at_mm = {name: np.array(position) for name, (position, _) in drawn.items()}
                if drawn and entry.template is None:
                    if not points_mm:
                        self._write(entry, SIZE, drawn[""][1], getattr(entry.placement, SIZE, None))
                    points_mm[copy.index] = at_mm[""] - origin_mm
                elif drawn and entry.template:
                    if entry.template not in self._offsets_mm:
                        own_mm = self._origin_of(copy.name, copy.origin_mm)
                        self._offsets_mm[entry.template] = {name: at - own_mm for name, at in at_mm.items()}
                        self.pin(("templates", entry.template), f"{copy.name}.", own_mm)
                    offsets_mm = self._offsets_mm[entry.template]
                    if common := [at - offsets_mm[name] for name, at in at_mm.items() if name in offsets_mm]:
                        points_mm[copy.index] = np.median(common, axis=0) - origin_mm
            if points_mm:
                self._place(entry, points_mm)

    def _origin_of(self, group: str, given_mm: Point | None) -> Floats:
        """Choose an instance's origin: its own if that is inside its box, and otherwise the box's centre."""
        low_mm, high_mm = self._frame.to_mm(self._plan.boxes[self._plan.group_named[group]].reshape(2, 2))
        is_inside = given_mm is not None and (low_mm <= given_mm).all() and (given_mm <= high_mm).all()
        return np.array(given_mm if is_inside else self._frame.rounded((low_mm + high_mm) / 2))

    def _place(self, entry: Entry, points_mm: dict[int, Floats]) -> None:
        """Write the `pos_mm` and `pitch_mm` that fit the first copies."""
        placement = entry.placement
        unit = placement.model_copy(update={POSITION: (0.0, 0.0), "pitch_mm": (1.0, 1.0)})
        steps, points = np.array([unit.position_mm(index) for index in points_mm]), np.array(list(points_mm.values()))
        pitch_mm = np.zeros(2)
        for axis in (0, 1):
            if len(others := np.flatnonzero(steps[:, axis] != steps[0, axis])):
                pitch_mm[axis] = (points[others[0]] - points[0])[axis] / (steps[others[0]] - steps[0])[axis]
        self._write(entry, POSITION, self._frame.rounded(points[0] - steps[0] * pitch_mm), placement.pos_mm)
        if len(points) > 1:
            pitch = self._frame.rounded(pitch_mm, finer=int(math.log10(steps.max() * 3)))
            self._write(entry, "pitch_mm", pitch, placement.pitch_mm)

    def _write(self, entry: Entry, key: str, value: Point | None, old: Point | None) -> None:
        if value and (old is None or math.dist(old, value) > self._frame.step_mm / 100):
            try:
                self._outline.set((*entry.path, key), value)
            except NotInPlaceError:  # an alias, which `changes` will place
                return
