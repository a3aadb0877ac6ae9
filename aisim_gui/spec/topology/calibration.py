"""Measured figures for collectives, which take the place of a topology's datasheet figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import model_validator

from aisim_gui.spec.core.units import Count, GigabytesPerSecond, Nanoseconds
from aisim_gui.spec.core.validation import Format, Spec, validate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.topology.collectives import Algorithm, CollectiveType, algorithms_for


class CollectiveFigures(Spec):
    """What one collective achieves among so many ranks, run as `algorithm` in `steps` steps.

    The `route_` figures are the datasheet's for the routes that were measured. They let the measured ones follow a
    link that is changed later. `borrowed` says that the times were worked out from those of another collective.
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
    def _is_possible(self) -> Self:
        if self.usable_bw_gbs > self.route_bw_gbs:
            raise ValueError("usable_bw_gbs cannot be above route_bw_gbs, the datasheet's figure")
        if self.algorithm not in algorithms_for(self.type):
            raise ValueError(f"the algorithm {self.algorithm} cannot carry out {self.type}")
        return self


class CalibrationOptions(Spec):
    """What a user may say about the measurements that are to be fitted."""

    collective: CollectiveType | None = None
    ranks: Count | None = None
    algorithm: Algorithm | None = None


class _CalibrationFile(Spec):
    format: Format = 1
    description: str | None = None
    collectives: tuple[CollectiveFigures, ...]


def load_calibration(path: Path) -> tuple[CollectiveFigures, ...]:
    return validate(_CalibrationFile, read_document(path)).collectives


def calibration_beside(system_path: Path) -> Path:
    """Where a system's own figures are kept."""
    return system_path.parent / "calibration" / f"{system_path.stem}.yaml"


def overlaid(older: Iterable[CollectiveFigures], newer: Iterable[CollectiveFigures]) -> tuple[CollectiveFigures, ...]:
    """`newer`, and those of `older` whose type and rank count it lacks."""
    added = tuple(newer)
    covered = {(figures.type, figures.ranks) for figures in added}
    return (*(figures for figures in older if (figures.type, figures.ranks) not in covered), *added)
