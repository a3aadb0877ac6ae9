"""Calibrations: measured parameters of collectives, which replace a topology's datasheet values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import model_validator

from aisim_gui.spec.core.units import Count, GigabytesPerSecond, Nanoseconds
from aisim_gui.spec.core.validation import Format, Spec, validate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType, algorithms_for


class CollectiveCalibration(Spec):
    """The measured performance of one collective among `ranks` ranks, run as `algorithm` in `steps` steps.

    The `route_` fields are the datasheet values of the measured routes. With them, aisim can adjust the measured values
    when a link is changed. `borrowed` means that the times were derived from another collective's times.
    """

    type: CollectiveType
    ranks: Count
    algorithm: Algorithm = "ring"
    steps: Count = 1
    usable_bw_gbs: GigabytesPerSecond
    step_latency_ns: Nanoseconds
    route_bw_gbs: GigabytesPerSecond
    route_latency_ns: Nanoseconds = 0.0
    borrowed: bool = False

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if self.usable_bw_gbs > self.route_bw_gbs:
            raise ValueError("usable_bw_gbs cannot be above route_bw_gbs, which is the datasheet's bandwidth")
        if self.algorithm not in algorithms_for(self.type):
            choices = ", ".join(algorithms_for(self.type))
            raise ValueError(f"the algorithm {self.algorithm} cannot carry out {self.type}; choose from {choices}")
        return self


class CalibrationOptions(Spec):
    """The facts that a user may add about the measurements to be fitted."""

    collective: CollectiveType | None = None
    ranks: Count | None = None
    algorithm: Algorithm | None = None


class _CalibrationFile(Spec):
    format: Format = 1
    description: str | None = None
    collectives: tuple[CollectiveCalibration, ...]


def load_calibration(path: Path) -> tuple[CollectiveCalibration, ...]:
    return validate(_CalibrationFile, read_document(path)).collectives


def calibration_beside(system_path: Path) -> Path:
    """Return the path of a system's own calibration file, which may not exist."""
    return system_path.parent / "calibration" / f"{system_path.stem}.yaml"


def overlaid(
    older: Iterable[CollectiveCalibration], newer: Iterable[CollectiveCalibration]
) -> tuple[CollectiveCalibration, ...]:
    """Merge two calibrations. A row of `newer` replaces the rows of `older` with the same type and rank count."""
    added = tuple(newer)
    covered = {(row.type, row.ranks) for row in added}
    return (*(row for row in older if (row.type, row.ranks) not in covered), *added)
