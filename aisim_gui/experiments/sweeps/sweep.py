"""Running a workload at every combination of some parameter values. A stopped sweep can be resumed."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from aisim_gui.design.revision import Revision
from aisim_gui.events import Event
from aisim_gui.experiments.sweeps.sweep_point import Measures, SweepInput
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import format_energy
from aisim_gui.spec.topology.overrides import Change
from aisim_gui.spec.workload.changes import WorkloadChange
from aisim_gui.workers.out_of_memory import OUT_OF_MEMORY, is_out_of_memory
from aisim_gui.workers.runner import PoolLostError, WorkerLostError

MAX_POINTS = 100_000
_TRIES = 2  # for a point whose worker was lost


class Pool(Protocol):
    """Where the points of a sweep run."""

    @property
    def size(self) -> int:
        """The number of points to run at once."""

    def submit(self, changes: Sequence[str]) -> Future[Measures]:
        """Start a point. The future may raise WorkerLostError, or PoolLostError if no more points can run."""

    def close(self) -> None:
        """Drop the points that are running."""


@dataclass(frozen=True)
class Axis:
    """A swept parameter, as TARGET:key or workload:ID:key, and its values."""

    parameter: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Axis":
        """Parse TARGET:key=v1,v2,…"""
        source = f"--vary {quoted(text)}"
        change = WorkloadChange.parse(text) or Change.parse(text, source)
        if not (values := tuple(filter(None, map(str.strip, change.value.split(","))))):
            raise InputError(Problem(source, 0, change.key, "needs values, such as 100,200,400"))
        return cls(str(change).removesuffix(f"={change.value}"), values)

    def __str__(self) -> str:
        return f"{self.parameter}={','.join(self.values)}"


@dataclass(frozen=True)
class Point:
    """One run of a sweep. `set` lists its changes. A point that could not run has an `error`, and no times."""

    set: tuple[str, ...]
    makespan_ns: float | None = None
    mean_latency_ns: float | None = None
    energy_pj: float | None = None
    energy_is_partial: bool = False
    error: str | None = None

    @property
    def energy_text(self) -> str:
        return "n/a" if self.energy_pj is None else format_energy(self.energy_pj, 4, self.energy_is_partial)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def sweep_input_for(revision: Revision, axes: Sequence[Axis]) -> SweepInput:
    """Prepare a sweep's inputs. Raises InputError if every value of an axis is refused, as by a glob with no match."""
    sweep_input = SweepInput.of(revision.design, revision.workload)
    for axis in axes:
        errors = []
        for value in axis.values[:20]:
            try:
                sweep_input.check(f"{axis.parameter}={value}")
                break
            except InputError as error:
                errors.append(error)
        else:
            problem = errors[0].problems[0]
            raise InputError(Problem(f"--vary {quoted(axis)}", 0, problem.key, problem.cause))
    return sweep_input


class Sweep:
    """A sweep and its progress. `points` holds the finished ones by position, with the last axis varying fastest.

    `failure` says why the sweep stopped early, if its pool was lost. The remaining points can be resumed.
    """

    def __init__(self, revision: Revision, axes: Sequence[Axis], points: dict[int, Point] | None = None) -> None:
        self.revision, self.axes, self.points = revision, tuple(axes), points or {}
        self.size = math.prod(len(axis.values) for axis in axes)
        if self.size > MAX_POINTS:
            raise InputError(Problem("--vary", 0, "", f"makes {self.size:,} points, past the limit of {MAX_POINTS:,}"))
        if len({axis.parameter for axis in axes}) < len(axes):
            raise InputError(Problem("--vary", 0, "", "names the same parameter twice"))
        self.failure: str | None = None
        self.changed = Event()
        self.on_point: Callable[[int, Point], object] = lambda position, point: None
        self._pool: Pool | None = None
        self._waiting: list[int] = []
        self._in_flight: dict[Future[Measures], int] = {}
        self._losses: dict[int, int] = {}
        self._wake: Callable[[], object] = lambda: None

    def __reduce__(self) -> tuple[Any, ...]:
        return Sweep, (self.revision, self.axes, self.points)

    @property
    def running(self) -> bool:
        return self._pool is not None

    @property
    def done(self) -> int:
        return len(self.points)

    def changes_at(self, position: int) -> tuple[str, ...]:
        changes = []
        for axis in reversed(self.axes):
            position, index = divmod(position, len(axis.values))
            changes.append(f"{axis.parameter}={axis.values[index]}")
        return tuple(reversed(changes))

    def start(self, pool: Pool, wake: Callable[[], object]) -> None:
        """Run the points that are not done. `wake` is called, on any thread, when `collect` has something to do."""
        self.stop()
        self._pool, self._wake, self.failure = pool, wake, None
        self._waiting = [position for position in reversed(range(self.size)) if position not in self.points]
        self.collect()

    def stop(self) -> None:
        if (pool := self._pool) is not None:
            self._pool, self._in_flight = None, {}
            pool.close()
            self.changed.announce()

    def collect(self) -> None:
        if (pool := self._pool) is None:
            return
        for future in [future for future in self._in_flight if future.done()]:
            self._take(self._in_flight.pop(future), future)
        if self.failure:
            self.stop()
            return
        for _ in range(min(pool.size - len(self._in_flight), len(self._waiting))):
            future = pool.submit(self.changes_at(self._waiting[-1]))
            self._in_flight[future] = self._waiting.pop()
            future.add_done_callback(lambda _: self._wake())
        if self._in_flight:
            self.changed.announce()
        else:
            self.stop()

    def finish(self, pool: Pool) -> list[Point]:
        """Start, and wait for the end. If the pool is lost, each point that did not run has that as its error.

        Raises InputError if the pool is lost before any point has run.
        """
        woken = threading.Semaphore(0)
        try:
            self.start(pool, woken.release)
            while self.running:
                woken.acquire(timeout=1)
                self.collect()
        finally:
            self.stop()
        if self.failure and not self.points:
            raise InputError(Problem("", 0, "--scheduler", self.failure))
        return [self.points.get(at) or Point(self.changes_at(at), error=self.failure) for at in range(self.size)]

    def _take(self, position: int, future: Future[Measures]) -> None:
        changes = self.changes_at(position)
        try:
            point = Point(changes, *future.result())
        except InputError as error:
            problem = error.problems[0]
            point = Point(changes, error=": ".join(filter(None, (problem.key, problem.cause))))
        except PoolLostError as error:
            self.failure = str(error)
            return
        except WorkerLostError:
            self._losses[position] = self._losses.get(position, 0) + 1
            if self._losses[position] < _TRIES:
                self._waiting.append(position)
                return
            point = Point(changes, error="its worker was lost twice, perhaps for lack of memory")
        except Exception as error:  # one point must not lose the rest
            point = Point(
                changes, error=OUT_OF_MEMORY if is_out_of_memory(error) else f"{type(error).__name__}: {error}"
            )
        self.points[position] = point
        self.on_point(position, point)
