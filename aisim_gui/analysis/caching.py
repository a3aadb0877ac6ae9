"""Doing ahead what would otherwise be done when it is first asked for."""

from functools import cached_property


def fill_cached_properties(owner: object) -> None:
    for name, member in vars(type(owner)).items():
        if isinstance(member, cached_property):
            getattr(owner, name)
