"""A one-line progress display on standard error. It writes nothing unless standard error is a terminal."""

import shutil
import sys
import threading
import time
from typing import Self

# Shorter work shows no line, because the line would only flicker.
_FIRST_DRAW_AFTER_S = 0.4
_REDRAW_EVERY_S = 0.1
_BAR_CELLS = 24


class ProgressLine:
    """Shows the current stage, its progress and the elapsed time.

    A thread draws the line, so the clock keeps running during a stage that reports no progress.
    """

    def __init__(self) -> None:
        self._stage, self._fraction = "", 0.0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def begin(self, stage: str) -> None:
        self._stage, self._fraction = "".join(filter(str.isprintable, stage)), 0.0

    def advance(self, fraction: float) -> None:
        self._fraction = fraction

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join()

    def _draw(self) -> None:
        began_s, width = time.monotonic(), 0
        while not self._ended.wait(_REDRAW_EVERY_S if width else _FIRST_DRAW_AFTER_S):
            bar = f" [{'#' * round(self._fraction * _BAR_CELLS):{_BAR_CELLS}}] {self._fraction:4.0%}"
            text = f"{self._stage}{bar if self._fraction else ''}  {time.monotonic() - began_s:.0f} s"
            width = max(width, len(text := text[: shutil.get_terminal_size().columns - 1]))
            print(f"\r{text:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
