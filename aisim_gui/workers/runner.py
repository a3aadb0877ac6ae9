"""Running jobs in spawned worker processes. A thread would hold Python's global lock, and freeze the window.

One worker serves while jobs are short. A spare is started when a job has to wait behind a long one.
"""

import multiprocessing
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any, Protocol, TypeVar

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.workers.out_of_memory import OUT_OF_MEMORY, is_out_of_memory
from aisim_gui.workers.pipe import PipeEnd
from aisim_gui.workers.worker_process import JobStoppedError, ProgressBoard, serve

ResultT = TypeVar("ResultT")

_POLL_INTERVAL_S = 0.02
# A job that is told to stop gets this long before its worker is killed.
_GRACE_S = 0.1
# A job younger than this is not killed, since it will probably end before another worker could start.
_SHORT_JOB_S = 0.4
_LONG_JOB_S = 1.5
# Killing a worker loses its cache, so the grace period grows by the time needed to refill that cache.
_READING_BYTES_PER_S = 1e7
_SPARE_IDLE_S = 120.0


class WorkerLostError(Exception):
    """The worker process ended during a job, for example because the system ran out of memory."""


class PoolLostError(Exception):
    """No more jobs can run, for example because a cluster's scheduler died. The message gives the remedy."""


class Job(Future[ResultT]):
    """A future with progress. `doing` names the present stage, and `fraction` is 0 if progress is unknown."""

    def __init__(self, function: Callable[..., ResultT], arguments: tuple[Any, ...], shared: Sequence[object]) -> None:
        super().__init__()
        self.call, self.shared = (function, arguments), shared
        self.doing, self.fraction = "Starting", 0.0
        self.stopped_at_s: float | None = None

    def stop(self) -> None:
        """Stop the job. Unlike `cancel`, this also ends a job that has started."""
        if not self.cancel() and self.stopped_at_s is None:
            self.stopped_at_s = time.monotonic()


class Runner(Protocol):
    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        """Start a job.

        A worker caches the last `shared` argument of each type, so those arguments must be immutable.
        """

    def close(self) -> None: ...


class InlineRunner:
    """Runs each job at once in this process, for callers that have no window to keep responsive."""

    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        job = Job(function, arguments, shared)
        try:
            job.set_result(function(*arguments))
        except Exception as error:
            job.set_exception(InputError(Problem("", 0, "", OUT_OF_MEMORY)) if is_out_of_memory(error) else error)
        return job

    def close(self) -> None:
        """Do nothing, since there is no worker."""


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Defer Ctrl+C while a worker starts. Otherwise the worker would print a traceback as it loads.

    The worker inherits the blocked signal, and ignores it once it has loaded. This process acts on it afterwards.
    """
    pressed: list[int] = []
    handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
    with ExitStack() as afterwards:
        if callable(handler):  # blocking is not enough, since the signal may reach another thread
            afterwards.callback(lambda: signal.raise_signal(signal.SIGINT) if pressed else None)
            afterwards.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # first, as starting it unblocks the signal
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            afterwards.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.board = context.RawValue(ProgressBoard)
        self.process = context.Process(target=serve, args=(far_end, self.board), daemon=True)
        self.process.start()
        far_end.close()
        self.end = PipeEnd(self.pipe, beside_window=True)
        self.started = self.idle = False
        self.job: Job[Any] | None = None

    def cached_inputs(self, job: Job[Any]) -> int:
        return sum(map(self.end.has_cached, job.shared))

    @property
    def stopping(self) -> bool:
        return self.job is not None and self.job.stopped_at_s is not None


class ProcessRunner:
    """Runs jobs in worker processes, each managed by a thread of this process.

    The first worker starts at once, so that it loads while the window does. With `readies_spare`, a long job starts the
    spare straight away, so that the next edit does not wait for it.
    """

    def __init__(self, readies_spare: bool = False) -> None:
        self._readies_spare = readies_spare
        self._changed = threading.Condition()
        self._waiting: deque[Job[Any]] = deque()
        self._workers: dict[_Worker, threading.Thread] = {}
        self._closed = False
        try:
            self._ensure_workers(1)
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        job = Job(function, arguments, shared)
        with self._changed:
            self._waiting.append(job)
            self._ensure_workers(1)
            self._changed.notify_all()
        return job

    def close(self) -> None:
        with self._changed:
            self._closed, workers = True, dict(self._workers)
            self._changed.notify_all()
        for worker, thread in workers.items():
            worker.process.kill()
            thread.join()
        while self._waiting:
            self._waiting.pop().cancel()

    def _ensure_workers(self, count: int) -> None:
        with self._changed:
            if len(self._workers) < count and not self._closed:
                with _ctrl_c_deferred():
                    worker = _Worker()
                    thread = threading.Thread(target=self._manage, args=(worker,), daemon=True)
                    thread.start()
                    self._workers[worker] = thread

    def _manage(self, worker: _Worker) -> None:
        with suppress(EOFError, OSError, MemoryError):
            worker.started = bool(worker.end.receive())
        while worker.started and self._run_job(worker, self._next_job(worker)):
            pass
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        with self._changed:
            del self._workers[worker]
            self._changed.notify_all()
            if worker.started:
                with suppress(
                    OSError, RuntimeError, MemoryError
                ):  # no memory for a new worker now; the next job tries again
                    self._ensure_workers(1)
            while self._waiting and not self._workers:  # fail the waiting jobs, since retrying might never end
                if (job := self._waiting.popleft()).set_running_or_notify_cancel():
                    job.set_exception(WorkerLostError())

    def _next_worker(self) -> _Worker | None:
        """Choose the worker that has cached most of the next job's inputs, even if it is still stopping a job."""
        while self._waiting and self._waiting[0].cancelled():
            self._waiting.popleft()
        free = [each for each in self._workers if each.idle or each.stopping] if self._waiting else []
        return max(free, key=lambda each: (each.cached_inputs(self._waiting[0]), each.idle), default=None)

    def _next_job(self, worker: _Worker) -> Job[Any] | None:
        """Wait for this worker's next job. Return None when the worker should exit."""
        with self._changed:
            worker.idle, worker.job = True, None
            try:
                while True:
                    if not self._changed.wait_for(lambda: self._closed or self._next_worker() is worker, _SPARE_IDLE_S):
                        if worker is not max(self._workers, key=lambda each: each.end.cached_bytes):
                            return None
                    elif self._closed or not worker.process.is_alive():
                        return None
                    elif (job := self._waiting.popleft()).set_running_or_notify_cancel():
                        worker.job = job
                        return job
            finally:
                worker.idle = False
                self._changed.notify_all()

    def _run_job(self, worker: _Worker, job: Job[Any] | None) -> bool:
        """Run a job on the worker, and return whether the worker can take another."""
        if job is None:
            return False
        board, began_s = worker.board, time.monotonic()
        board.stop, board.fraction, board.doing = False, 0.0, b""

        def watch(fraction: float) -> None:
            job.fraction, now_s = fraction, time.monotonic()
            board.stop = job.stopped_at_s is not None
            refill_s = worker.end.cached_bytes / _READING_BYTES_PER_S
            with self._changed:
                is_holding_up = self._next_worker() is None and self._waiting and now_s > began_s + _SHORT_JOB_S
                if is_holding_up or (self._readies_spare and now_s > began_s + _LONG_JOB_S):
                    self._ensure_workers(2)
            deadline_s = max((job.stopped_at_s or now_s) + _GRACE_S + refill_s, began_s + _SHORT_JOB_S)
            if self._closed or now_s > deadline_s:
                raise JobStoppedError

        try:
            worker.end.send(job.call, job.shared, watch)
            while not worker.pipe.poll(_POLL_INTERVAL_S):
                job.doing = board.doing.decode(errors="ignore") or job.doing
                watch(board.fraction)
            job.doing = "Bringing it to the window"
            answer, error = worker.end.receive(watch)
        except Exception as fault:
            worker.job = None
            job.set_exception(WorkerLostError() if isinstance(fault, EOFError | OSError) else fault)
            return False
        worker.idle = True  # before the result, or a follow-up job would go to the spare
        if error is None:
            job.set_result(answer)
        else:
            job.set_exception(error)
        return True
