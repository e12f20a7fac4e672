"""Parsing of element column headings."""

import pytest

from geohawk.core.assays.headers import parse_grade_headers


@pytest.mark.parametrize(
    ("name", "symbol", "unit"),
    [
        ("Cu", "Cu", None), (" cu ", "Cu", None), ("CU_PPM", "Cu", "ppm"), ("Cuppm", "Cu", "ppm"), ("Cu%", "Cu", "%"),
        ("Au (g/t)", "Au", "ppm"), ("Au_gpt", "Au", "ppm"), ("Au [µg/kg]", "Au", "ppb"), ("Au-AA23 ppm", "Au", "ppm"),
        ("Ag ICP-MS mg/kg 0.03", "Ag", "ppm"), ("FeT XRF mg/kg 35", "Fe", "ppm"), ("Fe2O3T_pct", "Fe", "%"),
        ("SiO₂ wt.%", "Si", "%"), ("Copper (mg kg-1)", "Cu", "ppm"), ("W_Col", "W", None),
        ("ME-MS41 Pb ppm", "Pb", "ppm"),
        ("Pt_ppb", "Pt", "ppb"), ("P_pct", "P", "%"), ("Mg_mgkg", "Mg", "ppm"), ("Y", "Y", None),
        ("Zn\nppm", "Zn", "ppm"),
    ],
)  # fmt: skip
def test_heading_yields_symbol_and_unit(name, symbol, unit):
    assert [(header.symbol, header.unit) for header in parse_grade_headers([name])] == [(symbol, unit)]


@pytest.mark.parametrize(
    "name",
    """No pH LOI LOI_pct N UTM_N POINT_Y Y_coord Site_B SAMPLE_NO clr_Cu ilr_1 score class moderated_Cu Cu_flag
    Cu/Zn Cu_Error Au_LOD_ppm C_Org_pct Tot_K_fs_pct V1 In_situ Co_ordinate SplWtAu CO2_pct prob_B""".split(),
)
def test_non_grade_heading_is_ignored(name):
    assert parse_grade_headers([name]) == []


def test_shared_prefix_is_not_parsed_as_carbon():
    headers = parse_grade_headers(["C_Cu", "C_K", "C_Zn", "C_C_Tot"])
    assert [header.symbol for header in headers] == ["Cu", "K", "Zn", "C"]
