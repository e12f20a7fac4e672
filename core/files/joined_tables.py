"""Copying of a GeoPackage table with added columns, in SQLite, which is many times faster than by feature."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from osgeo import gdal

from ..errors import GeoHawkError
from .disk import get_write_error_hint
from .gdal_errors import translate_gdal_errors
from .geopackages import LOCK_TIMEOUT_SECONDS, get_readable_name, quote_identifier

_GEOMETRY_COLUMN_QUERY = (
    "SELECT column_name, geometry_type_name, srs_id FROM {}.gpkg_geometry_columns WHERE table_name = ?"
)


def fill_table(
    path: str,
    source_path: str,
    source_table: str,
    copied_columns: Mapping[str, str],
    added_columns: Sequence[str],
    row_batches: Iterable[Iterable[tuple]],
) -> int | None:
    """Fill the only table in the GeoPackage at `path`, which must be empty, and create its spatial index.

    Parameters
    ----------
    path, source_path : str
        The output and source GeoPackages.
    source_table : str
        The table to copy from.
    copied_columns : mapping of str to str
        The source column for each output column that is copied.
    added_columns : sequence of str
        The output columns whose values are in `row_batches`.
    row_batches : iterable of iterables of tuple
        Each tuple holds the values of `added_columns`, followed by the id of the source row.

    Returns
    -------
    row_count : int or None
        None if the schemas of the two tables do not match, or the source is damaged.
    """
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS, uri=True)) as database:
            database.execute("ATTACH ? AS source", [get_readable_name(Path(source_path))])
            (target_table,) = database.execute("SELECT table_name FROM main.gpkg_contents").fetchone()
            target_geometry, source_geometry = (
                database.execute(_GEOMETRY_COLUMN_QUERY.format(schema), [name]).fetchone()
                for schema, name in (("main", target_table), ("source", source_table))
            )
            target_key, *fields = _list_column_names(database, "main", target_table)
            columns = {name: source_column for name, source_column in copied_columns.items() if name != target_key}
            # Each geometry blob embeds its srs_id, so the ids must be equal in both files.
            if (
                not target_geometry
                or not source_geometry
                or target_geometry[1:] != source_geometry[1:]
                or set(fields) != {target_geometry[0], *columns, *added_columns}
            ):
                return None
            columns[target_geometry[0]] = source_geometry[0]
            source_key = _list_column_names(database, "source", source_table)[0]
            inserted_columns = ", ".join(map(quote_identifier, [*columns, *added_columns]))
            # Names are quoted, and values are bound.
            statement = (
                f"INSERT INTO main.{quote_identifier(target_table)} ({inserted_columns}) "  # nosec B608
                f"SELECT {', '.join([*map(quote_identifier, columns.values()), *'?' * len(added_columns)])} "
                f"FROM source.{quote_identifier(source_table)} WHERE {quote_identifier(source_key)} = ?"
            )
            with database:
                row_count = sum(database.executemany(statement, batch).rowcount for batch in row_batches)
    except sqlite3.Error as error:
        if "malformed" in str(error):
            # The source is damaged. The caller falls back to reading by feature, whose error names the layer.
            return None
        hint = get_write_error_hint(path, "check the directory, and that the input is not being written to")
        raise GeoHawkError(f"{Path(path).name} could not be written ({error}): {hint}.") from error
    with (
        translate_gdal_errors(f"write {Path(path).name}", path),
        gdal.OpenEx(path, gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset,
    ):
        index_arguments = ", ".join(f"""'{name.replace("'", "''")}'""" for name in (target_table, target_geometry[0]))
        dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT CreateSpatialIndex({index_arguments})"))
        dataset.ExecuteSQL(f"RECOMPUTE EXTENT ON {target_table}")
    return row_count


def _list_column_names(database: sqlite3.Connection, schema: str, table: str) -> list[str]:
    """Return the column names of `table`, with the primary key first."""
    rows = database.execute("SELECT name FROM pragma_table_info(?, ?) ORDER BY pk DESC", [table, schema])
    return [name for (name,) in rows]
