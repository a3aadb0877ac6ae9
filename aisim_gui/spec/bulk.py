"""Making many objects that are all kept."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused(for_good: bool = False) -> Iterator[None]:
    """Python would otherwise search them for garbage again and again, which takes longer than making them.

    `for_good` is for what lasts as long as the process: it is not searched afterwards either, nor on exit.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_on:
            gc.enable()
