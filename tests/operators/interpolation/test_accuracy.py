"""Lookups against measurements that were taken out of the bundled tables."""

import numpy as np
import pytest
from held_out import hold_out


def trials(folder, table, split, points):
    for seed in range(3):
        trial = hold_out("h100_sxm", table, split, seed, folder / f"{table}-{split}-{seed}", points)
        yield trial, trial.costs()


# The first bound is the project's target. The others are three quarters of aiconfigurator's error on such splits.
@pytest.mark.parametrize(
    ("table", "split", "bound_percent"),
    [
        ("gemm", "shapes", 3.5),
        ("gemm", "rows", 0.75 * 4.5),
        ("context_attention", "rows", 0.75 * 4.5),
        ("generation_attention", "rows", 0.75 * 8.5),
    ],
)
def test_mean_error_with_a_tenth_held_out(tmp_path, table, split, bound_percent):
    errors = []
    for trial, costs in trials(tmp_path, table, split, 120):
        assert all(cost.basis != "measured" for cost in costs)
        errors.extend(trial.errors_percent([cost.latency_ms for cost in costs]))
    assert np.mean(errors) <= bound_percent


@pytest.mark.parametrize(("split", "basis"), [("values", "interpolated"), ("above", "extrapolated")])
def test_the_band_holds_about_nine_measurements_in_ten(tmp_path, split, basis):
    covered = [
        inside
        for table in ("gemm", "context_attention", "generation_attention")
        for trial, costs in trials(tmp_path, table, split, 50)
        for its_basis, inside in trial.covered(costs)
        if its_basis == basis
    ]
    assert len(covered) > 300
    assert 0.85 <= np.mean(covered) <= 0.97
