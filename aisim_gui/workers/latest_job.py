"""A slot for a background job, in which a newer job replaces the older one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.workers.runner import Job, WorkerLostError

ResultT = TypeVar("ResultT")
Refused = Callable[[Sequence[Problem]], object]

_WORKER_LOST = (
    "The worker process was stopped, perhaps for lack of memory. A new one has taken its place, so try again."
)


class LatestJob:
    """Holds at most one job.

    `on_job_ended` may be called on any thread. The owner should then call `collect` on its own thread. `error` is the
    InputError that the last job raised, if it did.
    """

    def __init__(self, on_job_ended: Callable[[], object]) -> None:
        self._on_job_ended = on_job_ended
        self.job: Job[Any] | None = None
        self.error: InputError | None = None
        self._take: Callable[[Any], object]
        self._refused: Refused

    def follow(self, job: Job[ResultT], take: Callable[[ResultT], object], refused: Refused) -> None:
        """Stop the previous job, and pass this job's result to `take`, or its problems to `refused`."""
        self.stop()
        self.job, self._take, self._refused = job, take, refused
        if job.done():
            self.collect()
        else:
            job.add_done_callback(lambda _: self._on_job_ended())

    def stop(self) -> None:
        job, self.job = self.job, None  # first, since stopping a job may call `collect`
        if job is not None:
            job.stop()

    def drop(self) -> None:
        """Ignore the job's result, but let it finish if it has started.

        Use this for a short job that reports no progress. Stopping it would kill its worker, and lose its caches.
        """
        job, self.job = self.job, None
        if job is not None:
            job.cancel()

    def collect(self) -> None:
        """Deliver the job's result, if it has ended."""
        if (job := self.job) is None or not job.done():
            return
        self.job = self.error = None
        try:
            answer = job.result()
        except InputError as error:
            self.error = error
            self._refused(error.problems)
        except (WorkerLostError, MemoryError):
            self._refused([Problem("", 0, "", _WORKER_LOST)])
        except Exception as error:
            self._refused([Problem("", 0, "A fault in aisim", f"{type(error).__name__}: {error}")])
            raise
        else:
            self._take(answer)
