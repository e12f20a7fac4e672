"""GeoPackage queries, and adding a table to a GeoPackage while preserving its other content."""

import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path
from urllib.parse import quote

from ..errors import GeoHawkError

GEOHAWK_STYLE_NAME = "GeoHawk"
LOCK_TIMEOUT_SECONDS = 120


def has_other_content(path: Path, table_name: str) -> bool:
    """Return whether the GeoPackage at `path` contains more than the named table and GeoHawk's styles."""
    other_table_count = _query_count(
        path, "SELECT count(*) FROM gpkg_contents WHERE lower(table_name) NOT IN (lower(?), 'layer_styles')", table_name
    )
    project_table_count = _query_count(path, "SELECT count(*) FROM sqlite_master WHERE name = ?", "qgis_projects")
    return bool(
        other_table_count
        or project_table_count
        or _query_count(path, "SELECT count(*) FROM layer_styles WHERE styleName != ?", GEOHAWK_STYLE_NAME)
    )


def has_user_style(path: Path, table_name: str) -> bool:
    """Return whether the GeoPackage at `path` stores a style for the named table that GeoHawk did not create."""
    query = "SELECT count(*) FROM layer_styles WHERE f_table_name = ? AND styleName != ?"
    return bool(_query_count(path, query, table_name, GEOHAWK_STYLE_NAME))


def is_table(path: Path, name: str) -> bool:
    """Return whether `name` is a table. A view is not, and has no primary key by which to look up a row."""
    return bool(_query_count(path, "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = ?", name))


def count_rows_by_table(path: Path) -> dict[str, int]:
    """Return the row count of each table by name, or an empty dict if `path` is not a GeoPackage."""
    tables = _query_rows(path, "SELECT table_name FROM gpkg_contents")
    return {name: _query_count(path, f"SELECT count(*) FROM {quote_identifier(name)}") for (name,) in tables}  # nosec B608


def quote_identifier(name: str) -> str:
    """Return a table or column `name` quoted for SQL."""
    return '"' + name.replace('"', '""') + '"'


def use_busy_timeout() -> AbstractContextManager:
    """Make the GeoPackages that GDAL opens on this thread wait up to LOCK_TIMEOUT_SECONDS for SQLite's locks."""
    from osgeo import gdal

    return gdal.config_option("SQLITE_BUSY_TIMEOUT", str(int(LOCK_TIMEOUT_SECONDS * 1000)))


def get_readable_name(path: Path) -> str:
    """Return the file name or URI by which a connection with uri=True can read `path`.

    A database in WAL mode needs a -shm file, which cannot be created in a read-only directory. If no -wal file holds
    transactions, the main file is complete and can be opened as immutable.
    """
    wal_path = Path(f"{path}-wal")
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
            database.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        is_read_only = any(text in str(error) for text in ("unable to open", "readonly"))
        if is_read_only and not (wal_path.exists() and wal_path.stat().st_size):
            # Escaping the slashes keeps the server of a UNC path out of the URI's authority, which SQLite rejects.
            return f"file:{quote(str(path), safe='')}?immutable=1"
        _raise_if_locked(error, path)
    return str(path)


def copy_table(source: Path, destination: Path, table_name: str) -> None:
    """Copy the data table of the GeoPackage `source` to `table_name` in `destination`.

    The copy is one transaction, so a failure leaves any existing table of that name unchanged.
    """
    from osgeo import gdal

    from .gdal_errors import translate_gdal_errors

    (source_table,) = _query_rows(source, "SELECT table_name FROM gpkg_contents WHERE table_name != 'layer_styles'")[0]
    options = ["-ds_transaction", "-gt", "unlimited", "-nln", table_name, source_table]
    with translate_gdal_errors(f"write {table_name} to {destination.name}", destination):
        if destination.exists() and destination.stat().st_size:
            _wait_until_writable(destination)
            # Given a path that it cannot open, such as a locked file, VectorTranslate would try to replace the file.
            with gdal.OpenEx(str(destination), gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
                gdal.VectorTranslate(dataset, str(source), options=["-overwrite", *options])
        else:
            gdal.VectorTranslate(str(destination), str(source), options=["-f", "GPKG", *options]).Close()


def _wait_until_writable(path: Path) -> None:
    """Wait for another program's transaction. GDAL's own transaction is deferred, so it can fail without waiting."""
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
            database.execute("BEGIN IMMEDIATE")
    except sqlite3.DatabaseError as error:
        _raise_if_locked(error, path)


def _raise_if_locked(error: sqlite3.DatabaseError, path: Path) -> None:
    if "locked" in str(error):
        raise GeoHawkError(
            f"{path} is still locked after {LOCK_TIMEOUT_SECONDS} s: run again when the program that is writing to it "
            "has finished."
        ) from error


def _query_count(path: Path, query: str, *parameters: str) -> int:
    return sum(count for (count,) in _query_rows(path, query, *parameters))


def _query_rows(path: Path, query: str, *parameters: str) -> list[tuple]:
    """Return the rows of `query`, or an empty list if the table or the database does not exist."""
    if not path.is_file():
        return []
    with closing(sqlite3.connect(get_readable_name(path), timeout=LOCK_TIMEOUT_SECONDS, uri=True)) as database:
        try:
            return database.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            if "no such table" in str(error) or "not a database" in str(error):
                return []
            raise OSError(f"{path.name}: {error}") from error
