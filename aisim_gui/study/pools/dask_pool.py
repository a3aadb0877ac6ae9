"""Running a sweep's points on a Dask cluster, and giving up with a reason when the cluster cannot run them."""

import asyncio
import logging
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from aisim_gui.experiments.sweeps.sweep_point import Measures, SweepInput
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.study.pools.portable import pack_input
from aisim_gui.workers.fingerprint import build_fingerprint
from aisim_gui.workers.runner import PoolLostError, WorkerLostError

_CONNECT_S = 10.0
# How long a scheduler may take to answer, and a cluster may stay without workers.
_TIMEOUT_S = 20.0
_POLL_INTERVAL_S = 0.5
_CLOSE_S = 2.0
_RESTART = "start it again, and repeat the sweep"


class DaskPool:
    """A pool on a Dask cluster.

    Dask's client and its executor wait for ever on a lost cluster. So the client runs on our own event loop, where
    every wait has a timeout.
    """

    def __init__(self, sweep_input: SweepInput, address: str) -> None:
        """Connect. Raises InputError if the scheduler cannot be reached, or a worker lacks this build of aisim."""
        try:
            import dask.config
            import dask.utils
            import distributed
        except ImportError:
            raise _refusal("needs Dask: install aisim with its extra, [dask]") from None
        self._distributed: Any = distributed
        self._address, self._build, self._task = address, build_fingerprint(), _task_for_workers()
        # A cluster that queues for its workers, as under Slurm, needs longer. Dask has a setting for that.
        no_workers = dask.config.get("distributed.scheduler.no-workers-timeout", None)
        self._no_workers_s = float(dask.utils.parse_timedelta(no_workers or _TIMEOUT_S))
        self._client: Any = None
        self._input: Any = None
        self._loop = asyncio.new_event_loop()
        self._lost: asyncio.Future[str] = self._loop.create_future()
        self._thread = threading.Thread(target=self._run_loop, daemon=True)
        # The client would log, with tracebacks, what this class reports in one line.
        self._log_filter = lambda record: record.thread != self._thread.ident
        logging.getLogger("distributed.client").addFilter(self._log_filter)
        self._thread.start()
        try:
            threads = asyncio.run_coroutine_threadsafe(self._connect(pack_input(sweep_input)), self._loop).result()
        except BaseException:
            self.close()
            raise
        self.size = max(4 * threads, 16)

    def submit(self, changes: Sequence[str]) -> Future[Measures]:
        return asyncio.run_coroutine_threadsafe(self._point(tuple(changes)), self._loop)

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(2 * _CLOSE_S)
        logging.getLogger("distributed.client").removeFilter(self._log_filter)

    def _run_loop(self) -> None:
        asyncio.set_event_loop(self._loop)
        self._loop.set_exception_handler(lambda _loop, _context: None)  # of Dask's own tasks, once it is cut off
        self._loop.run_forever()
        self._loop.run_until_complete(self._disconnect())
        self._loop.close()

    async def _connect(self, sweep_input: bytes) -> int:
        """Connect, check the workers' builds, and return the cluster's number of threads."""
        try:
            self._client = client = self._distributed.Client(
                self._address, timeout=_CONNECT_S, set_as_default=False, asynchronous=True
            )
            async with asyncio.timeout(_CONNECT_S + _POLL_INTERVAL_S):
                await client
            async with asyncio.timeout(_TIMEOUT_S):
                threads = await client.nthreads()
        except (OSError, ValueError) as error:
            cause = str(error) or "it does not answer"
            raise _refusal(f"cannot be reached: {cause}; check the address, and that the scheduler runs") from None
        answers = {}
        with suppress(TimeoutError):  # every point checks its own worker too
            answers = await asyncio.wait_for(client.run(self._task, self._build, on_error="ignore"), _CONNECT_S)
        for worker, (build, _) in answers.items():
            if build != self._build:
                raise _refusal(self._mismatch(f"the worker {worker}", build))
        # As a task and not scattered data, so that Dask can make it again when the worker that held it is lost.
        self._input = client.submit(bytes, sweep_input, pure=False)
        self._watching = asyncio.create_task(self._watch())
        return sum(threads.values())

    async def _watch(self) -> None:
        had_worker_s = time.monotonic()
        while time.monotonic() - had_worker_s < self._no_workers_s:
            await asyncio.sleep(_POLL_INTERVAL_S)
            try:
                if await asyncio.wait_for(self._client.nthreads(), _TIMEOUT_S):
                    had_worker_s = time.monotonic()
            except Exception:
                self._give_up(f"the Dask scheduler at {self._address} no longer answers; {_RESTART}")
                return
        self._give_up(
            f"the Dask cluster has had no worker for {self._no_workers_s:g} s; start one with "
            f"`dask worker {self._address}`, or wait longer with DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT=10m"
        )

    async def _point(self, changes: tuple[str, ...]) -> Measures:
        remote = asyncio.create_task(self._run_remotely(changes))
        either: list[asyncio.Future[Any]] = [remote, self._lost]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if remote.done() and (measures := remote.result()):
            return measures
        remote.cancel()
        raise PoolLostError(await self._lost)

    async def _run_remotely(self, changes: tuple[str, ...]) -> Measures | None:
        """Run a point. Return None if the cluster has been given up."""
        try:
            build, answer = await self._client.submit(self._task, self._build, self._input, changes, pure=False)
        except self._distributed.KilledWorker:
            raise WorkerLostError from None
        except Exception as error:  # the cluster's error, since a point returns its own
            if self._client.status == "running" and not isinstance(error, OSError):
                self._give_up(f"the Dask cluster dropped a point ({type(error).__name__}: {error}); {_RESTART}")
            else:
                self._give_up(f"the connection to the Dask scheduler at {self._address} was lost; {_RESTART}")
            return None
        if build != self._build:
            self._give_up(self._mismatch("a Dask worker", build))
            return None
        measures: Measures | Exception = pickle.loads(answer)
        if isinstance(measures, Exception):
            raise measures
        return measures

    def _mismatch(self, worker: str, build: str) -> str:
        return f"{worker} has {build}, where this is aisim {self._build}; install this same aisim on every worker"

    def _give_up(self, cause: str) -> None:
        if not self._lost.done():
            self._lost.set_result(" ".join(cause.split()))

    async def _disconnect(self) -> None:
        if self._client is not None:
            await asyncio.wait([asyncio.ensure_future(self._client.close())], timeout=_CLOSE_S)
            self._client.status = "closed"  # or it would try again when it is collected, on a loop that has gone
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=_CLOSE_S)


def _task_for_workers() -> Callable[..., tuple[str, bytes]]:
    """Make the function that workers run. It is nested so that Dask sends its code, as a worker may lack aisim."""

    def aisim_point(wanted: str, sweep_input: bytes = b"", changes: Sequence[str] = ()) -> tuple[str, bytes]:
        """Return the worker's build and, only if that is the wanted one, the pickled times or error."""
        try:
            from aisim_gui import __version__
        except ImportError:
            return "no aisim", b""
        try:
            from aisim_gui.workers.fingerprint import build_fingerprint
        except ImportError:
            return f"another build of aisim {__version__}", b""
        if (build := build_fingerprint()) != wanted:
            return f"aisim {build}", b""
        if not sweep_input:
            return build, b""
        try:
            from aisim_gui.study.pools.portable import run_pickled
        except ImportError as error:
            return f"an aisim that cannot be loaded ({error})", b""
        return build, run_pickled(sweep_input, changes)

    return aisim_point


def _refusal(cause: str) -> InputError:
    return InputError(Problem("", 0, "--scheduler", cause))
