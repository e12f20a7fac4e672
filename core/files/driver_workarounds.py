"""Workarounds for defects in GDAL's shapefile, KML and SQLite drivers."""

import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path

from .gdal_errors import create_incomplete_read_error
from .geopackages import quote_identifier

_SHX_HEADER_BYTES = 100
_SHX_RECORD_BYTES = 8
# Record count and header length.
_DBF_HEADER = struct.Struct("<4xIH22x")
_FIELDLESS_DBF_HEADER_BYTES = 33

# GDAL's libkml does not escape attribute values or "]]>", and its handling of "<![CDATA[" varies between builds. XML's
# special characters therefore pass through GDAL as Unicode noncharacters, which then become entities in the file.
_KML_PLACEHOLDERS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_XML_ENTITIES = ("&amp;", "&lt;", "&gt;", "&quot;", "&apos;")
_INVALID_CODE_POINTS = (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF, *map(ord, _KML_PLACEHOLDERS))
_KML_TRANSLATION_TABLE = dict.fromkeys(_INVALID_CODE_POINTS, ord(" ")) | str.maketrans("&<>\"'", _KML_PLACEHOLDERS)


def validate_shapefile(path: Path, layer_description: str) -> None:
    """Raise if the .dbf header is truncated, or its record count is not that of the .shx. Other formats pass."""
    if path.suffix.lower() != ".shp":
        return
    dbf_path, shx_path = map(path.with_suffix, (".DBF", ".SHX") if path.suffix.isupper() else (".dbf", ".shx"))
    if not dbf_path.is_file() or not shx_path.is_file():
        return
    with dbf_path.open("rb") as file:
        record_count, header_bytes = _DBF_HEADER.unpack(file.read(_DBF_HEADER.size).ljust(_DBF_HEADER.size, b"\0"))
    shape_count = (shx_path.stat().st_size - _SHX_HEADER_BYTES) // _SHX_RECORD_BYTES
    if dbf_path.stat().st_size < max(header_bytes, _DBF_HEADER.size):
        raise create_incomplete_read_error(layer_description, f"the header of {dbf_path.name} is truncated")
    if record_count != shape_count and header_bytes > _FIELDLESS_DBF_HEADER_BYTES:
        cause = f"{dbf_path.name} has {record_count:,} records, but {shx_path.name} has {shape_count:,}"
        raise create_incomplete_read_error(layer_description, cause)


def insert_kml_placeholders(text: str) -> str:
    """Replace XML's special characters with placeholders, and characters that XML forbids with spaces."""
    return text.translate(_KML_TRANSLATION_TABLE)


def finalize_kml(path: Path) -> None:
    """Replace each placeholder in a .kml or .kmz file with its entity."""
    if not zipfile.is_zipfile(path):
        path.write_bytes(_insert_entities(path.read_bytes()))
        return
    with zipfile.ZipFile(path) as archive:
        members = {name: _insert_entities(archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _insert_entities(content: bytes) -> bytes:
    for placeholder, entity in zip(_KML_PLACEHOLDERS, _XML_ENTITIES, strict=True):
        content = content.replace(placeholder.encode(), entity.encode())
    return content


def remove_sequence_table(path: Path) -> None:
    """Rebuild the table without AUTOINCREMENT. Otherwise GDAL lists sqlite_sequence as a layer, possibly the first."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            query = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
            name, definition = database.execute(query).fetchone()
            table, old_table = quote_identifier(name), quote_identifier(f"{name}_old")
            database.execute(f"ALTER TABLE {table} RENAME TO {old_table}")
            database.execute(definition.replace("PRIMARY KEY AUTOINCREMENT", "PRIMARY KEY", 1))
            database.execute(f"INSERT INTO {table} SELECT * FROM {old_table}")  # nosec B608
            database.execute(f"DROP TABLE {old_table}")
            # sqlite_sequence cannot be dropped, but VACUUM omits it when no table uses it.
            database.execute("VACUUM")
    except sqlite3.Error as error:
        raise OSError(f"{path.name}: {error}") from error
