"""Runs a load test for the command line and the Python API, with its points spread over processes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.design.loading import is_profiler_trace
from aisim_gui.experiments.load.curve import Trial, check_rates, load_curve, run_trial
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.results import LoadCurve, LoadPoint
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.topology.traffic import PATTERNS, Pattern, parse_pattern, pattern_name

if TYPE_CHECKING:
    from aisim_gui.formats.source import Source

_LARGEST_ROUND = 8


def offered_by(traffic: str | Path) -> "Pattern | Source | None":
    """Read the name of a pattern, or a Noxim table. Return None for any other file, or a bundled workload."""
    is_name = isinstance(traffic, str) and pattern_name(traffic) in PATTERNS
    if not is_name and (str(traffic) in bundled("workload") or is_profiler_trace(Path(traffic))):
        return None
    if is_name or (isinstance(traffic, str) and traffic.isidentifier() and not Path(traffic).exists()):
        try:
            return parse_pattern(traffic)
        except ValueError as error:
            raise InputError(Problem("", 0, "traffic", str(error))) from None
    from aisim_gui.formats import noxim
    from aisim_gui.formats.source import Source
    from aisim_gui.spec.files.documents import read_text

    source = Source(read_text(Path(traffic)), str(traffic))
    return source if noxim.recognises(source.head()) else None


def run_load_test(
    test: LoadTest, rates: Sequence[float] | None, jobs: int | None, count_run: Callable[[], None] = lambda: None
) -> LoadCurve:
    """`jobs` is as for a sweep. `count_run` is called after each run."""
    if rates is not None:
        check_rates(rates)
    if jobs in (None, 1) and rates is not None and len(rates) == 1:
        return load_curve(test, rates)
    from aisim_gui.study.pools.runners import local_runners, map_over

    _ = test.traffic  # a mistake in it is reported before any process starts
    runners = local_runners(_LARGEST_ROUND if rates is None else len(rates), jobs)

    def run_trials(trials: Sequence[Trial]) -> list[LoadPoint | None]:
        return map_over(runners, run_trial, test, trials, count_run)

    try:
        return load_curve(test, rates, run_trials)
    finally:
        for runner in runners:
            runner.close()
