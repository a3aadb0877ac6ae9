"""What is asked of a chip beside its file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from aisim_gui.spec.calibration import load_calibration, overlaid
from aisim_gui.spec.topology import Topology
from aisim_gui.study.loading import Corrections, Found


@dataclass(frozen=True)
class Options:
    """`gpus` sizes a system, and `assume` corrects an import. `datasheet` drops the chip's own measured figures."""

    gpus: int | None = None
    overrides: tuple[str, ...] = ()
    assume: Corrections = field(default_factory=dict)
    calibrations: tuple[Path, ...] = ()
    datasheet: bool = False

    def topology_of(self, found: Found) -> Topology:
        topology = found.topology(self.gpus, self.overrides)
        if self.datasheet:
            topology = replace(topology, collectives=())
        for path in self.calibrations:
            topology = replace(topology, collectives=overlaid(topology.collectives, load_calibration(path)))
        return topology
