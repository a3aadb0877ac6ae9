"""Working away from the window, in spawned processes. A thread would freeze it, through the GIL.

There is one worker while jobs are short. A job that has to wait behind a long one brings a spare.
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

_LOOK_EVERY_S = 0.02
# A job that is told to stop has so long to do it, and then its worker is killed.
_GRACE_S = 0.1
# But one that has only just begun is likely to end before another worker could start.
_SHORT_JOB_S = 0.4
_LONG_JOB_S = 1.5
# Killing a worker also loses what it keeps. It gets as long again as a new one would take to read that.
_READING_BYTES_PER_S = 1e7
_SPARE_KEPT_S = 120.0


class WorkerLostError(Exception):
    """Its process ended in the middle of a job, as when the system runs out of memory."""


class PoolLostError(Exception):
    """No more jobs can run, as when a cluster's scheduler has died. Its text gives the cause and the remedy."""


class Job(Future[ResultT]):
    """`doing` and `fraction` say how it stands. A fraction of 0 is not known."""

    def __init__(self, function: Callable[..., ResultT], arguments: tuple[Any, ...], shared: Sequence[object]) -> None:
        super().__init__()
        self.call, self.shared = (function, arguments), shared
        self.doing, self.fraction = "Starting", 0.0
        self.stopped_at_s: float | None = None

    def stop(self) -> None:
        """Unlike `cancel`, this also ends a job that has begun, whatever it is in the middle of."""
        if not self.cancel() and self.stopped_at_s is None:
            self.stopped_at_s = time.monotonic()


class Runner(Protocol):
    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        """A worker keeps the last `shared` argument of each type, which therefore must never change."""

    def close(self) -> None: ...


class InlineRunner:
    """Does the work at once, in this process: for a picture, where there is no window to keep alive."""

    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        job = Job(function, arguments, shared)
        try:
            job.set_result(function(*arguments))
        except Exception as error:
            job.set_exception(InputError(Problem("", 0, "", OUT_OF_MEMORY)) if is_out_of_memory(error) else error)
        return job

    def close(self) -> None:
        """Nothing is held."""


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Hold Ctrl+C back while a worker is started, which would otherwise print a traceback as it loads.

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
        self.line = PipeEnd(self.pipe, beside_window=True)
        self.started = self.idle = False
        self.job: Job[Any] | None = None

    def keeps(self, job: Job[Any]) -> int:
        return sum(map(self.line.keeps, job.shared))

    @property
    def stopping(self) -> bool:
        return self.job is not None and self.job.stopped_at_s is not None


class ProcessRunner:
    """Starts a worker at once, so that it loads while the window does. Each worker has a thread here that tends it.

    With `readies_spare`, a long job starts the spare before any other job waits, so that an edit is taken at once.
    """

    def __init__(self, readies_spare: bool = False) -> None:
        self._readies_spare = readies_spare
        self._changed = threading.Condition()
        self._waiting: deque[Job[Any]] = deque()
        self._workers: dict[_Worker, threading.Thread] = {}
        self._closed = False
        try:
            self._have_workers(1)
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[..., ResultT], *arguments: Any, shared: Sequence[object] = ()) -> Job[ResultT]:
        job = Job(function, arguments, shared)
        with self._changed:
            self._waiting.append(job)
            self._have_workers(1)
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

    def _have_workers(self, count: int) -> None:
        with self._changed:
            if len(self._workers) < count and not self._closed:
                with _ctrl_c_deferred():
                    worker = _Worker()
                    thread = threading.Thread(target=self._tend, args=(worker,), daemon=True)
                    thread.start()
                    self._workers[worker] = thread

    def _tend(self, worker: _Worker) -> None:
        with suppress(EOFError, OSError, MemoryError):
            worker.started = bool(worker.line.receive())
        while worker.started and self._carry_out(worker, self._next_job(worker)):
            pass
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        with self._changed:
            del self._workers[worker]
            self._changed.notify_all()
            if worker.started:
                with suppress(OSError, RuntimeError, MemoryError):  # no room for one now; the next job tries again
                    self._have_workers(1)
            while self._waiting and not self._workers:  # trying again by itself might never end
                if (job := self._waiting.popleft()).set_running_or_notify_cancel():
                    job.set_exception(WorkerLostError())

    def _taker(self) -> _Worker | None:
        """Who gets the next job: whoever keeps the most of what it needs, even if that means waiting for it to stop."""
        while self._waiting and self._waiting[0].cancelled():
            self._waiting.popleft()
        free = [each for each in self._workers if each.idle or each.stopping] if self._waiting else []
        return max(free, key=lambda each: (each.keeps(self._waiting[0]), each.idle), default=None)

    def _next_job(self, worker: _Worker) -> Job[Any] | None:
        """None once the worker should go."""
        with self._changed:
            worker.idle, worker.job = True, None
            try:
                while True:
                    if not self._changed.wait_for(lambda: self._closed or self._taker() is worker, _SPARE_KEPT_S):
                        if worker is not max(self._workers, key=lambda each: each.line.kept_bytes):
                            return None
                    elif self._closed or not worker.process.is_alive():
                        return None
                    elif (job := self._waiting.popleft()).set_running_or_notify_cancel():
                        worker.job = job
                        return job
            finally:
                worker.idle = False
                self._changed.notify_all()

    def _carry_out(self, worker: _Worker, job: Job[Any] | None) -> bool:
        """Whether the worker is fit for another."""
        if job is None:
            return False
        board, began_s = worker.board, time.monotonic()
        board.stop, board.fraction, board.doing = False, 0.0, b""

        def watch(fraction: float) -> None:
            job.fraction, now_s = fraction, time.monotonic()
            board.stop = job.stopped_at_s is not None
            patience_s = worker.line.kept_bytes / _READING_BYTES_PER_S
            with self._changed:
                is_holding_up = self._taker() is None and self._waiting and now_s > began_s + _SHORT_JOB_S
                if is_holding_up or (self._readies_spare and now_s > began_s + _LONG_JOB_S):
                    self._have_workers(2)
            deadline_s = max((job.stopped_at_s or now_s) + _GRACE_S + patience_s, began_s + _SHORT_JOB_S)
            if self._closed or now_s > deadline_s:
                raise JobStoppedError

        try:
            worker.line.send(job.call, job.shared, watch)
            while not worker.pipe.poll(_LOOK_EVERY_S):
                job.doing = board.doing.decode(errors="ignore") or job.doing
                watch(board.fraction)
            job.doing = "Bringing it to the window"
            answer, error = worker.line.receive(watch)
        except Exception as fault:
            worker.job = None
            job.set_exception(WorkerLostError() if isinstance(fault, EOFError | OSError) else fault)
            return False
        worker.idle = True  # already, or a job that follows from this one would go to the spare
        if error is None:
            job.set_result(answer)
        else:
            job.set_exception(error)
        return True
