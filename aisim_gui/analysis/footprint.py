"""Estimates the memory that results hold, in a time that does not grow with their size."""

import sys
from itertools import islice

import numpy as np

from aisim_gui.fabric.graph import Fabric

_SAMPLED_ITEMS = 8  # of a collection, which stand for the rest
_FABRIC_BYTES_PER_PLACE = 600  # with its topology


class Footprint:
    """A running total, in which an object that several results share counts once."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._seen: dict[int, object] = {}  # held, so that no id is used again

    def add(self, item: object) -> None:
        self.nbytes += self._bytes_of(item)

    def _bytes_of(self, item: object) -> int:
        if id(item) in self._seen:
            return 0
        self._seen[id(item)] = item
        if isinstance(item, np.ndarray):
            return self._bytes_of(item.base) if isinstance(item.base, np.ndarray) else item.nbytes
        if isinstance(item, Fabric):
            return _FABRIC_BYTES_PER_PLACE * len(item.names)
        if isinstance(item, dict | list | tuple | set):
            sample = list(islice(item.values() if isinstance(item, dict) else item, _SAMPLED_ITEMS))
            return sys.getsizeof(item) + sum(map(self._bytes_of, sample)) * len(item) // max(len(sample), 1)
        if type(item).__module__.startswith("aisim_gui") and hasattr(item, "__dict__"):
            return sys.getsizeof(item) + sum(map(self._bytes_of, list(vars(item).values())))
        return sys.getsizeof(item)
