"""The worker's side: the loop that runs jobs, and the functions with which a job reports progress.

Outside a worker these functions do nothing, so the same job can run in any process.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from ctypes import Structure, c_bool, c_char, c_double
from typing import Any, TypeVar

from aisim_gui.spec.core.gc_pause import collection_paused, collection_put_off
from aisim_gui.workers.out_of_memory import is_out_of_memory
from aisim_gui.workers.pipe import Pipe, PipeEnd

ItemT = TypeVar("ItemT")

# A worker imports these before its first job, while the window is still starting.
PRELOADED_MODULES = (
    "aisim_gui.study.document.opening",
    "aisim_gui.experiments.run",
    "aisim_gui.experiments.simulation",
)
_MAX_STAGE_NAME_BYTES = 240


class JobStoppedError(Exception):
    pass


class ProgressBoard(Structure):
    """Memory shared between a worker and its owner. A `fraction` of 0 means that progress is unknown."""

    _fields_ = (("stop", c_bool), ("fraction", c_double), ("doing", c_char * _MAX_STAGE_NAME_BYTES))


_board: ProgressBoard | None = None
_pipe_end: PipeEnd | None = None
_to_share: list[object] = []


def begin(doing: str) -> None:
    """Name the stage that starts now. Raises JobStoppedError if the job was cancelled."""
    advance(0.0)
    if _board is not None:
        _board.doing = doing.encode(errors="replace")[:_MAX_STAGE_NAME_BYTES]


def advance(fraction: float) -> None:
    """Report the progress of the stage. Raises JobStoppedError if the job was cancelled."""
    check_stopped()
    if _board is not None:
        _board.fraction = fraction


def check_stopped() -> None:
    """Raise JobStoppedError if the job was cancelled."""
    if _board is not None and _board.stop:
        raise JobStoppedError


def share(item: object) -> None:
    """Cache a part of the job's result in this worker, so that later jobs need not send it back."""
    if _board is not None:
        _to_share.append(item)


def cached(kind: type[ItemT]) -> ItemT | None:
    """Return the last object of this type that either side shared."""
    return _pipe_end.cached(kind) if _pipe_end else None


def serve(pipe: Pipe, board: ProgressBoard) -> None:
    """Run jobs until the owner exits. If memory runs out, exit silently: the owner reports it and restarts."""
    sys.unraisablehook = lambda lost: None if is_out_of_memory(lost.exc_value) else sys.__unraisablehook__(lost)
    lacks_memory = True  # stays true if there is too little memory even to examine the error
    try:
        _serve(pipe, board)
        lacks_memory = False
    except Exception as error:
        if not (lacks_memory := is_out_of_memory(error)):
            raise
    finally:
        if lacks_memory:
            os._exit(1)


def _serve(pipe: Pipe, board: ProgressBoard) -> None:
    global _board, _pipe_end
    _board = board
    _pipe_end = end = PipeEnd(pipe, beside_window=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in the terminal is for the window to act on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with collection_paused(for_good=True):
        for module in PRELOADED_MODULES:
            importlib.import_module(module)
    with suppress(EOFError, OSError):  # the owner has gone
        end.send("ready")
        while True:
            _answer(end, *end.receive())


@collection_put_off()  # until the worker is idle
def _answer(end: PipeEnd, function: Any, arguments: tuple[Any, ...]) -> None:
    try:
        answer = function(*arguments)
        advance(0.0)
        end.send((answer, None), _to_share)
    except JobStoppedError as error:
        end.send((None, error))
    except Exception as error:
        if is_out_of_memory(error):
            raise
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        end.send((None, error))
    _to_share.clear()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
