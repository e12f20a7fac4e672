"""The same samples in every layout and language produce the same table."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab_files import import_lab_file
from synthetic_lab_files import LANGUAGES, SYMBOLS, UNITS, assert_samples_match, create_survey_rows, format_delimited

pytestmark = pytest.mark.slow


def format_wide(rows):
    return format_delimited(
        [["Sample", "Easting", "Northing", *map("_".join, zip(SYMBOLS, UNITS, strict=True))], *rows]
    )


def format_long(rows):
    results = [[*row[:3], *result_cells] for row in rows for result_cells in zip(SYMBOLS, row[3:], UNITS, strict=True)]
    by_analyte = sorted(results, key=lambda result: result[3])
    return format_delimited([["Sample", "Easting", "Northing", "Analyte", "Result", "Unit"], *by_analyte])


def format_transposed(rows):
    labels = [["Sample", "Easting", "Northing", *SYMBOLS], ["Unit", "", "", *UNITS]]
    return format_delimited(zip(*labels, *rows, strict=True))


def format_handheld_xrf(rows):
    names = [name for symbol in SYMBOLS for name in (f"{symbol} Error", symbol, f"{symbol} Unit")]
    cells = [
        [
            i + 1,
            *row[:3],
            *(cell for element_cells in zip("3456", row[3:], UNITS, strict=True) for cell in element_cells),
        ]
        for i, row in enumerate(rows)
    ]
    return format_delimited([["Reading No", "Sample", "Easting", "Northing", *names], *cells])


def format_sg4(rows):
    header_records = [["H0002", "Version", "4"], ["H1000", "Sample_ID", "Easting", "Northing", *SYMBOLS]]
    return format_delimited(
        [*header_records, ["H1001", "", "metres", "metres", *UNITS], *(["D", *row] for row in rows), ["EOF"]], "\t"
    )


def format_geosoft(rows):
    names, *lines = format_wide([[cell or "*" for cell in row] for row in rows]).replace(",", "  ").splitlines()
    return "\n".join(["/ Soil survey", f"/ {names}", "Line 100", *lines[:3], "Line 200", *lines[3:]])


@pytest.mark.parametrize(
    "format_rows", [format_wide, format_long, format_transposed, format_handheld_xrf, format_sg4, format_geosoft]
)
@given(seed=st.integers(0, 9999), suffix=st.sampled_from([".txt", ".zip", ".gas"]))
def test_every_layout_produces_identical_samples(tmp_path_factory, format_rows, seed, suffix):
    rows, expected_ppm = create_survey_rows(seed)
    path = tmp_path_factory.mktemp("layout") / f"lab{suffix}"
    if suffix == ".txt":
        path.write_text(format_rows(rows))
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("data.csv", format_rows(rows))
            archive.writestr("version.txt", "8")
    assert_samples_match(import_lab_file(path), rows, expected_ppm)


@given(st.sampled_from(list(LANGUAGES)), st.integers(0, 9999), st.sampled_from(",;\t"), st.booleans())
def test_every_language_produces_identical_samples(tmp_path_factory, language, seed, separator, is_uppercase):
    *names, missing_code = LANGUAGES[language].split("|")
    rows, expected_ppm = create_survey_rows(seed, missing_code)
    path = tmp_path_factory.mktemp("language") / "lab.csv"
    path.write_text(
        format_delimited([[name.upper() if is_uppercase else name for name in names], *rows], separator), "utf-8"
    )
    assert_samples_match(import_lab_file(path), rows, expected_ppm)
