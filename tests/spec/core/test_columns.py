import numpy as np
import pytest

from aisim_gui.spec.core.columns import distinct, distinct_with_inverse


@pytest.mark.parametrize(("values", "expected"), [([], []), ([4], [4]), ([3, -1, 3, 0, -1, 3], [-1, 0, 3])])
def test_distinct_values_come_in_order(values, expected):
    assert distinct(np.array(values, dtype=np.int64)).tolist() == expected


@pytest.mark.parametrize(
    ("values", "inverse"), [([], []), ([90, 4], [1, 0]), ([3, -1, 3, 0, -1, 3], [2, 0, 2, 1, 0, 2])]
)
def test_each_value_is_numbered_among_the_distinct_ones(values, inverse):
    found, numbers = distinct_with_inverse(np.array(values, dtype=np.int64))
    assert (found.tolist(), numbers.tolist()) == (sorted(set(values)), inverse)
