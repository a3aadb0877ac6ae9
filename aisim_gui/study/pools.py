"""Where the points of a sweep run: in this process, in several, or on a Dask cluster."""

import os
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.study.variation import Subject, run_varied
from aisim_gui.study.worker import InlineRunner, ProcessRunner, Runner, WorkerLostError

Times = tuple[float, float]

MAX_JOBS = 256
_CONNECT_S = 10


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many points to have under way."""

    def submit(self, changes: Sequence[str]) -> Future[Times]: ...

    def close(self) -> None:
        """What is under way is dropped."""


def pool_for(subject: Subject, points: int, jobs: int | None = None, scheduler: str | None = None) -> Pool:
    """With one job, the points run in this process."""
    if scheduler:
        return _DaskPool(subject, scheduler)
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(Problem("", 0, "--jobs", f"must be from 1 to {MAX_JOBS}, found {jobs}"))
    if jobs == 1:
        return _LocalPool(subject, [InlineRunner()])
    return _LocalPool(subject, [ProcessRunner() for _ in range(max(min(jobs or os.cpu_count() or 1, points), 1))])


class _LocalPool:
    """A runner for each job, so that a killed worker loses only its own point."""

    def __init__(self, subject: Subject, runners: list[Runner]) -> None:
        self._subject, self.size = subject, len(runners)
        self._latest: dict[Runner, Future[Times] | None] = dict.fromkeys(runners)

    def submit(self, changes: Sequence[str]) -> Future[Times]:
        runner = next(runner for runner, job in self._latest.items() if job is None or job.done())
        job = self._latest[runner] = runner.submit(run_varied, self._subject, changes, shared=[self._subject])
        return job

    def close(self) -> None:
        for runner in self._latest:
            runner.close()


class _DaskPool:
    def __init__(self, subject: Subject, scheduler: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                Problem("", 0, "--scheduler", "needs Dask: install aisim with its extra, [dask]")
            ) from None
        try:
            self._client: Any = distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(Problem("", 0, "--scheduler", f"cannot be reached: {error}")) from None
        self._lost = distributed.KilledWorker, distributed.CancelledError
        # As a task and not scattered data, so that Dask can make it again when the worker that held it is lost.
        self._subject = self._client.submit(_unwrapped, _Wrapped(subject), pure=False)
        self._flying: set[Any] = set()
        self.size = max(4 * sum(self._client.nthreads().values()), 16)

    def submit(self, changes: Sequence[str]) -> Future[Times]:
        answer: Future[Times] = Future()

        def pass_on(remote: Any) -> None:
            try:
                answer.set_result(remote.result())
            except self._lost:
                answer.set_exception(WorkerLostError())
            except Exception as error:
                answer.set_exception(error)
            self._flying.discard(remote)

        remote = self._client.submit(run_varied, self._subject, list(changes), pure=False)
        self._flying.add(remote)
        remote.add_done_callback(pass_on)
        return answer

    def close(self) -> None:
        self._client.close()


class _Wrapped:
    """Dask would take a dataclass apart, looking for tasks in it."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject


def _unwrapped(wrapped: _Wrapped) -> Subject:
    return wrapped.subject
