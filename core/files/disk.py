"""Hints for write errors. GDAL and QGIS rarely report that the disk is full."""

import errno
from pathlib import Path

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DISK_FULL_HINT = "the disk is full, so check the free space"


def get_error_hint(error: OSError) -> str:
    """Return the remedy for `error`, to append to an error message."""
    return (
        _DISK_FULL_HINT
        if error.errno in _DISK_FULL_ERRNOS
        else "check the directory, and that no program has the file open"
    )


def get_write_error_hint(path: str | Path, default_hint: str) -> str:
    """Return the disk-full hint if a 1 MiB probe file does not fit next to `path`, and otherwise `default_hint`."""
    probe_path = Path(f"{path}.room")
    try:
        probe_path.write_bytes(bytes(1 << 20))
    except OSError as error:
        return _DISK_FULL_HINT if error.errno in _DISK_FULL_ERRNOS else default_hint
    finally:
        if probe_path.exists():
            probe_path.unlink()
    return default_hint
