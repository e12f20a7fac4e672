"""The variables that an explorer offers for a table."""

from explore_plots import compute_plot
from synthetic import create_deposit_survey, create_table

from geohawk.core.exploring.explorer import Explorer
from geohawk.core.exploring.panel_state import PlotSettings


def test_scatter_plot_compares_two_methods_of_one_element():
    explorer = Explorer(create_table({"Zn_XRF_ppm": [50.0, 90, 70], "Zn_ICP_ppm": [40.0, 80, 55]}))
    assert explorer.variable_names == ["Zn", "Zn_ICP_ppm", "Zn_XRF_ppm"]
    plot = compute_plot(explorer.table, "scatter", "Zn_XRF_ppm", "Zn_ICP_ppm")
    assert [(variable.name, variable.values[0]) for variable in plot.variables] == [
        ("Zn_XRF_ppm", 50),
        ("Zn_ICP_ppm", 40),
    ]


def test_plot_settings_drop_missing_variables():
    explorer = Explorer(create_deposit_survey())
    stored_settings = PlotSettings("ternary", ("Au", "Ni/V", "Mo"), group="rock")
    settings = explorer.fill_default_variables(explorer.drop_missing_variables(stored_settings))
    assert settings.variables == ("Cu", "Ni/V", "Mo")
    assert settings.group == ""
