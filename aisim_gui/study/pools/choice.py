"""Where the points of a sweep run: in this process, in several, or on a Dask cluster."""

from collections.abc import Sequence
from concurrent.futures import Future

from aisim_gui.experiments.sweeps.sweep import Pool
from aisim_gui.experiments.sweeps.sweep_point import Measures, SweepInput, run_varied
from aisim_gui.study.pools.runners import local_runners
from aisim_gui.workers.runner import Runner


def pool_for(sweep_input: SweepInput, points: int, jobs: int | None = None, scheduler: str | None = None) -> Pool:
    """Choose a pool: a Dask cluster, this process (`jobs=1`), or worker processes (by default one for each core)."""
    if scheduler:
        from aisim_gui.study.pools.dask_pool import DaskPool

        return DaskPool(sweep_input, scheduler)
    return _LocalPool(sweep_input, local_runners(points, jobs))


class _LocalPool:
    """Gives each job its own runner, so that a killed worker loses only its own point."""

    def __init__(self, sweep_input: SweepInput, runners: list[Runner]) -> None:
        self._input, self.size = sweep_input, len(runners)
        self._latest: dict[Runner, Future[Measures] | None] = dict.fromkeys(runners)

    def submit(self, changes: Sequence[str]) -> Future[Measures]:
        runner = next(runner for runner, job in self._latest.items() if job is None or job.done())
        job = self._latest[runner] = runner.submit(run_varied, self._input, changes, shared=[self._input])
        return job

    def close(self) -> None:
        for runner in self._latest:
            runner.close()
