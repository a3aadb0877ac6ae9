"""One line of progress on a terminal. Where standard error is a file or a pipe, nothing is written."""

import shutil
import sys
import threading
import time
from typing import Self

# Work that ends sooner than this shows nothing, which would only flicker.
_FIRST_AFTER_S = 0.4
_EVERY_S = 0.1
_BAR_CELLS = 24


class ProgressLine:
    """A thread draws it, so that the seconds go on through a stage that cannot say how far it is."""

    def __init__(self) -> None:
        self._doing, self._fraction = "", 0.0
        self._ended = threading.Event()
        self._drawer = threading.Thread(target=self._draw, daemon=True)

    def begin(self, doing: str) -> None:
        self._doing, self._fraction = "".join(filter(str.isprintable, doing)), 0.0

    def advance(self, fraction: float) -> None:
        self._fraction = fraction

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._drawer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._drawer.is_alive():
            self._drawer.join()

    def _draw(self) -> None:
        began_s, width = time.monotonic(), 0
        while not self._ended.wait(_EVERY_S if width else _FIRST_AFTER_S):
            bar = f" [{'#' * round(self._fraction * _BAR_CELLS):{_BAR_CELLS}}] {self._fraction:4.0%}"
            text = f"{self._doing}{bar if self._fraction else ''}  {time.monotonic() - began_s:.0f} s"
            width = max(width, len(text := text[: shutil.get_terminal_size().columns - 1]))
            print(f"\r{text:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
