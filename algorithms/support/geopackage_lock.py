"""Mutual exclusion of runs that write to one GeoPackage, across threads and processes.

SQLite's locks are not sufficient: they cover neither the creation or replacement of the file, nor the interval between
the transactions that write a table and its style.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ...core.errors import GeoHawkError
from ...core.files import geopackages
from ...core.files.disk import get_write_error_hint


@contextmanager
def lock_geopackage(path: Path) -> Iterator[None]:
    """Hold a lock file beside `path`. Raise GeoHawkError if it is not acquired within LOCK_TIMEOUT_SECONDS."""
    lock_path = path.with_name(f".{path.name}.geohawk-lock")
    lock = QLockFile(str(lock_path))
    # A lock is stale only if its process has ended, however long the write takes.
    lock.setStaleLockTime(0)
    if not lock.tryLock(int(geopackages.LOCK_TIMEOUT_SECONDS * 1000)):
        if lock.error() != QLockFile.LockError.LockFailedError:
            hint = get_write_error_hint(path, "check the directory's permissions")
            raise GeoHawkError(f"Could not create the lock file {lock_path}: {hint}.")
        raise GeoHawkError(
            f"Timed out after {geopackages.LOCK_TIMEOUT_SECONDS} s waiting for another run to finish writing {path}: "
            f"run again when it has finished. If no run is active, delete {lock_path}."
        )
    try:
        with geopackages.use_busy_timeout():
            yield
    finally:
        lock.unlock()
