import numpy as np
import pytest

from aisim_gui.spec.core.columns import distinct


@pytest.mark.parametrize(("values", "expected"), [([], []), ([4], [4]), ([3, -1, 3, 0, -1, 3], [-1, 0, 3])])
def test_distinct_values_come_in_order(values, expected):
    assert distinct(np.array(values, dtype=np.int64)).tolist() == expected
