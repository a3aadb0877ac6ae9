"""Measures a load curve one run at a time, so that a window can show each point, and can pause between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aisim_gui.experiments.load.curve import Trial, load_curve, run_trial
from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.experiments.load.results import LoadCurve, LoadPoint

Trials = Mapping[Trial, LoadPoint | None]


@dataclass(frozen=True)
class CurveSoFar:
    """The curve of the `trials` that have run. It has no saturation until it is complete."""

    curve: LoadCurve
    trials: Trials
    is_complete: bool


class _NeedsAnotherRunError(Exception):
    pass


def extend_curve(test: LoadTest, known: Trials) -> CurveSoFar:
    """Replay the search over the `known` trials, and run the next one. Raises InputError."""
    trials = dict(known)

    def run_trials(wanted: Sequence[Trial]) -> list[LoadPoint | None]:
        for trial in wanted:
            if trial not in trials:
                if len(trials) > len(known):
                    raise _NeedsAnotherRunError
                trials[trial] = run_trial(test, trial)
        return [trials[trial] for trial in wanted]

    try:
        return CurveSoFar(load_curve(test, run_trials=run_trials), trials, True)
    except _NeedsAnotherRunError:
        points = sorted(filter(None, trials.values()), key=lambda point: point.rate)
        return CurveSoFar(test.curve_of(points, None), trials, False)
