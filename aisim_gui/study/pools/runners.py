"""The runners of this machine, each of which takes one job at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from typing import TypeVar

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.workers.cores import usable_cores
from aisim_gui.workers.runner import InlineRunner, ProcessRunner, Runner

SharedT = TypeVar("SharedT")
ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MAX_JOBS = 256


def local_runners(tasks: int, jobs: int | None = None) -> list[Runner]:
    """Start runners for some tasks: this process (`jobs=1`), or worker processes (by default one for each core)."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(Problem("", 0, "--jobs", f"must be from 1 to {MAX_JOBS}, found {jobs}"))
    if jobs == 1 or not tasks:
        return [InlineRunner()]
    return process_runners(min(jobs or usable_cores(), MAX_JOBS, tasks))


def process_runners(count: int) -> list[Runner]:
    with ExitStack() as if_interrupted:
        runners: list[Runner] = []
        for _ in range(count):
            runners.append(ProcessRunner())
            if_interrupted.callback(runners[-1].close)
        if_interrupted.pop_all()
    return runners


def map_over(
    runners: Sequence[Runner],
    function: Callable[[SharedT, ItemT], ResultT],
    shared: SharedT,
    items: Sequence[ItemT],
    after_each: Callable[[], None],
) -> list[ResultT]:
    """Call `function(shared, item)` for each item, on whichever runner is free. Raises the first error."""
    jobs: list[Future[ResultT]] = []
    running: dict[Future[ResultT], Runner] = {}
    idle = list(reversed(runners))
    while running or len(jobs) < len(items):
        if idle and len(jobs) < len(items):
            jobs.append(idle[-1].submit(function, shared, items[len(jobs)], shared=[shared]))
            running[jobs[-1]] = idle.pop()
            continue
        # On Windows, Ctrl+C does not interrupt a wait.
        for job in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            job.result()
            idle.append(running.pop(job))
            after_each()
    return [job.result() for job in jobs]
