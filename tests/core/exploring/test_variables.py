"""Name resolution, units and formatting of plot variables."""

import pytest
from explore_plots import LAB_COLUMNS
from synthetic import create_table

from geohawk.core.errors import GeoHawkError
from geohawk.core.exploring.explorer import Explorer


@pytest.mark.parametrize(
    ("name", "expected_label", "expected_value"),
    [
        ("K2O", "K2O (%)", 2),
        ("k", "K (%)", 1.660),
        ("SiO2", "SiO2 (%)", 64.18),
        ("Au_ppm", "Au (ppb)", 7),
        ("Rb mg/kg", "Rb (ppm)", 83),
        ("K / Rb", "K/Rb", 200),
        ("Rb mg/kg/Au", "Rb/Au", 11_857),
        ("PH", "pH", -1),
    ],
)
def test_variable_resolves_name_and_default_unit(name, expected_label, expected_value):
    variable = Explorer(create_table(LAB_COLUMNS)).variables[name]
    assert variable.label == expected_label
    assert variable.values[1] == pytest.approx(expected_value, rel=1e-3)


def test_ratio_is_not_parsed_as_element_symbol():
    table = create_table({"C_pct": [3.0, 4.0], "S_pct": [0.5, 2.0], "Cs_ppm": [1.0, 7.0]})
    assert Explorer(table).variables["C/S"].values.tolist() == [6, 2]


def test_non_detects_are_formatted_with_limit():
    explorer = Explorer(create_table(LAB_COLUMNS))
    formatted_values = [explorer.variables["Au"].format_value(row) for row in (0, 1, 3)]
    assert formatted_values == ["Au <2 ppb", "Au 7 ppb", "Au >10,000 ppb"]


@pytest.mark.parametrize(
    ("name", "expected_message"), [("Cu/Rb", "no field or element 'Cu'"), ("K/Rb/Au", "two parts"), ("Rb/", "Choose")]
)
def test_invalid_variable_name_raises_error(name, expected_message):
    explorer = Explorer(create_table(LAB_COLUMNS))
    with pytest.raises(GeoHawkError, match=expected_message):
        explorer.variables[name]
