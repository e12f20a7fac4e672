"""Readers for each file format, selected by file suffix."""

import tempfile
import zipfile
import zlib
from pathlib import Path

from ...dependencies import validate_dependencies
from ...errors import GeoHawkError
from ...formatting import format_list
from ...progress import Progress
from ..layout import ParsedLabFile, count_elements, parse_layer, parse_sheet
from ..sheet import MAX_FILE_BYTES, Sheet
from .text import read_text
from .workbooks import read_gdal_workbook, read_xlsx

TEXT_SUFFIXES = (".csv", ".txt", ".tsv", ".tab", ".psv", ".dat", ".xyz", ".asc", "")
XLSX_SUFFIXES = (".xlsx", ".xlsm")
GDAL_WORKBOOK_SUFFIXES = (".xls", ".ods")
ARCHIVE_SUFFIXES = (".zip", ".gas")
_LAYER_SUFFIXES = (".shp", ".gpkg", ".geojson")


def read_lab_file(path: str | Path, progress: Progress, sheet: str = "", encoding: str = "") -> ParsedLabFile:
    """Read the lab file at `path`, and parse its layout.

    Parameters
    ----------
    path : str or Path
        A text file, a workbook, a vector file, or a zip archive that contains one.
    progress : Progress
        Receives progress and log messages.
    sheet : str
        The name of a workbook's sheet, a vector file's layer, or an archive's member.
    encoding : str
        The encoding of a text file. By default it is detected.

    Returns
    -------
    lab_file : ParsedLabFile
        The table in wide format, with its column metadata.
    """
    path = Path(path)
    if not path.exists():
        raise GeoHawkError(f"There is no file {path}: check the path.")
    suffix = path.suffix.lower()
    _validate_file_size(path, is_zipped=suffix in (*ARCHIVE_SUFFIXES, *XLSX_SUFFIXES, ".ods"))
    if suffix in ARCHIVE_SUFFIXES:
        return _read_archive(path, sheet, encoding, progress)
    if suffix in TEXT_SUFFIXES and path.is_file():
        return parse_sheet(read_text(path, encoding, progress), progress)
    if suffix in XLSX_SUFFIXES:
        return parse_sheet(_select_sheet(read_xlsx(path, sheet, progress), progress), progress)
    validate_dependencies("osgeo")
    if suffix in GDAL_WORKBOOK_SUFFIXES:
        return parse_sheet(_select_sheet(read_gdal_workbook(path, sheet), progress), progress)
    from ...files.vectors import read_layer

    return parse_layer(read_layer(path, sheet), progress)


def _validate_file_size(path: Path, is_zipped: bool) -> None:
    """Raise GeoHawkError if the size of `path`, uncompressed if `is_zipped`, exceeds `MAX_FILE_BYTES`."""
    byte_count = path.stat().st_size
    if is_zipped:
        try:
            # zipfile never reads more of a member than its declared size.
            with zipfile.ZipFile(path) as archive:
                byte_count = sum(member.file_size for member in archive.infolist())
        except zipfile.BadZipFile:
            raise GeoHawkError(
                f"{path.name} is damaged, has a password, or is not what its ending says: open it, and save it again. "
                f"A {path.suffix} file must be a valid zip container."
            ) from None
    if byte_count > MAX_FILE_BYTES:
        verb = "unpacks to" if is_zipped else "is"
        raise GeoHawkError(
            f"{path.name} {verb} {byte_count / MAX_FILE_BYTES:,.1f} GB, which exceeds the maximum of "
            f"{MAX_FILE_BYTES >> 30} GB: split it by region."
        )


def _select_sheet(sheets: dict[str, Sheet], progress: Progress) -> Sheet:
    """Return the sheet with the most results (rows times elements), and warn if others also name elements."""
    element_counts = {name: count_elements(sheet.cells) for name, sheet in sheets.items()}
    best_name = max(sheets, key=lambda name: (element_counts[name] > 0, len(sheets[name].cells) * element_counts[name]))
    if other_names := [name for name in sheets if name != best_name and element_counts[name]]:
        progress.warn(f"Sheet {best_name} was read. To read another ({format_list(other_names)}), name it under SHEET.")
    return sheets[best_name]


def _read_archive(path: Path, requested_name: str, encoding: str, progress: Progress) -> ParsedLabFile:
    """Read the only table in the zip archive `path`, or the member `requested_name`. ioGAS projects are such archives.

    If no member matches `requested_name`, it selects a sheet or layer within the only table.
    """
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory,
        zipfile.ZipFile(path) as archive,
    ):
        suffixes = (*TEXT_SUFFIXES[:-1], *XLSX_SUFFIXES, *GDAL_WORKBOOK_SUFFIXES, *_LAYER_SUFFIXES)
        member_names = [
            name for name in archive.namelist() if name.lower().endswith(suffixes) and "__MACOSX" not in name
        ]
        matching_names = [
            name
            for name in member_names
            if requested_name.lower() in (name.lower(), Path(name).name.lower(), Path(name).stem.lower())
        ]
        # A .txt member is usually documentation, so other formats take precedence.
        table_names = (
            matching_names or [name for name in member_names if not name.lower().endswith(".txt")] or member_names
        )
        table_names = [name for name in table_names if "readme" not in name.lower()] or table_names
        if len(table_names) != 1:
            contents = (
                f"{len(table_names)} tables ({format_list(table_names)}): name one under SHEET"
                if table_names
                else "no table: unpack it"
            )
            raise GeoHawkError(f"{path.name} holds {contents}.")
        # A shapefile consists of several files with the same stem.
        component_names = [
            name for name in archive.namelist() if name.rpartition(".")[0] == table_names[0].rpartition(".")[0]
        ]
        try:
            extracted_paths = {name: archive.extract(name, temporary_directory) for name in component_names}
        except (RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise GeoHawkError(f"{path.name} could not be unpacked ({error}): unpack it yourself.") from error
        progress.log_info(f"{table_names[0]} was read from {path.name}.")
        return read_lab_file(
            extracted_paths[table_names[0]], progress, "" if matching_names else requested_name, encoding
        )
