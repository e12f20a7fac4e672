"""Synthetic lab results, with headings in several languages."""

import csv
import io

import numpy as np
import pytest

SYMBOLS = ["Au", "Cu", "Fe", "Zn"]
UNITS = ["ppb", "ppm", "%", "ppm"]
PPM_FACTORS = [1e-3, 1, 1e4, 1]
DETECTION_LIMIT = 1.5
# Id, easting, northing, the four elements, and a code for "not analysed".
LANGUAGES = {
    "Spanish": "Muestra|Este|Norte|Oro (ppb)|Cobre (ppm)|Hierro (%)|Cinc (mg/kg)|s/d",
    "Portuguese": "Amostra|Leste|Norte|Ouro (ppb)|Cobre (ppm)|Ferro (%)|Zinco (ppm)|n.a.",
    "French": "Échantillon|Est|Nord|Or (ppb)|Cuivre (mg/kg)|Fer (%)|Zinc (ppm)|n.a.",
    "Russian": "Номер пробы|Восток|Север|Золото, мг/т|Медь, г/т|Железо, %|Zn, мг/кг|н/д",
    "Chinese": "样品编号|东坐标|北坐标|金(10-9)|铜(10-6)|铁(%)|锌(μg/g)|未分析",
    "Persian": "شماره نمونه|X|Y|طلا (ppb)|مس (ppm)|آهن (درصد)|روی (ppm)|-",
}


def format_delimited(rows, separator=","):
    """Return `rows` as delimited text."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def create_survey_rows(seed, missing_code=""):
    """Return random rows of id, easting, northing and results for SYMBOLS, and the expected ppm of the results."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(0.1, 9, (rng.integers(4, 12), 4)).round(2)
    values[1:][rng.random(values[1:].shape) < 0.15] = np.nan

    def format_result(value):
        return missing_code if np.isnan(value) else f"<{DETECTION_LIMIT}" if value < DETECTION_LIMIT else f"{value:g}"

    # Grid lines lettered B, C, F and H are not elements.
    rows = [
        [f"{'BCFH'[i % 4]}-{i}", 651200 + i, 3901400 + 7 * i, *map(format_result, row)] for i, row in enumerate(values)
    ]
    return rows, np.where(values < DETECTION_LIMIT, 0.65 * DETECTION_LIMIT, values) * PPM_FACTORS


def assert_samples_match(result, rows, expected_ppm):
    """Assert that the import `result` has the ids and positions of `rows`, and the values `expected_ppm`."""
    samples = result.samples
    assert samples.frame["sample_id"].tolist() == [row[0] for row in rows]
    assert samples.xy.tolist() == [row[1:3] for row in rows]
    assert samples.frame[[f"{symbol}_ppm" for symbol in SYMBOLS]].to_numpy() == pytest.approx(expected_ppm, nan_ok=True)
    assert not result.samples.frame.columns.str.endswith("_original").any()
