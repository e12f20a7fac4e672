"""Detection of the hemisphere of sample positions."""

import pytest
from assay_reading import import_csv_text


def test_plural_heading_is_not_parsed_as_hemisphere(tmp_path):
    result = import_csv_text(tmp_path, "Sample,Lats,Longs,Cu_ppm\nS1,12.11,75.21,45\nS2,12.12,75.22,60\n", "")
    assert result.samples.xy[0].tolist() == [75.21, 12.11]


def test_latitude_band_determines_hemisphere(tmp_path):
    text = "Sample,UTM_Zone,Easting,Northing,Cu_ppm\nS1,18L,451200,8601400,45\nS2,18L,451300,8601500,60\n"
    result = import_csv_text(tmp_path, text, "EPSG:4326")
    assert result.samples.xy[0] == pytest.approx((-75.45, -12.65), abs=0.01)


def test_spanish_o_suffix_is_parsed_as_west(tmp_path):
    text = "Muestra,Latitud,Longitud,Cu_ppm\nS1,12 06 36 S,75 12 36 O,45\nS2,12 07 36 S,75 13 36 O,60\n"
    assert import_csv_text(tmp_path, text, "").samples.xy[0] == pytest.approx((-75.21, -12.11))
