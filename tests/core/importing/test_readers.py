"""Reading of every file format, and rejection of oversized and corrupt files."""

import csv
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab_files import import_lab_file
from osgeo import ogr
from synthetic import CRS

from geohawk.core.errors import GeoHawkError
from geohawk.core.importing.clean import import_assays
from geohawk.core.importing.readers import read_lab_file
from geohawk.core.importing.settings import ImportSettings
from geohawk.core.progress import Progress

STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "comma": st.booleans(),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "title": st.booleans(),
        "blank_rows": st.booleans(),
        "header": st.sampled_from(["{}_{}", "{} ({})", "{} [{}]", "{} ICP-MS {}", "row"]),
        "case": st.sampled_from([str, str.upper, str.lower]),
        "below": st.sampled_from(["<{}", "< {}", "-{}"]),
        "missing": st.sampled_from(["", "-9999", "N.S.", "n.a.", "IS"]),
        "format": st.sampled_from(["csv", "txt", "xlsx", "ods"]),
    }
)


def create_styled_rows(style, values, detection_limit):
    """Return the rows of a lab file in `style`, for Au, Cu and Fe `values` with shape (n, 3)."""

    def format_number(value):
        return f"{value:g}".replace(".", "," if style["comma"] else ".")

    def format_result(value):
        if np.isnan(value):
            return style["missing"]
        return (
            style["below"].format(format_number(detection_limit)) if value < detection_limit else format_number(value)
        )

    units = {"Au": "ppb", "Cu": "ppm", "Fe": "%"}
    names = [
        symbol if style["header"] == "row" else style["header"].format(symbol, unit) for symbol, unit in units.items()
    ]
    rows = [["Results for Água Limpa; job 12, final"], []] * style["title"]
    rows.append([*map(style["case"], ["Sample", "Easting", "Northing", *names]), "Site"])
    rows += [["", "", "", *units.values()]] * (style["header"] == "row")
    for i, assays in enumerate(values):
        rows.append([f"00{i}", format_number(65120.5 + i), str(3901400 + i), *map(format_result, assays), "São João"])
        if style["blank_rows"] and i == 2:
            rows.append([])
    return rows


def write_lab_file(rows, style, output_directory):
    """Write `rows` in the file format of `style`, and return the path."""
    path = output_directory / f"lab.{style['format']}"
    if style["format"] in ("csv", "txt"):
        text = io.StringIO()
        csv.writer(text, delimiter=style["separator"], lineterminator=style["newline"]).writerows(rows)
        path.write_bytes(text.getvalue().encode(style["encoding"]))
        return path
    with ogr.GetDriverByName(style["format"].upper()).CreateDataSource(str(path)) as workbook:
        sheet = workbook.CreateLayer("Results", geom_type=ogr.wkbNone)
        for i in range(7):
            sheet.CreateField(ogr.FieldDefn(f"Field{i + 1}"))
        for row in rows:
            feature = ogr.Feature(sheet.GetLayerDefn())
            for i, cell in enumerate(row):
                feature.SetField(i, cell)
            sheet.CreateFeature(feature)
    return path


@pytest.mark.slow
@given(STYLES, st.integers(0, 999))
def test_table_round_trips_in_every_file_style(tmp_path_factory, style, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((8, 3)) < 0.15, np.nan, rng.uniform(0.1, 9, (8, 3)).round(2))
    path = write_lab_file(create_styled_rows(style, values, 1.5), style, tmp_path_factory.mktemp("style"))
    samples = import_assays(read_lab_file(path, Progress()), ImportSettings(CRS)).samples
    assert samples.frame["sample_id"].tolist() == [f"00{i}" for i in range(8)]
    assert set(samples.frame["Site"]) == {"São João"}
    assert samples.xy[:, 0].tolist() == (65120.5 + np.arange(8)).tolist()
    expected = np.where(values < 1.5, 0.65 * 1.5, values) * [1e-3, 1, 1e4]
    assert samples.frame[["Au_ppm", "Cu_ppm", "Fe_ppm"]].to_numpy() == pytest.approx(expected, nan_ok=True)


def test_oversized_zip_is_rejected_without_extraction(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "lab.zip", "w") as archive:
        archive.writestr("lab.csv", "Sample,Cu\na,5\n")
        archive.filelist[0].file_size = 3 << 30
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(GeoHawkError, match=r"unpacks to 3\.0 GB, which exceeds the maximum of 1 GB"):
        import_lab_file(tmp_path / "lab.zip")


@pytest.mark.parametrize("name", ["lab.xlsx", "lab.xls", "lab.gpkg", "lab.zip", "lab.shp"])
def test_corrupt_file_error_names_file_and_not_disk_space(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(200)))
    with pytest.raises(GeoHawkError, match=name) as error:
        import_lab_file(tmp_path / name)
    assert "free space" not in str(error.value)
