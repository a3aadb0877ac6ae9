"""Saving a recovery copy of unsaved work, so that it can be restored after a crash."""

import json
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_state_path

from aisim_gui.formats.readers import STUDY_SUFFIX
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.locking import acquire_lock
from aisim_gui.spec.files.writing import write_bytes
from aisim_gui.study.files.store import FileStore, Origin
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.storage.views import Views

if TYPE_CHECKING:
    from aisim_gui.study.storage.contents import Contents

_ORIGIN_SUFFIX = ".origin"


class Recovery:
    """One window's recovery copy, which is a study file. A file beside it names the study that the work belongs to.

    The window holds a lock on it, which the system releases when the process ends. A thread writes the copy, so that it
    never waits behind a run. That is cheap, since a study holds only sources.
    """

    def __init__(self, jobs: Jobs, files: FileStore) -> None:
        """Create the lock. Raises OSError if the state folder cannot be written."""
        self._jobs, self._files = jobs, files
        self._kept: object = None
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._failure = ""
        folder = user_state_path("aisim", appauthor=False, ensure_exists=True) / "recovery"
        folder.mkdir(exist_ok=True)
        self.path = folder / f"{uuid.uuid4().hex}{STUDY_SUFFIX}"
        self._lock = acquire_lock(self.path.with_suffix(".lock"), 0)

    def left_behind(self) -> list[Path]:
        """List the copies of windows that have ended, the newest first."""
        found = {}
        for name in {each.with_suffix(STUDY_SUFFIX) for each in self.path.parent.glob("[!.]*")} - {self.path}:
            with suppress(OSError):  # its window still holds it, or it had nothing to keep
                acquire_lock(name.with_suffix(".lock"), 0).release()
                name.with_suffix(".lock").unlink(missing_ok=True)
                found[name] = name.stat().st_mtime
        return sorted(found, key=lambda name: -found[name])

    def restore(self, left: Path) -> None:
        """Open a copy as unsaved work. The file stays until it has opened."""
        self._files.files_opened.connect(self._take_over)
        self._files.open_recovered(left, _read_origin(left))

    @staticmethod
    def discard(copy: Path) -> None:
        for path in (copy, copy.with_suffix(_ORIGIN_SUFFIX)):
            path.unlink(missing_ok=True)

    def keep(self, views: Views | None, at_once: bool = False) -> None:
        """Update the copy. `views` is None if nothing is unsaved, and `at_once` waits for the write."""
        if not self._has_written(wait=at_once):
            return
        state = views and (self._files.unsaved.state(), self._files.origin)
        if state != self._kept:
            self._kept = state
            contents = self._files.study_contents(views) if views else None
            self._writing = self._writer.submit(self._write, contents, self._files.origin)
            self._has_written(wait=at_once)

    def close(self, keeping: bool = False) -> None:
        self._writer.shutdown()
        if not keeping:
            self.discard(self.path)
        self._lock.release()
        self.path.with_suffix(".lock").unlink(missing_ok=True)

    def _take_over(self) -> None:
        """Make a restored copy this window's own, once it has opened."""
        if self._files.unsaved.is_recovered and self._files.recovery_path:
            self._files.files_opened.disconnect(self._take_over)
            self._has_written(wait=True)
            self._kept = object()
            with suppress(OSError):  # another window has restored or discarded it since
                self._files.recovery_path.replace(self.path)
                self._files.recovery_path.with_suffix(_ORIGIN_SUFFIX).replace(self.path.with_suffix(_ORIGIN_SUFFIX))

    def _has_written(self, wait: bool) -> bool:
        """Whether the last write has ended. A failed write is reported once, and tried again."""
        if (writing := self._writing) is None or not (wait or writing.done()):
            return writing is None
        self._writing, failure = None, ""
        try:
            writing.result()
        except InputError as error:
            self._kept, failure = object(), str(error)
            if failure != self._failure:
                self._jobs.report(error.problems)
        self._failure = failure
        return True

    def _write(self, contents: "Contents | None", origin: Origin | None) -> None:
        from aisim_gui.study.storage.writer import study_bytes

        if contents is None:
            self.discard(self.path)
            return
        record = origin and {"path": str(origin.path), "digest": origin.digest.hex()}
        # Written second, so that older work is never paired with a newer study, which it could then replace unasked.
        write_bytes(self.path, study_bytes(contents, self.path))
        write_bytes(self.path.with_suffix(_ORIGIN_SUFFIX), json.dumps(record).encode())


def _read_origin(copy: Path) -> Origin | None:
    try:
        record = json.loads(copy.with_suffix(_ORIGIN_SUFFIX).read_bytes())
        origin = Origin(Path(record["path"]), bytes.fromhex(record["digest"]))
        return origin if origin.path.is_file() else None
    except (OSError, ValueError, TypeError, KeyError):
        return None
