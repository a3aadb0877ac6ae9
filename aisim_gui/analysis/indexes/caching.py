"""Computing an object's cached properties in advance."""

from collections.abc import Callable
from functools import cached_property


def fill_cached_properties(owner: object, progress: Callable[[float], None] = lambda _: None) -> None:
    names = [name for name, member in vars(type(owner)).items() if isinstance(member, cached_property)]
    for done, name in enumerate(names):
        progress(done / len(names))
        getattr(owner, name)
