import numpy as np
import pytest

from aisim_gui.analysis.indexes.grouping import sums_before


def test_sums_start_again_in_each_group():
    assert sums_before(np.array([1.0, 2, 4, 8, 16]), np.array([0, 0, 3, 3, 5, 5])).tolist() == [0, 1, 3, 0, 8]
    assert sums_before(np.zeros(0), np.array([0, 0])).tolist() == []


def test_a_short_wait_stays_precise_after_very_many_long_ones():
    values = np.concatenate([np.full(100_000, 1e12), [0.001, 0.002, 0.004]])
    offsets = np.append(np.arange(100_001), len(values))
    assert sums_before(values, offsets)[-3:] == pytest.approx([0, 0.001, 0.003], rel=1e-12)
