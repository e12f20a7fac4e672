"""Conversion of GDAL errors to `GeoHawkError`, without changing GDAL's error handling for other plugins."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osgeo import gdal, ogr, osr

from ..errors import GeoHawkError
from .disk import get_write_error_hint

_READ_ERROR_HINT = "check that the input is not truncated or damaged, and that QGIS can open it"


def create_incomplete_read_error(layer_description: str, cause: str) -> GeoHawkError:
    """Return the error for a layer that could be read only in part. `cause` describes the failure."""
    return GeoHawkError(
        f"Could not read {layer_description} completely ({cause.rstrip('. ')}): its data source is truncated, damaged "
        "or unavailable. Restore it from a backup, or copy it again."
    )


@contextmanager
def translate_gdal_errors(action: str, output_path: str | Path = "") -> Iterator[None]:
    """Enable GDAL exceptions in the block, and raise them as `GeoHawkError`.

    `action` completes the message "Could not ...". For a write, `output_path` is used to check for a full disk.
    """
    try:
        with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr():
            yield
    except RuntimeError as error:
        hint = get_write_error_hint(output_path, "check the directory") if output_path else _READ_ERROR_HINT
        raise GeoHawkError(f"Could not {action} ({' '.join(str(error).split())}): {hint}.") from error


@contextmanager
def collect_gdal_failures(failures: list[str]) -> Iterator[None]:
    """Append the message of each GDAL failure in the block to `failures`.

    This is for GDAL calls made through QGIS, which ignores failed reads and some failed writes, as on a full disk.
    """

    def record_failure(level: int, error_number: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(message)

    gdal.PushErrorHandler(record_failure)
    try:
        yield
    finally:
        gdal.PopErrorHandler()
