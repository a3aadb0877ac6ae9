"""Keeping unsaved work on disk, so that it can be offered back after the app is killed."""

import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from aisim_gui.study.loading import STUDY_SUFFIX
from aisim_gui.study.session import Session
from aisim_gui.study.views import Views


def _write(path: Path, contents: object) -> None:
    from aisim_gui.study.study_writing import Contents, write_study

    assert isinstance(contents, Contents)
    write_study(path, contents)


class Recovery:
    """Each window has a study of its own there, and holds its lock. The system frees that when a process ends."""

    def __init__(self, session: Session) -> None:
        """Raises OSError if there is nowhere to keep it."""
        self._session, self._errand = session, session.new_errand()
        self._kept: object = None
        folder = user_state_path("aisim", appauthor=False, ensure_exists=True) / "recovery"
        folder.mkdir(exist_ok=True)
        self.path = folder / f"{uuid.uuid4().hex}{STUDY_SUFFIX}"
        self._lock = FileLock(self.path.with_suffix(".lock"))
        self._lock.acquire()

    def left_behind(self) -> list[Path]:
        """By windows that are gone, the latest first."""
        found = {}
        for name in {each.with_suffix(STUDY_SUFFIX) for each in self.path.parent.glob("[!.]*")} - {self.path}:
            with suppress(OSError):  # its window still holds it, or it had nothing to keep
                with FileLock(name.with_suffix(".lock"), timeout=0):
                    pass
                name.with_suffix(".lock").unlink(missing_ok=True)
                found[name] = name.stat().st_mtime
        return sorted(found, key=lambda name: -found[name])

    def restore(self, left: Path) -> None:
        """It becomes this window's, and counts as unsaved."""
        left.replace(self.path)
        self._session.disk.recovered_from = self.path
        self._session.open([self.path])

    def keep(self, views: Views | None, at_once: bool = False) -> None:
        """With no `views`, there is nothing unsaved. It waits for a moment when the worker is free."""
        session = self._session
        if session.has_jobs and not at_once:
            return
        if views is None:
            if self._kept is not None:
                self._kept = None
                self.path.unlink(missing_ok=True)
        elif at_once:
            _write(self.path, session.disk.contents(views))
        elif (state := (session.revision, session.disk.extras())) != self._kept:
            self._kept = state
            job = session.runner.submit(
                _write, self.path, session.disk.contents(views), shared=[session.draft.workload]
            )
            self._errand.follow(job, lambda _: None, session.report)

    def close(self, keeping: bool = False) -> None:
        self._errand.stop()
        self._lock.release()
        # One that was restored but never came up stays, to be offered again.
        if not keeping and (self._kept is not None or self._session.disk.recovered_from is None):
            self.path.unlink(missing_ok=True)
        self.path.with_suffix(".lock").unlink(missing_ok=True)
