"""What the Collectives panel asks, the sweep that answers it in the worker, and the answer so far.

A sweep is done in short slices, one job each, so that a run which is asked for meanwhile waits for only one of them.
"""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from aisim_gui.design.chip import Chip
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.engine.planning.collectives.team import accelerators
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.formats.nccl_log import NcclLog
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.system import System
from aisim_gui.spec.topology.collectives import CollectiveType, Timing, algorithms_for
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload
from aisim_gui.viewmodel.input_stamps import Stamps, have_changed, stamps_of
from aisim_gui.viewmodel.operators import Submit

Series = Literal["formula", "simulated", "table", "log"]

LARGE_BYTES = 64 * 2**20
_SIZES_BYTES = tuple(2**power for power in range(10, 33))
_MOST_ROWS = 40
# A larger chip starts with a few of its accelerators, since a sweep grows with the square of the ranks.
_MOST_RANKS_AT_FIRST, _FEW_RANKS = 36, 8
_SLICE_S = 0.05
# Planning cannot be broken off, so few sizes are planned together.
_LONGEST_PLANNING_S, _MOST_AT_ONCE = 0.15, 4
_serial_numbers = itertools.count()


@dataclass(frozen=True, slots=True)
class CollectiveQuery:
    """Among the chip's first `ranks` accelerators."""

    collective: CollectiveType = "all_reduce"
    ranks: int = _FEW_RANKS
    algorithm: str = "auto"


@dataclass(frozen=True, slots=True)
class CollectivePoint:
    """What is known at one size. `algorithm` and `calibration` are empty until it has been simulated.

    `is_scaled` says that the table's time was measured on other links.
    """

    nbytes: int
    times_ns: dict[Series, float] = field(default_factory=dict)
    bus_gbs: dict[Series, float] = field(default_factory=dict)
    algorithm: str = ""
    calibration: str = ""
    is_scaled: bool = False

    def error(self, against: Series) -> float | None:
        """Of the simulated time, as a fraction of the other."""
        times_ns = self.times_ns
        return times_ns["simulated"] / times_ns[against] - 1 if self.algorithm and times_ns.get(against) else None


def mean_error(points: Sequence[CollectivePoint], against: Series, from_bytes: int = 0) -> float | None:
    errors = (point.error(against) for point in points if point.nbytes >= from_bytes)
    sizes = [abs(error) for error in errors if error is not None]
    return statistics.fmean(sizes) if sizes else None


@dataclass(frozen=True, slots=True)
class _Order:
    """The numbers tell the worker whether it is the chip, and the sweep, that it holds."""

    chip_number: int
    sweep_number: int
    question: CollectiveQuery
    system: OpenSystem | None
    logged: tuple[Timing, ...]


# The points so far, and the stamps of the files that were read for them.
_Slice = tuple[list[CollectivePoint], Stamps]


class CollectivesModel:
    """`on_job_ended` may be called on any thread. Its owner then calls `advance` on its own."""

    def __init__(self, submit: Submit, on_job_ended: Callable[[], object]) -> None:
        self._submit, self._on_job_ended = submit, on_job_ended
        self._job: Future[_Slice | None] | None = None
        self._chip_number, self._sweep_number, self._worker_has_chip = -1, -1, False
        self.chip: Chip | None = None
        self.log: NcclLog | None = None
        self.question = CollectiveQuery()
        self.points: list[CollectivePoint] = []
        self.problem: Problem | None = None
        self.busy = False
        self._stamps: Stamps = {}

    @property
    def accelerator_count(self) -> int:
        return len(accelerators(self.chip.fabric)) if self.chip else 0

    @property
    def shows_log(self) -> bool:
        """A log says nothing about another collective or rank count."""
        log, question = self.log, self.question
        return log is not None and (log.collective, log.ranks) == (question.collective, question.ranks)

    def set_chip(self, chip: Chip | None) -> None:
        """The same chip read again keeps the rank count, so that an edit can be compared."""
        before = self.accelerator_count, self.chip and self.chip.path
        self.chip, self._chip_number, self._worker_has_chip = chip, next(_serial_numbers), False
        count = self.accelerator_count
        if self.shows_log or before == (count, chip and chip.path):
            self.change()
        else:
            self.change(ranks=max(count, 2) if count <= _MOST_RANKS_AT_FIRST else _FEW_RANKS)

    def set_log(self, log: NcclLog | None) -> None:
        self.log = log
        if log is None:
            self.change(ranks=max(min(self.question.ranks, self.accelerator_count), 2))
        else:
            self.change(collective=log.collective, ranks=log.ranks)

    def change(self, **fields: Any) -> None:
        question = replace(self.question, **fields)
        suits = question.algorithm in algorithms_for(question.collective)
        self.question = question if suits else replace(question, algorithm="auto")
        self.points, self.problem, self.busy = [], None, self.chip is not None
        self._sweep_number, self._stamps = next(_serial_numbers), {}
        outdated, self._job = self._job, None
        if outdated is not None:
            outdated.cancel()

    def check_files(self) -> bool:
        """Sweep again if the system's table has changed on disk, and return whether it has."""
        if has_changed := have_changed(self._stamps):
            self.change()
        return has_changed

    def advance(self) -> None:
        """Take in the slice that has ended, if one has, and ask for the next."""
        while self.busy and self.chip is not None:
            if self._job is None:
                logged = self.log.rows if self.log and self.shows_log else ()
                system = OpenSystem.of(self.chip)
                order = _Order(self._chip_number, self._sweep_number, self.question, system, logged)
                self._job = self._submit(_next_slice, order, None if self._worker_has_chip else self.chip.topology)
                if not self._job.done():
                    self._job.add_done_callback(lambda _: self._on_job_ended())
                    return
            if not self._job.done():
                return
            job, self._job = self._job, None
            self._take(job)

    def _take(self, job: "Future[_Slice | None]") -> None:
        try:
            done = job.result()
        except InputError as error:
            self.problem, self.busy = error.problems[0], False
            self._stamps = stamps_of(Path(problem.file) for problem in error.problems if problem.file)
        except Exception as error:  # such as a worker that died; the next question gets a new one
            self.problem, self.busy = Problem("", 0, "", f"the sweep stopped with {error!r}"), False
        else:
            self._worker_has_chip = done is not None
            if done is not None:
                self.points, self._stamps = done
                self.busy = not all(point.algorithm for point in self.points)


@dataclass
class _Held:
    """What the worker keeps from one slice to the next."""

    chip_number: int
    router: Router
    sweep_number: int = -1
    stamps: Stamps = field(default_factory=dict)
    sweep: Iterator[list[CollectivePoint]] = field(default_factory=lambda: iter(()))


_held: _Held | None = None


class _SliceEndedError(Exception):
    pass


def _next_slice(order: _Order, topology: Topology | None) -> _Slice | None:
    """Every point as it now stands. None asks for the topology, which a new worker lacks."""
    global _held
    if _held is None or _held.chip_number != order.chip_number:
        if topology is None:
            return None
        _held = _Held(order.chip_number, Router(Fabric(topology)))
    if _held.sweep_number != order.sweep_number:
        from aisim_gui.operators.tables.input_files import (
            files_behind,  # the window's own process does without the tables
        )

        system = order.system.read() if order.system else None
        _held.stamps = stamps_of(files_behind(system)) if system else {}
        _held.sweep_number, _held.sweep = order.sweep_number, _sweep(_held.router, system, order)
    return next(_held.sweep), _held.stamps


def _sweep(router: Router, system: System | None, order: _Order) -> Iterator[list[CollectivePoint]]:
    # Imported here, so that the window's own process need not load the tables' reader or the engine.
    from aisim_gui.engine.planning.collectives.team import first_accelerators
    from aisim_gui.experiments.collective_curves import bus_bandwidth_gbs, table_sweeps
    from aisim_gui.experiments.simulation import prepare

    question, fabric = order.question, router.fabric
    points: dict[int, CollectivePoint] = {}

    def note(nbytes: int, series: Series, time_ns: float) -> None:
        point = points.get(nbytes, CollectivePoint(nbytes))
        bus_gbs = bus_bandwidth_gbs(question.collective, question.ranks, nbytes, time_ns)
        points[nbytes] = replace(
            point, times_ns={**point.times_ns, series: time_ns}, bus_gbs={**point.bus_gbs, series: bus_gbs}
        )

    tables = table_sweeps(system) if system else {}
    measured: dict[Series, Sequence[Timing]] = {
        "table": tables.get((question.collective, question.ranks), ()),
        "log": order.logged,
    }
    for series, rows in measured.items():
        for nbytes, time_ns in rows[:: len(rows) // _MOST_ROWS + 1]:
            note(nbytes, series, time_ns)
    if system and tables != table_sweeps(replace(system.measured_on, misc=system.misc)):
        points = {nbytes: replace(point, is_scaled=True) for nbytes, point in points.items()}
    points = dict(sorted(points.items())) or {nbytes: CollectivePoint(nbytes) for nbytes in _SIZES_BYTES}
    yield list(points.values())

    ranks = [fabric.names[node] for node in first_accelerators(fabric, question.ranks)]
    request = {"type": question.collective, "ranks": ranks, "algorithm": question.algorithm}
    pending, at_once = _coarse_to_fine(list(points)), 1
    while pending:
        sizes, pending, began_s = pending[:at_once], pending[at_once:], time.monotonic()
        requests = [
            request | {"id": f"s{position}", "nbytes": nbytes, "after": [f"s{position - 1}"] if position else []}
            for position, nbytes in enumerate(sizes)
        ]
        simulation = prepare(router, read_workload(as_record({"transactions": requests}, "")))
        # Sizes that run together share one choice among the algorithms, which is most of the planning.
        was_quick = time.monotonic() - began_s < _LONGEST_PLANNING_S
        at_once = min(2 * at_once, _MOST_AT_ONCE) if was_quick else max(at_once // 2, 1)
        while True:
            try:
                ran = simulation.run(_until(began_s + _SLICE_S)).transactions
                break
            except _SliceEndedError:
                yield list(points.values())
                began_s = time.monotonic()
        for row, nbytes in enumerate(sizes):
            used = ran.details[row]
            points[nbytes] = replace(points[nbytes], algorithm=used["algorithm"], calibration=used["calibration"])
            note(nbytes, "formula", float(ran.formula_ns[row]))
            note(nbytes, "simulated", float(ran.total_ns[row]))
        yield list(points.values())


def _until(deadline_s: float) -> Callable[[float], None]:
    """A progress report that breaks a run off between two events, from where it can go on later."""

    def report(_fraction: float) -> None:
        if time.monotonic() > deadline_s:
            raise _SliceEndedError

    return report


def _coarse_to_fine(sizes: list[int]) -> list[int]:
    """The two ends, and then ever closer together, so that a slow sweep has its shape early."""
    strides = (sizes[::stride] for stride in (8, 4, 2, 1))
    return list(dict.fromkeys(itertools.chain([sizes[-1]], *strides)))
