"""Running simulations away from the window, in a spawned process. A thread would freeze it, through the GIL."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from aisim_gui.engine.trace import Trace
    from aisim_gui.fabric.routing import Router
    from aisim_gui.spec.topology import Topology
    from aisim_gui.spec.workload import Workload

ResultT = TypeVar("ResultT")


class RunCancelledError(Exception):
    pass


class Runner(Protocol):
    def submit(self, function: Callable[..., ResultT], *arguments: Any) -> Future[ResultT]: ...

    def simulate(self, topology: "Topology", workload: "Workload") -> Future["Trace"]:
        """Start a run. One that is still going is cancelled."""

    def cancel(self) -> None: ...

    @property
    def progress(self) -> float: ...

    def close(self) -> None: ...


class InlineRunner:
    """Does the work at once, in this process: for a picture, where there is no window to keep alive."""

    progress = 1.0

    def submit(self, function: Callable[..., ResultT], *arguments: Any) -> Future[ResultT]:
        future: Future[ResultT] = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def simulate(self, topology: "Topology", workload: "Workload") -> Future["Trace"]:
        from aisim_gui.study.running import simulate

        return self.submit(simulate, _router_for(topology), workload)

    def cancel(self) -> None:
        """Nothing is ever left running."""

    def close(self) -> None:
        """Nothing is held."""


class ProcessRunner:
    """Starts its worker at once, so that it loads while the window does. A worker that dies is replaced."""

    def __init__(self) -> None:
        self._context = multiprocessing.get_context("spawn")
        self._shared = _Shared(self._context.RawValue("q", 0), self._context.RawValue("d", 0.0))
        self._topology_there: Topology | None = None
        self._start()

    def submit(self, function: Callable[..., ResultT], *arguments: Any) -> Future[ResultT]:
        try:
            return self._pool.submit(function, *arguments)
        except BrokenProcessPool:
            self._start()
            return self._pool.submit(function, *arguments)

    def simulate(self, topology: "Topology", workload: "Workload") -> Future["Trace"]:
        self.cancel()
        self.submit(int)  # replaces a dead worker, which has lost its topology
        # The worker keeps the topology and its routes, which is what makes an injection quick.
        news, self._topology_there = None if topology is self._topology_there else topology, topology
        return self.submit(_simulate, self._shared.wanted_run.value, news, workload)

    def cancel(self) -> None:
        self._shared.wanted_run.value += 1
        self._shared.progress.value = 0.0

    @property
    def progress(self) -> float:
        return float(self._shared.progress.value)

    def close(self) -> None:
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _start(self) -> None:
        self._topology_there = None
        self._pool = ProcessPoolExecutor(1, self._context, initializer=_begin_work, initargs=(self._shared,))
        self._pool.submit(int)  # the pool spawns only once it has something to do


@dataclass
class _Shared:
    wanted_run: Any
    progress: Any


@dataclass
class _WorkerState:
    shared: _Shared
    router: "Router | None" = None


_state: _WorkerState  # exists only in the worker


def _begin_work(shared: _Shared) -> None:
    global _state
    _state = _WorkerState(shared)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in the terminal is for the window to act on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import aisim_gui.study.running  # noqa: F401

    gc.freeze()  # or a full collection, now and then, walks every imported module in the middle of a run


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _router_for(topology: "Topology") -> "Router":
    from aisim_gui.fabric.graph import Fabric
    from aisim_gui.fabric.routing import Router

    return Router(Fabric(topology))


def _simulate(run: int, topology: "Topology | None", workload: "Workload") -> "Trace":
    from aisim_gui.study.running import simulate

    def report(fraction: float) -> None:
        if _state.shared.wanted_run.value != run:
            raise RunCancelledError
        _state.shared.progress.value = fraction

    if topology is not None:
        _state.router = _router_for(topology)
    assert _state.router is not None
    report(0.0)
    return simulate(_state.router, workload, report)
