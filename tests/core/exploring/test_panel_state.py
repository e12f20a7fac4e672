"""Parsing and serialisation of the panel state."""

import pytest
from explore_plots import create_panel_json

from geohawk.core.exploring.panel_state import PanelState, PlotSettings
from geohawk.core.plots.types import create_default_settings, get_plot_types


@pytest.mark.parametrize("stored", ["", "[]", '{"views": [{"kind": "scatter"}]}', '{"views": 3}'])
def test_invalid_panel_state_returns_defaults(stored):
    assert PanelState.from_json(stored, list(get_plot_types())) == PanelState()
    assert create_default_settings() == (PlotSettings("probability"), PlotSettings("scatter"))


def test_released_panel_state_round_trips():
    stored = create_panel_json(["probability", "histogram", "scatter", "ternary", "boxes", "biplot"])
    assert PanelState.from_json(stored, list(get_plot_types())).to_json() == stored


@pytest.mark.parametrize("unknown_key", ["unregistered", None, ["scatter"]])
def test_unknown_plot_type_is_omitted_from_panel_state(unknown_key):
    state = PanelState.from_json(create_panel_json([unknown_key, "boxes"]), list(get_plot_types()))
    assert state.to_json() == create_panel_json(["boxes"])
