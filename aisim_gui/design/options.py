"""The options that change how a chip's file is read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.design.loading import Corrections, InputFile
from aisim_gui.spec.topology.calibration import load_calibration, overlaid
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.spec.topology.topology import Topology

if TYPE_CHECKING:
    from aisim_gui.spec.system import System


@dataclass(frozen=True)
class Options:
    """The options that accompany a chip's file, as the command line's flags give them.

    `gpus` sizes a system. `assume` corrects an importer's assumptions. `datasheet` ignores the chip's own measured
    collective parameters. `reloads` counts changes on disk to the other files that a run reads, such as a calibration,
    so that results from their earlier content go out of date. `engine` replaces the engine that the file chooses.
    """

    gpus: int | None = None
    overrides: tuple[str, ...] = ()
    assume: Corrections = field(default_factory=dict)
    calibrations: tuple[Path, ...] = ()
    datasheet: bool = False
    reloads: int = 0
    engine: EngineName | None = None

    def topology_of(self, found: InputFile) -> Topology:
        topology = found.topology(self.gpus, self.overrides, () if self.datasheet else None)
        if self.datasheet:
            topology = replace(topology, collectives=())
        for path in self.calibrations:
            topology = replace(topology, collectives=overlaid(topology.collectives, load_calibration(path)))
        return replace(topology, engine=self.engine) if self.engine else topology

    def sized_for(self, found: InputFile, ranks: int) -> "Options":
        """Give a system a GPU for each of a job's ranks, if it has too few and the user chose no size."""
        if not ranks or self.gpus is not None or (system := self.system_of(found)) is None:
            return self
        is_too_small = ranks > (system.node.num_gpus_per_rack or system.node.num_gpus_per_node)
        return replace(self, gpus=ranks) if is_too_small else self

    def system_of(self, found: InputFile) -> "System | None":
        """Return the system with its overrides applied, or None if the file is not a system."""
        if found.kind != "system" or found.document is None:
            return None
        from aisim_gui.spec.system import read_system, system_overrides_in, with_system_overrides

        return with_system_overrides(read_system(found.document), system_overrides_in(self.overrides))
