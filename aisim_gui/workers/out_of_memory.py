"""Recognising that memory has run out, which libraries report in many ways."""

import errno

OUT_OF_MEMORY = "ran out of memory; ask for less (fewer GPUs, layers or transactions), or allow more memory"

# From the dynamic loader, from threading, and from C code that lost its MemoryError.
_SIGNS: dict[type[BaseException], tuple[str, ...]] = {
    ImportError: ("failed to map segment", "cannot allocate memory", "cannot map zero-fill"),
    RuntimeError: ("can't start new thread", "can't allocate"),
    SystemError: ("without exception set", "without setting an exception"),
}
_MAX_CAUSES = 16


def is_out_of_memory(error: BaseException | None) -> bool:
    """Check the error and its causes, stopping at an error that was raised `from None`."""
    for _ in range(_MAX_CAUSES):
        if error is None:
            break
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return True
        if any(sign in str(error).lower() for sign in _SIGNS.get(type(error), ())):
            return True
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return False
