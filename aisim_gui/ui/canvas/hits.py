"""What lies under the pointer on the chip, and the tooltip that describes it."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF

from aisim_gui.analysis.result import Result
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.selection import Selection
from aisim_gui.ui.canvas.floorplan_item import FloorplanItem
from aisim_gui.ui.canvas.scene import Camera, Scene
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.viewmodel.colour_mode import Tint
from aisim_gui.viewmodel.inspector.descriptions import SOURCES, describe_group, describe_place
from aisim_gui.viewmodel.inspector.router_facts import occupancy_facts


@dataclass(frozen=True)
class Hit:
    """The item under the pointer: a block, or one direction of a link.

    A `solid` block is a node or a closed group. Only such a block can be picked as an end of a transfer.
    """

    block: int | None = None
    hop: int | None = None
    solid: bool = False

    def names(self, scene: Scene) -> list[str]:
        """List the part's names. A two-way link has two."""
        fabric = scene.chip.fabric
        if self.hop is not None:
            return [fabric.names[self.hop], *(name for *_, name in fabric.link_at(self.hop).directions())]
        return [scene.floorplan.names[self.block]] if self.block else []


def hit_at(scene: Scene, camera: Camera, item: FloorplanItem, point: QPointF) -> Hit:
    block = scene.block_at(camera, point.x(), point.y())
    if block is not None and not scene.is_open(camera, block):
        return Hit(block, solid=True)
    if (stroke := scene.stroke_at(camera, point.x(), point.y(), item.painter.stroke_loads)) is not None:
        hops = scene.hops_along(stroke)
        return Hit(hop=int(hops[item.painter.place_loads[hops].argmax()]))
    return Hit(block)


def hit_tip(hit: Hit, scene: Scene, result: Result | None, selection: Selection, tint: Tint | None) -> str:
    place = hit.hop if hit.block is None else int(scene.floorplan.place[hit.block])
    if place is None or place < 0:
        about = describe_group(scene.chip, result, hit.block or ROOT)
        facts, hint = about.sections.get("In this run", []), "Double-click to drill in"
    else:
        about = describe_place(scene.chip, result, place, selection.window_ns)
        facts = [fact for name, section in about.sections.items() if name != SOURCES for fact in section if fact.value]
        hint = "Double-click to open its die" if "open-die" in about.commands else ""
        # Energy is among the facts already.
        if tint and tint.column != "energy_pj" and not np.isnan(value := tint.values[place]):
            direction = (" faster" if value < 0 else " slower") * tint.diverges
            hint = f"{tint.title}: {format_time(abs(value))}{direction}"
    if result and (at_ns := selection.playhead_ns) is not None:
        places = np.array([place]) if hit.block is None else scene.floorplan.nodes_in(hit.block)
        facts = occupancy_facts(scene.chip, result, places, at_ns) or facts
    return tooltip(about.title, about.subtitle, *(f"{fact.label}: {fact.value}" for fact in facts), hint)
