"""The worker's side: doing one job after another, and what a job may say while it runs.

Outside a worker, `begin`, `advance` and `share` do nothing, so the same job also runs in any process.
"""

import importlib
import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from ctypes import Structure, c_bool, c_char, c_double
from typing import Any

from aisim_gui.spec.bulk import collection_paused
from aisim_gui.study.line import Line, Pipe

_LONGEST_DOING_BYTES = 240


class JobStoppedError(Exception):
    pass


class Board(Structure):
    """Memory that a worker and its owner both see. A `fraction` of 0 means that it is not known."""

    _fields_ = (("stop", c_bool), ("fraction", c_double), ("doing", c_char * _LONGEST_DOING_BYTES))


_board: Board | None = None
_to_share: list[object] = []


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


def serve(pipe: Pipe, board: Board) -> None:
    global _board
    _board, line = board, Line(pipe, beside_window=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in the terminal is for the window to act on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with collection_paused(for_good=True):
        for module in ("opening", "jobs", "running"):
            importlib.import_module(f"aisim_gui.study.{module}")
    with suppress(EOFError, OSError):  # the owner has gone
        line.send("ready")
        while True:
            _answer(line, *line.receive())


def _answer(line: Line, function: Any, arguments: tuple[Any, ...]) -> None:
    try:
        answer = function(*arguments)
        advance(0.0)
        line.send((answer, None), _to_share)
    except JobStoppedError as error:
        line.send((None, error))
    except Exception as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        line.send((None, error))
    _to_share.clear()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
