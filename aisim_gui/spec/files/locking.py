"""Locking a file against other processes, even on a file system that has no locks."""

import errno
import warnings
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock

# NFS without its lock service gives these errors. filelock itself falls back only for ENOSYS, which Lustre gives.
_LOCKS_UNSUPPORTED = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


def acquire_lock(path: Path, timeout_s: float) -> BaseFileLock:
    """Acquire the lock at `path`. The caller must release it, and it is also freed if its holder is killed.

    Raises OSError. The error is a filelock.Timeout if another process holds the lock.
    """
    lock: BaseFileLock = FileLock(path, timeout=timeout_s)
    try:
        with warnings.catch_warnings(action="ignore"):  # filelock warns when it falls back
            lock.acquire()
    except OSError as error:
        if error.errno not in _LOCKS_UNSUPPORTED:
            raise
        # The failed attempt leaves an empty file, which would count as a held lock. A real lock file names its process.
        if path.is_file() and not path.stat().st_size:
            path.unlink(missing_ok=True)
        lock = SoftFileLock(path, timeout=timeout_s)
        lock.acquire()
    return lock
