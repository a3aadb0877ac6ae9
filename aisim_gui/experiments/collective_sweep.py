"""Timing one collective over a range of sizes, for comparison with its measured times."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from aisim_gui.design.chip import Chip
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.spec.files.stamps import Stamp, stamps_of
from aisim_gui.spec.topology.collectives import CollectiveType, Timing, bandwidths_of
from aisim_gui.workers.worker_process import advance

Series = Literal["formula", "simulated", "table", "log"]

LARGE_BYTES = 64 * 2**20
DEFAULT_SIZES_BYTES = tuple(2**power for power in range(10, 33))
_MAX_MEASURED_ROWS = 40
# Choosing among the algorithms is most of the planning, and the sizes in a batch share that work.
BATCH_SIZE = 4


@dataclass(frozen=True, slots=True)
class CollectiveQuery:
    """A collective among the chip's first `ranks` accelerators."""

    collective: CollectiveType = "all_reduce"
    ranks: int = 8
    algorithm: str = "auto"


@dataclass(frozen=True, slots=True)
class CollectivePoint:
    """The times and bus bandwidths of a collective at one size.

    `algorithm` and `calibration` are empty until the size has been simulated. `is_scaled` means that the table's time
    was measured on different links, and scaled to this system's.
    """

    nbytes: int
    times_ns: dict[Series, float] = field(default_factory=dict)
    bus_gbs: dict[Series, float] = field(default_factory=dict)
    algorithm: str = ""
    calibration: str = ""
    is_scaled: bool = False

    @property
    def algorithm_gbs(self) -> dict[Series, float]:
        return {series: self.nbytes / time_ns if time_ns else 0.0 for series, time_ns in self.times_ns.items()}

    def error(self, against: Series) -> float | None:
        """Return the simulated time's relative error against another series, or None if either time is missing."""
        times_ns = self.times_ns
        return times_ns["simulated"] / times_ns[against] - 1 if self.algorithm and times_ns.get(against) else None


def mean_error(points: Sequence[CollectivePoint], against: Series, from_bytes: int = 0) -> float | None:
    errors = (point.error(against) for point in points if point.nbytes >= from_bytes)
    magnitudes = [abs(error) for error in errors if error is not None]
    return statistics.fmean(magnitudes) if magnitudes else None


def measured_points(
    query: CollectiveQuery, open_system: OpenSystem | None, logged: Sequence[Timing]
) -> tuple[list[CollectivePoint], dict[Path, Stamp]]:
    """List the points to simulate, with their times from the system's table and from the log.

    Also returns the stamps of the files that were read. Raises InputError.
    """
    # Imported here, so that the window's own process does not load the tables' reader.
    from aisim_gui.experiments.collective_curves import table_sweeps
    from aisim_gui.operators.tables.input_files import files_behind

    system = open_system.read() if open_system else None
    stamps = stamps_of(files_behind(system)) if system else {}
    tables = table_sweeps(system) if system else {}
    is_scaled = system is not None and tables != table_sweeps(replace(system.measured_on, misc=system.misc))
    measured: dict[Series, Sequence[Timing]] = {"table": tables.get((query.collective, query.ranks), ()), "log": logged}
    points: dict[int, CollectivePoint] = {}
    for series, rows in measured.items():
        for nbytes, time_ns in rows[:: len(rows) // _MAX_MEASURED_ROWS + 1]:
            point = points.get(nbytes, CollectivePoint(nbytes, is_scaled=is_scaled))
            points[nbytes] = _with_times(point, query, {series: time_ns})
    return [points[nbytes] for nbytes in sorted(points)] or list(map(CollectivePoint, DEFAULT_SIZES_BYTES)), stamps


def next_batch(points: Sequence[CollectivePoint]) -> list[CollectivePoint]:
    """Choose the next points to simulate. The order is coarse to fine, so that a slow sweep shows its shape early."""
    ordered = itertools.chain(points[-1:], *(points[::stride] for stride in (8, 4, 2, 1)))
    pending = {point.nbytes: point for point in ordered if not point.algorithm}
    is_first = len(pending) == len(points)
    return list(pending.values())[: 1 if is_first else BATCH_SIZE]


def simulate_points(chip: Chip, query: CollectiveQuery, points: Sequence[CollectivePoint]) -> list[CollectivePoint]:
    """Add the simulated and formula times to each point. Raises InputError."""
    # Imported here, so that the window's own process does not load the engine.
    from aisim_gui.experiments.collective_curves import run_sizes

    sizes = [point.nbytes for point in points]
    outcomes = run_sizes(chip.planner.router, query.collective, query.ranks, query.algorithm, sizes, advance)
    return [
        _with_times(
            replace(
                point, algorithm=outcomes.details[row]["algorithm"], calibration=outcomes.details[row]["calibration"]
            ),
            query,
            {"formula": float(outcomes.formula_ns[row]), "simulated": float(outcomes.total_ns[row])},
        )
        for row, point in enumerate(points)
    ]


def _with_times(point: CollectivePoint, query: CollectiveQuery, times_ns: dict[Series, float]) -> CollectivePoint:
    bus_gbs = {
        series: bandwidths_of(query.collective, query.ranks, point.nbytes, time_ns).busbw_gbs
        for series, time_ns in times_ns.items()
    }
    return replace(point, times_ns=point.times_ns | times_ns, bus_gbs=point.bus_gbs | bus_gbs)
