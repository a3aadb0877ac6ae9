"""Builds hidden parts of the window after a long job. A large run would otherwise make their first showing stall."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QTimer

from aisim_gui.study.jobs import Jobs

LONG_JOB_S = 1.5
_INTERVAL_MS = 100


class WarmUp(QObject):
    """Takes its `steps` one at a time, so that the window responds between them."""

    def __init__(self, parent: QObject, jobs: Jobs, steps: Sequence[Callable[[], object]]) -> None:
        super().__init__(parent)
        self._jobs, self._steps = jobs, steps
        self._left: deque[Callable[[], object]] = deque()
        self._running_since_s: float | None = None
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self._take_step)
        jobs.changed.connect(self._follow_jobs)

    def _follow_jobs(self) -> None:
        if self._jobs.running:
            self._running_since_s = self._running_since_s or time.monotonic()
        elif self._running_since_s:
            if time.monotonic() - self._running_since_s >= LONG_JOB_S:
                self._left = deque(self._steps)
                self._timer.start()
            self._running_since_s = None

    def _take_step(self) -> None:
        self._left.popleft()()
        if not self._left:
            self._timer.stop()
