"""The arrays of the router loop, as memory views that compiled and plain code both index quickly."""

from typing import Any

import numpy as np


def integers(size: int, value: int = 0, dtype: Any = np.intc) -> Any:
    return np.full(size, value, dtype=dtype).data if value else np.zeros(size, dtype=dtype).data


def reals(size: int, value: float = 0.0) -> Any:
    return np.full(size, value).data


def doubled(column: Any) -> Any:
    return np.concatenate([column, np.zeros_like(column)]).data
