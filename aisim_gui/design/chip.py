"""A built design: its topology, with the graph, floorplan and planner that are derived from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.analysis.indexes.names import Names
from aisim_gui.design.design import Design
from aisim_gui.design.loading import InputFile
from aisim_gui.design.options import Options
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.arcs import Arcs
from aisim_gui.formats.traces.tiles import has_tiles
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.kinds import MEMORY_KINDS, SENDING_KINDS
from aisim_gui.spec.topology.topology import Topology

if TYPE_CHECKING:
    from aisim_gui.engine.planning.planner import Planner
    from aisim_gui.fabric.layout.floorplan import Floorplan


@dataclass(frozen=True, eq=False)
class Chip:
    topology: Topology
    input_file: InputFile
    options: Options = field(default_factory=Options)
    system_lines: dict[str, int] = field(default_factory=dict)  # the line that sets each key of the `system` section

    @classmethod
    def build(cls, input_file: InputFile, options: Options) -> "Chip":
        """Build a chip from its parsed file. Raises InputError."""
        topology = options.topology_of(input_file)
        # Only a system's parsed file is needed later, and a flat topology's can be very large.
        kept = input_file if input_file.kind == "system" else replace(input_file, document=None)
        return cls(topology, kept, options, _system_lines(input_file.document) if input_file.document else {})

    def prepare(self, earlier: "Chip | None" = None) -> None:
        """Compute the derived data now, in the worker, so that the window does not stall on it.

        If the `earlier` chip differs only in parameter values, its floorplan and indexes are reused.
        """
        if earlier and self.fabric.has_shape_of(earlier.fabric):
            names = earlier.place_names.over(self.fabric.names)
            vars(self).update(floorplan=earlier.floorplan, group_names=earlier.group_names, place_names=names)
            self.fabric.take_indexes_of(earlier.fabric)
        _ = self.floorplan, self.fabric.addresses, self.fabric.nodes_of_kind, self.fabric.nodes_by_id, self.has_tiles
        _ = self.place_names, self.group_names, self.arcs.leaving, self.arcs.entering, self.fabric.packet_overhead_bytes
        _ = self.fabric.energy_rates

    @property
    def gpus(self) -> int | None:
        """The size that a system was expanded to, or None for its default."""
        return self.options.gpus

    @property
    def path(self) -> Path:
        return self.input_file.path

    @property
    def design(self) -> Design:
        return Design(self.path, self.input_file.content, self.options)

    @property
    def system(self) -> Record | None:
        """The parsed file, if the chip is a system."""
        return self.input_file.document if self.input_file.kind == "system" else None

    @cached_property
    def has_tiles(self) -> bool:
        return has_tiles(self.topology)

    @cached_property
    def fabric(self) -> Fabric:
        return Fabric(self.topology)

    @cached_property
    def arcs(self) -> Arcs:
        return Arcs(self.fabric, None)

    @cached_property
    def floorplan(self) -> "Floorplan":
        from aisim_gui.fabric.layout.floorplan import Floorplan  # most commands draw nothing

        return Floorplan(self.fabric)

    @cached_property
    def place_names(self) -> Names:
        return Names(self.fabric.names)

    @cached_property
    def group_names(self) -> Names:
        return Names(list(self.floorplan.group_named))

    @cached_property
    def planner(self) -> "Planner":
        # The window can start without the engine.
        from aisim_gui.engine.planning.planner import Planner
        from aisim_gui.fabric.routing.router import Router

        return Planner(Router(self.fabric, arcs=self.arcs))

    def subject_of(self, block: int) -> dict[str, Any]:
        """Return the arguments of `Selection.select` for a block of the floorplan."""
        place = int(self.floorplan.place[block])
        return {"group": self.floorplan.names[block]} if place < 0 else {"place": place}

    def stand_in(self, block: int, as_target: bool) -> int:
        """Return the node that stands for a block: a group's DMA engine as a source, or its memory as a target."""
        kinds = self.floorplan.kinds_in(block)
        preferred = (*MEMORY_KINDS, *SENDING_KINDS) if as_target else SENDING_KINDS
        return int(next((kinds[kind] for kind in preferred if kind in kinds), self.floorplan.nodes_in(block))[0])


def _system_lines(document: Record) -> dict[str, int]:
    section, changes = document.get("system"), document.get("changes")
    lines = {key: section.line_of(key) for key in section} if isinstance(section, Record) else {}
    for change in map(str, changes if isinstance(changes, list) else ()):
        if change.startswith("system:"):
            lines[change.removeprefix("system:").partition("=")[0]] = document.line_of("changes")
    return lines
