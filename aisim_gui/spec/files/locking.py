"""Locking a file against other processes, also on a file system that has no locks."""

import errno
import warnings
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock

# As from NFS without its lock service. For ENOSYS, as from Lustre, filelock falls back by itself.
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


def acquire_lock(path: Path, timeout_s: float) -> BaseFileLock:
    """Take the lock at `path`, for the caller to release. It is free again if its holder is killed.

    Raises OSError, which is a filelock.Timeout if another process holds it.
    """
    lock: BaseFileLock = FileLock(path, timeout=timeout_s)
    try:
        with warnings.catch_warnings(action="ignore"):  # that it fell back
            lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        # The attempt leaves an empty file, which would count as a held lock. A held one names its process.
        if path.is_file() and not path.stat().st_size:
            path.unlink(missing_ok=True)
        lock = SoftFileLock(path, timeout=timeout_s)
        lock.acquire()
    return lock
