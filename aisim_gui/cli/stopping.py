"""Ends a command with one line and no traceback, after Ctrl+C or when memory runs out."""

import _thread
import mmap
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

from aisim_gui.workers.out_of_memory import OUT_OF_MEMORY, is_out_of_memory

BAD_INPUT = 2
INTERRUPTED = 128 + signal.SIGINT
# This reserve is freed when memory runs out, which leaves room to print the message and clean up.
_RESERVE_BYTES = 16 * 2**20
_INTERRUPT_AGAIN_S = 0.05


def run_stoppably(command: Callable[[], int], owns_process: bool) -> int:
    """Run the command and return its exit status.

    With `owns_process`, a Ctrl+C or a lack of memory after the command returns also prints no traceback.
    """
    was_interrupted, earlier_hook = False, sys.unraisablehook
    has_ctrl_c = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

    def interrupt(_number: int, _frame: FrameType | None) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        """Repeat a Ctrl+C that a finaliser swallowed, and hide its memory errors. Python would print both and go on."""
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            again = threading.Timer(_INTERRUPT_AGAIN_S, _thread.interrupt_main)
            again.daemon = True
            again.start()
        elif not is_out_of_memory(unraisable.exc_value):
            earlier_hook(unraisable)

    try:
        try:
            if has_ctrl_c:
                signal.signal(signal.SIGINT, interrupt)
            sys.unraisablehook = on_unraisable
            with mmap.mmap(-1, _RESERVE_BYTES):
                return command()
        finally:
            if has_ctrl_c:
                signal.signal(signal.SIGINT, signal.SIG_DFL if owns_process else signal.default_int_handler)
            if not owns_process:
                sys.unraisablehook = earlier_hook
    except (KeyboardInterrupt, Exception) as error:
        # A library that is interrupted while it loads raises an error of its own, such as ImportError.
        if was_interrupted or isinstance(error, KeyboardInterrupt):
            cause, status = "interrupted", INTERRUPTED
        elif is_out_of_memory(error):
            cause, status = OUT_OF_MEMORY, 1
        else:
            raise
    print(f"aisim: {cause}", file=sys.stderr)
    return status
