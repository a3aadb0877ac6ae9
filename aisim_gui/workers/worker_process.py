"""The worker's side: doing one job after another, and what a job may say while it runs.

Outside a worker, what a job says has no effect and nothing is kept, so the same job also runs in any process.
"""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from ctypes import Structure, c_bool, c_char, c_double
from typing import Any, TypeVar

from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.workers.out_of_memory import is_out_of_memory
from aisim_gui.workers.pipe import Pipe, PipeEnd

ItemT = TypeVar("ItemT")
JobT = TypeVar("JobT", bound=Callable[..., object])

_LONGEST_DOING_BYTES = 240


class JobStoppedError(Exception):
    pass


class ProgressBoard(Structure):
    """Memory that a worker and its owner both see. A `fraction` of 0 means that it is not known."""

    _fields_ = (("stop", c_bool), ("fraction", c_double), ("doing", c_char * _LONGEST_DOING_BYTES))


_board: ProgressBoard | None = None
_line: PipeEnd | None = None
_to_share: list[object] = []
_afterwards: list[Callable[[], object]] = []
_tidy_jobs: set[object] = set()


def makes_little_garbage(job: JobT) -> JobT:
    """Marks a job whose garbage can wait until its answer is on the way."""
    _tidy_jobs.add(job)
    return job


def begin(doing: str) -> None:
    """Name the stage that starts now. Raises if the job is no longer wanted."""
    advance(0.0)
    if _board is not None:
        _board.doing = doing.encode(errors="replace")[:_LONGEST_DOING_BYTES]


def advance(fraction: float) -> None:
    """Say how far the stage is. Raises if the job is no longer wanted."""
    if _board is not None:
        if _board.stop:
            raise JobStoppedError
        _board.fraction = fraction


def share(item: object) -> None:
    """Keep a part of the job's answer here too, so that later jobs need not bring it back."""
    if _board is not None:
        _to_share.append(item)


def afterwards(work: Callable[[], object]) -> None:
    """Have this done while the job's answer is being taken in. It cannot be stopped, so it must be brief."""
    if _board is not None:
        _afterwards.append(work)


def kept(kind: type[ItemT]) -> ItemT | None:
    """The last of this type that was shared, by either side."""
    return _line.kept(kind) if _line else None


def serve(pipe: Pipe, board: ProgressBoard) -> None:
    """Do jobs until the owner goes. Out of memory, exit without a word: the owner reports it, and starts another."""
    sys.unraisablehook = lambda lost: None if is_out_of_memory(lost.exc_value) else sys.__unraisablehook__(lost)
    is_full = True  # also if there is no room left to tell
    try:
        _serve(pipe, board)
        is_full = False
    except Exception as error:
        if not (is_full := is_out_of_memory(error)):
            raise
    finally:
        if is_full:
            os._exit(1)


def _serve(pipe: Pipe, board: ProgressBoard) -> None:
    global _board, _line
    _board = board
    _line = line = PipeEnd(pipe, beside_window=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in the terminal is for the window to act on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with collection_paused(for_good=True):
        for module in ("study.document.opening", "experiments.run", "experiments.simulation"):
            importlib.import_module(f"aisim_gui.{module}")
    with suppress(EOFError, OSError):  # the owner has gone
        line.send("ready")
        while True:
            _answer(line, *line.receive())


def _answer(line: PipeEnd, function: Any, arguments: tuple[Any, ...]) -> None:
    (gc.disable if function in _tidy_jobs else gc.enable)()
    try:
        answer = function(*arguments)
        advance(0.0)
        line.send((answer, None), _to_share)
    except JobStoppedError as error:
        line.send((None, error))
    except Exception as error:
        if is_out_of_memory(error):
            raise
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        line.send((None, error))
    _to_share.clear()
    if not _afterwards:  # or else another job is about to come, and garbage waits for that too
        gc.enable()
    while _afterwards:
        with suppress(Exception):  # the job that needs it meets the same fault, and reports it
            _afterwards.pop()()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
