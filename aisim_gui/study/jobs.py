"""The background jobs of a session, and the problems that they report."""

from collections.abc import Callable, Iterable
from typing import Any

from aisim_gui.events import Event
from aisim_gui.spec.core.errors import Problem
from aisim_gui.workers.latest_job import LatestJob
from aisim_gui.workers.runner import Job, Runner


class Jobs:
    """Hands out job slots, and delivers their results on the thread that calls `collect`.

    `changed` fires when a foreground job starts or ends, and when `problems` change. `collected` fires at the end of
    each `collect`.
    """

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.problems: tuple[Problem, ...] = ()
        self.changed, self.collected = Event(), Event()
        self._on_ready: Callable[[], object] = lambda: None
        self._slots: list[LatestJob] = []
        self._foreground: list[LatestJob] = []

    @property
    def current(self) -> Job[Any] | None:
        """The foreground job under way: loading a file, or else running."""
        return next((slot.job for slot in self._foreground if slot.job), None)

    @property
    def running(self) -> bool:
        return self.current is not None

    @property
    def busy(self) -> bool:
        """Whether any job is under way, including background ones such as advice."""
        return any(slot.job for slot in self._slots)

    def new_slot(self, foreground: bool = False) -> LatestJob:
        """Create a slot for a job. The status bar shows the progress of a foreground job, and can cancel it."""
        self._slots.append(slot := LatestJob(self.wake))
        if foreground:
            self._foreground.append(slot)
        return slot

    def when_ready(self, callback: Callable[[], object]) -> None:
        """Set the callback that asks for `collect` to be called. It may run on any thread."""
        self._on_ready = callback

    def wake(self) -> None:
        """Signal, from any thread, that `collect` has a result to deliver."""
        self._on_ready()

    def collect(self) -> None:
        """Deliver the results of the jobs that have ended."""
        for slot in self._slots:
            slot.collect()
        self.collected.announce()

    def cancel(self) -> None:
        """Stop the `current` job."""
        if slot := next((slot for slot in self._foreground if slot.job), None):
            slot.stop()
        self.changed.announce()

    def report(self, problems: Iterable[Problem]) -> None:
        """Replace the problems on show."""
        self.problems = tuple(problems)
        self.changed.announce()

    def clear_problems(self) -> None:
        """Forget the problems, ahead of a change that announces itself."""
        self.problems = ()
