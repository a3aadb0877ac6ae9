"""The cells of the table of designs, each stored with the inputs that produced it, and the jobs that fill them in."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import SourcedWorkload
from aisim_gui.events import Event
from aisim_gui.experiments.designs.cell import Failure, measure_cost, run_cell
from aisim_gui.experiments.designs.table import DesignTable
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.pools.runners import local_runners, process_runners
from aisim_gui.workers.cores import usable_cores
from aisim_gui.workers.fingerprint import build_fingerprint
from aisim_gui.workers.out_of_memory import OUT_OF_MEMORY, is_out_of_memory
from aisim_gui.workers.runner import Job, Runner, WorkerLostError

if TYPE_CHECKING:
    from aisim_gui.study.storage.contents import Contents

Designs = Mapping[str, Design]
Workloads = Mapping[str, Workload]
# The key of a design, and that of a workload, or None for the design's cost.
_Key = tuple[Hashable, Hashable]

_MAX_FORMER_RESULTS = 500  # so that Undo brings recent cells back without running them again
_MAX_WORKERS = 16
# A worker takes about this long to start, so a table that is done sooner needs no more workers.
_MORE_WORKERS_AFTER_S = 0.4
_TRIES = 2  # for a job whose worker was lost


class TableStore:
    """Caches cells and costs, and returns each only for equal inputs. `changed` fires as jobs start and end."""

    def __init__(self) -> None:
        self.changed = Event()
        self._results: dict[_Key, Any] = {}
        self._waiting: dict[_Key, tuple[Design, Workload | None]] = {}  # with those under way
        self._jobs: dict[Runner, tuple[_Key, Job[Any]]] = {}
        self._losses: dict[_Key, int] = {}
        self._asked_count, self._is_collecting = 0, False
        self._runners: list[Runner] = []
        self._borrowed: Runner | None = None
        self._more_workers_at_s: float | None = None
        self._wake: Callable[[], object] = lambda: None

    @property
    def running(self) -> bool:
        return bool(self._waiting)

    @property
    def progress(self) -> float:
        """The share of the jobs last asked for that is done, counting the progress of those under way."""
        left = len(self._waiting) - sum(job.fraction for _, job in self._jobs.values())
        return 1 - left / max(self._asked_count, 1)

    def table_of(self, designs: Designs, workloads: Workloads) -> DesignTable:
        """Tabulate what is known of these inputs, without running anything."""
        keys = _keys_of(designs, workloads)
        known = {names: self._results[key] for names, key in keys.items() if key in self._results}
        cells = {(design, workload): cell for (design, workload), cell in known.items() if workload is not None}
        costs = {design: cost for (design, workload), cost in known.items() if workload is None}
        return DesignTable(tuple(designs), tuple(workloads), cells, costs)

    def restore(self, study: "Contents") -> None:
        """Adopt a study's saved results, unless another build of aisim ran them. This build may give other times."""
        if (saved := study.table) is None or saved.build != build_fingerprint():
            return
        for (design, workload), key in _keys_of(*study.designs_and_workloads).items():
            if (
                found := saved.table.costs.get(design)
                if workload is None
                else saved.table.cells.get((design, workload))
            ):
                self._results[key] = found

    def start(self, designs: Designs, workloads: Workloads, runner: Runner, wake: Callable[[], object]) -> None:
        """Run the missing cells in the background: on `runner`, and on more workers if they take long.

        Jobs for other inputs are stopped. `wake` is called, on any thread, when `collect` has something to do.
        """
        self._ask_for(designs, workloads)
        self._wake = wake
        if self._waiting and not self._runners:
            self._runners, self._borrowed = [runner], runner
            self._more_workers_at_s = time.monotonic() + _MORE_WORKERS_AFTER_S
            timer = threading.Timer(_MORE_WORKERS_AFTER_S, lambda: self.running and wake())
            timer.daemon = True
            timer.start()
        self.collect()
        self.changed.announce()

    def finish(self, designs: Designs, workloads: Workloads, jobs: int | None = None) -> DesignTable:
        """Run the missing cells in `jobs` processes, and wait for them. Raises InputError for a bad `jobs`."""
        woken = threading.Semaphore(0)
        self.stop()
        try:
            self.forget_passing_failures()
            self._ask_for(designs, workloads)
            self._runners, self._wake = local_runners(len(self._waiting), jobs), woken.release
            self.collect()
            while self.running:
                woken.acquire(timeout=1)
                self.collect()
        finally:
            self.stop()
        return self.table_of(designs, workloads)

    def forget_passing_failures(self) -> None:
        self._results = {key: each for key, each in self._results.items() if not getattr(each, "may_pass", False)}

    def stop(self) -> None:
        was_running, jobs, runners = self.running, self._jobs, self._runners
        self._waiting, self._jobs, self._runners, self._losses, self._more_workers_at_s = {}, {}, [], {}, None
        for _, job in jobs.values():
            job.stop()
        for runner in runners:
            if runner is not self._borrowed:
                runner.close()
        if was_running:
            self.changed.announce()

    def collect(self) -> None:
        """Store the results of the jobs that have ended, and start the next ones."""
        if self._is_collecting:  # a job's callback may lead back here
            return
        self._is_collecting = True
        try:
            self._add_workers()
            self._submit()
            while ended := [runner for runner, (_, job) in self._jobs.items() if job.done()]:
                for key, job in [self._jobs.pop(runner) for runner in ended]:
                    self._take(key, job)
                self.changed.announce()
                self._submit()
        finally:
            self._is_collecting = False
        if self._runners and not self._waiting:
            self.stop()

    def _add_workers(self) -> None:
        if self._more_workers_at_s is not None and time.monotonic() >= self._more_workers_at_s:
            with suppress(OSError):  # the workers that there are can finish the table
                self._runners += process_runners(
                    min(usable_cores(), _MAX_WORKERS, len(self._waiting)) - len(self._runners)
                )

    def _ask_for(self, designs: Designs, workloads: Workloads) -> None:
        keys = _keys_of(designs, workloads)
        wanted = {key: self._results.pop(key) for key in keys.values() if key in self._results}
        self._results = dict(list(self._results.items())[-_MAX_FORMER_RESULTS:]) | wanted
        self._waiting = {
            key: (designs[design], None if workload is None else workloads[workload])
            for (design, workload), key in keys.items()
            if key not in wanted
        }
        self._asked_count = len(self._waiting)
        unwanted = [runner for runner, (key, _) in self._jobs.items() if key not in self._waiting]
        for _, job in [self._jobs.pop(runner) for runner in unwanted]:
            job.stop()

    def _submit(self) -> None:
        under_way = {key for key, _ in self._jobs.values()}
        free = [runner for runner in self._runners if runner not in self._jobs]
        for runner, key in zip(free, (key for key in self._waiting if key not in under_way), strict=False):
            design, workload = self._waiting[key]
            job: Job[Any]
            if workload is None:
                job = runner.submit(measure_cost, design)
            else:  # a borrowed worker keeps the open workload in its cache
                job = runner.submit(run_cell, design, workload, shared=() if runner is self._borrowed else [workload])
            self._jobs[runner] = key, job
            if not job.done():
                job.add_done_callback(lambda _: self._wake())

    def _take(self, key: _Key, job: Job[Any]) -> None:
        try:
            result = job.result()
        except InputError as error:
            result = Failure.of(error.problems[0])
        except WorkerLostError:
            self._losses[key] = self._losses.get(key, 0) + 1
            if self._losses[key] < _TRIES:
                return
            result = Failure("its worker was lost twice, perhaps for lack of memory", may_pass=True)
        except Exception as error:  # one cell must not lose the rest
            cause = OUT_OF_MEMORY if is_out_of_memory(error) else f"{type(error).__name__}: {error}"
            result = Failure(cause, may_pass=True)
        self._results[key] = result
        del self._waiting[key]


def _keys_of(designs: Designs, workloads: Workloads) -> dict[tuple[str, str | None], _Key]:
    """Key each design's cost and cells by their inputs. A cost has None in place of a workload's name."""
    workload_keys: dict[str | None, Hashable] = {None: None}
    for name, each in workloads.items():
        workload_keys[name] = (each.opening, repr(each.edits)) if isinstance(each, SourcedWorkload) else each
    design_keys = {name: (each.path, each.content, repr(each.options)) for name, each in designs.items()}
    return {
        (design, workload): (design_key, workload_key)
        for design, design_key in design_keys.items()
        for workload, workload_key in workload_keys.items()
    }
