"""Readers for workbooks, which return numeric cells as floats.

XLSX is parsed here because GDAL does not expose cell formats, so 3.5% would be read as 0.035, and because it fails on
a sheet with a cell far outside the table.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

# Python's expat expands no external entities, and limits internal ones.
from xml.etree import ElementTree  # nosec B405

import numpy as np
import pandas as pd

from ...errors import GeoHawkError
from ...formatting import format_list
from ...progress import Progress
from ..sheet import Sheet

MAX_CELL_COUNT = 100_000_000
_BUILT_IN_FORMATS = dict.fromkeys([9, 10], "0%") | dict.fromkeys(
    [*range(14, 23), *range(27, 37), *range(50, 59)], "ymd"
)


def read_gdal_workbook(path: Path, requested_name: str) -> dict[str, Sheet]:
    """Return the sheet `requested_name` of an XLS or ODS file, or all sheets if it is empty, by name.

    GDAL formats numeric cells as Python does, which distinguishes them from text cells such as "1.50" and "0123".
    """
    from ...files.vectors import read_sheets

    @cache
    def parse_numeric_text(text: str) -> str | float:
        return float(text) if re.fullmatch(r"-?(?:0|[1-9]\d{0,9})\.\d*[1-9]", text) else text

    sheets = {
        sheet_name: cells.set_axis(range(cells.shape[1]), axis=1)
        for sheet_name, cells in read_sheets(path, requested_name).items()
    }
    parse_cells = np.frompyfunc(parse_numeric_text, 1, 1)
    return {
        sheet_name: Sheet(pd.DataFrame(parse_cells(cells.to_numpy(object)), cells.index, dtype=object))
        for sheet_name, cells in sheets.items()
    }


def read_xlsx(path: Path, requested_name: str, progress: Progress) -> dict[str, Sheet]:
    """Return the sheet `requested_name` of an XLSX file, or all sheets if it is empty, by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            workbook = _Workbook(archive)
            sheet_names = [
                name
                for name in workbook.sheet_paths
                if not requested_name or name.strip().lower() == requested_name.strip().lower()
            ]
            if not sheet_names:
                raise GeoHawkError(
                    f"{path.name} has no sheet '{requested_name}': set SHEET to one of "
                    f"{format_list(workbook.sheet_paths)}."
                )
            return {
                name: workbook.read_sheet(name, sheet_progress)
                for name, sheet_progress in progress.split_by_item(sheet_names)
            }
    except (KeyError, IndexError, ValueError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
        raise GeoHawkError(f"{path.name} is a damaged workbook ({error}): open it, and save it again.") from error


class _Workbook:
    """An open XLSX archive, with its sheet paths, shared strings and cell formats."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        workbook = self._read_xml_part("xl/workbook.xml")
        relationships = self._read_xml_part("xl/_rels/workbook.xml.rels")
        paths_by_id = {
            link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in relationships
        }
        self.sheet_paths = {
            sheet.get("name", ""): paths_by_id[next(value for key, value in sheet.items() if key.endswith("}id"))]
            for sheet in workbook.iterfind(".//{*}sheet")
        }
        paths_by_type = {link.get("Type", "").rpartition("/")[2]: paths_by_id[link.get("Id")] for link in relationships}
        self._shared_strings = [
            _extract_text(item) for item in self._read_xml_part(paths_by_type.get("sharedStrings", ""))
        ]
        is_1904 = any(element.get("date1904") in ("1", "true") for element in workbook.iterfind("{*}workbookPr"))
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        styles = self._read_xml_part(paths_by_type.get("styles", ""))
        custom_formats = {
            int(element.get("numFmtId", 0)): element.get("formatCode", "")
            for element in styles.iterfind(".//{*}numFmt")
        }
        format_codes = _BUILT_IN_FORMATS | custom_formats
        format_ids = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
        self._converters = {
            str(i): self._select_converter(format_codes.get(format_id, "")) for i, format_id in enumerate(format_ids)
        }

    def read_sheet(self, name: str, progress: Progress) -> Sheet:
        """Return the sheet `name`, without its empty rows and columns."""
        rows, columns, values = [], [], []
        percentage_column_numbers = set()
        row = 0
        with self._archive.open(self.sheet_paths[name]) as stream:
            byte_count = self._archive.getinfo(self.sheet_paths[name]).file_size
            for _, element in ElementTree.iterparse(stream):  # nosec B314
                if not element.tag.endswith("}row"):
                    continue
                row = int(element.get("r") or row + 1)
                column = -1
                for cell in element:
                    column = (
                        _parse_column_index(reference.rstrip("0123456789"))
                        if (reference := cell.get("r"))
                        else column + 1
                    )
                    converter = self._converters.get(cell.get("s", "0"), float)
                    if len(cell) and (value := self._read_cell_value(cell, converter)) != "":
                        rows.append(row)
                        columns.append(column)
                        values.append(value)
                        if converter is _convert_percentage and type(value) is float:
                            percentage_column_numbers.add(column)
                element.clear()
                if row % 1000 == 0:
                    progress.set_fraction(stream.tell() / byte_count)
        row_numbers, row_indices = np.unique(np.array(rows, int), return_inverse=True)
        column_numbers, column_indices = np.unique(np.array(columns, int), return_inverse=True)
        if len(row_numbers) * len(column_numbers) > MAX_CELL_COUNT:
            raise GeoHawkError(
                f"The sheet {name} exceeds the maximum of {MAX_CELL_COUNT:,} cells: split it by region. "
                f"It has {len(row_numbers):,} rows and {len(column_numbers):,} columns."
            )
        cells = np.full((len(row_numbers), len(column_numbers)), "", object)
        cells[row_indices, column_indices] = np.array(values, object)
        percentage_columns = frozenset(np.searchsorted(column_numbers, sorted(percentage_column_numbers)).tolist())
        return Sheet(pd.DataFrame(cells, row_numbers, dtype=object), percentage_columns=percentage_columns)

    def _read_xml_part(self, name: str) -> ElementTree.Element:
        """Return the root element of the member `name`, or an empty element if that optional member is missing."""
        if name not in self._archive.namelist() and not name.startswith("xl/workbook"):
            return ElementTree.Element("absent")
        return ElementTree.fromstring(self._archive.read(name))  # nosec B314

    def _read_cell_value(self, cell: ElementTree.Element, converter: Callable[[str], str | float]) -> str | float:
        """Return the value of `cell`, applying `converter` if it is numeric."""
        cell_type = cell.get("t", "n")
        if cell_type == "inlineStr":
            return _extract_text(cell[-1])
        # The value element follows any formula element.
        text = (cell[-1].text or "") if cell[-1].tag.endswith("}v") else ""
        if not text or cell_type not in ("n", "s", "b"):
            return text
        return (
            converter(text)
            if cell_type == "n"
            else self._shared_strings[int(text)]
            if cell_type == "s"
            else str(text == "1").upper()
        )

    def _select_converter(self, format_code: str) -> Callable[[str], str | float]:
        """Return the function that converts the stored text of a numeric cell with `format_code` to its value."""
        format_tokens = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]|_.|General', "", format_code)
        if "%" in format_tokens:
            return _convert_percentage
        if re.search("[ymdh]", format_tokens, re.IGNORECASE):
            return self._convert_date
        # Sample numbers are often formatted with leading zeros.
        return (lambda text: text.zfill(len(format_code))) if re.fullmatch("00+", format_code) else float

    def _convert_date(self, text: str) -> str | float:
        """Return the serial date `text` in ISO format, or as a float if it is out of range."""
        if not 0 <= float(text) < 1e6:
            return float(text)
        timestamp = self._epoch + timedelta(seconds=round(float(text) * 86_400))
        return timestamp.time().isoformat() if float(text) < 1 else timestamp.isoformat(" ").removesuffix(" 00:00:00")


def _convert_percentage(text: str) -> float:
    return float(f"{100 * float(text):.12g}")


def _extract_text(item: ElementTree.Element) -> str:
    """Return the plain or rich text of `item`, without phonetic annotations."""
    return "".join(part.text or "" for path in ("{*}t", "{*}r/{*}t") for part in item.iterfind(path))


@cache
def _parse_column_index(letters: str) -> int:
    """Return the zero-based index of a column reference such as "AB"."""
    return sum((ord(letter) - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters))) - 1
