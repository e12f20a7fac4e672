"""Units, flags, positions, errors and log messages of `import_assays`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab_files import import_lab_file
from synthetic_lab_files import format_delimited

from geohawk.core.errors import GeoHawkError
from geohawk.core.spatial.projection import reproject_points


def test_units_setting_overrides_inferred_unit(import_text):
    result = import_text("id,Au\na,4\nb,9\n")
    assert result.samples.frame["Au_ppm"].tolist() == [0.004, 0.009]
    assert "the values suggest ppb for Au" in " ".join(remark.text for remark in result.remarks)
    assert import_text("id,Au\na,4\nb,9\n", units="au = g/t").samples.frame["Au_ppm"].tolist() == [4, 9]


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        (
            "SAMPLE,X,Y,Au-AA23,ME-ICP41,ME-ICP41,Cu-OG46\nDESCRIPTION,,,Au,Ag,Cu,Cu\n"
            ",,,ppm,ppm,ppm,%\na,651200,3901400,1,2,>10000,1.85\n",
            "Cu_ppm",
            [18500],
        ),
        ("id,Cu,Cu\na,>10000,1.85\nb,40,\n", "Cu_ppm", [18500, 40]),
        ("id,Cu_ppm,Cu_2_ppm\na,>10000,1.85\nb,40,\n", "Cu_ppm", [10000, 40]),
        ("id,Au,Au_unit\na,5,ppb\nb,1.5,g/t\n", "Au_ppm", [0.005, 1.5]),
        ("id,Th_ppm,Th_qual\na,10,U\nb,14,\n", "Th_ppm", [6.5, 14]),
        ("id,Q_Th,Th_ppm\na,<,10\nb,,14\n", "Th_ppm", [6.5, 14]),
        ("id,Th_ppm\na,≤10\nb,14\nc,−10\nd,１５．５\n", "Th_ppm", [6.5, 14, 6.5, 15.5]),
        ("id,State,Place,Cu\na,CO,Gold,5\nb,AL,Zinc,6\n", "Cu_ppm", [5, 6]),
        ("id,Cu\nUnits,ppm\na,5\nid,Cu\nUnits,ppm\nb,6\n", "Cu_ppm", [5, 6]),
    ],
)
def test_lab_conventions_for_methods_units_and_flags_are_parsed(import_text, text, field, expected):
    assert import_text(text).samples.frame[field].tolist() == expected


def test_degrees_need_no_crs_and_may_be_sexagesimal(import_text):
    samples = import_text("id,Lat,Long,Cu\na,47°30'00\"N,121 15 00 W,5\nb,47.25,-121.5,6\nc,,,7\n", crs="").samples
    assert samples.crs == "EPSG:4326"
    assert samples.xy == pytest.approx(np.array([[-121.25, 47.5], [-121.5, 47.25], [np.nan, np.nan]]), nan_ok=True)


def test_hemisphere_headings_set_signs_and_spatial_outlier_is_reported(import_text):
    rows = "".join(f"s{i},23.{i},46.{i},5\n" for i in range(1, 10))
    result = import_text(f"id,Latitude (S),Longitude (W),Cu\n{rows}x,46.2,23.5,5\n", crs="")
    assert result.samples.xy[0].tolist() == [-46.1, -23.1]
    assert "check the coordinates: row 11" in " ".join(remark.text for remark in result.remarks)


@pytest.mark.slow
@given(st.lists(st.tuples(st.floats(48.1, 65.9), st.floats(25, 39)), min_size=3, max_size=8))
def test_rows_in_different_utm_zones_are_reprojected(tmp_path_factory, lonlats):
    zones = [int(longitude // 6) + 31 for longitude, _ in lonlats]
    rows = [
        [f"s{i}", f"{zone}N", *reproject_points(np.array([lonlat]), "EPSG:4326", f"EPSG:326{zone}")[0].round(2), 5]
        for i, (zone, lonlat) in enumerate(zip(zones, lonlats, strict=True))
    ]
    path = tmp_path_factory.mktemp("zones") / "lab.csv"
    path.write_text(format_delimited([["Sample", "UTM zone", "Easting", "Northing", "Cu_ppm"], *rows]))
    samples = import_lab_file(path).samples
    assert reproject_points(samples.xy, samples.crs, "EPSG:4326") == pytest.approx(np.array(lonlats), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "is empty"),
        ("name,colour\na,red\n", {}, "names an element"),
        ("Sample,Cu_ppm\n", {}, "no rows"),
        ("Sample,Cu_ppm,Zn_ppm\na,1,2\nb,12,5,40\n", {}, "Row 3 has more fields"),
        ("Sample,Easting,Northing,Cu\na,651200,3901400,5\n", {"crs": ""}, "set CRS"),
        ("Sample,Cu\na,5\n", {"units": "Cu=bananas"}, "not a unit"),
        ("Sample,Cu\na,5\n", {"units": "Zn=ppm"}, "no element column"),
    ],
)
def test_invalid_input_error_names_cause(import_text, text, settings, message):
    with pytest.raises(GeoHawkError, match=message):
        import_text(text, **settings)


def test_log_message_count_is_bounded_for_many_columns(tmp_path):
    symbols = "Ag As Ba Bi Cd Ce Co Cr Cu Fe La Li Mn Mo Ni Pb Sb Sn Sr Th Zn Zr".split()
    rows = [[f"s{i}", *["?!" if i == 2 else 3 + i] * len(symbols)] for i in range(9)]
    (tmp_path / "lab.csv").write_text(format_delimited([["Sample", *symbols], *rows]))
    assert len(import_lab_file(tmp_path / "lab.csv").remarks) <= 6
