"""Discovery of plot types, using the example in docs/extending.md."""

import re
import sys

import numpy as np
import pytest
from explore_plots import compute_plot, create_panel_json
from files import ROOT
from matplotlib.figure import Figure
from synthetic import create_table

from geohawk.core.exploring.panel_state import PanelState
from geohawk.core.plots import types
from geohawk.core.plots.explore import draw_plot
from geohawk.core.plots.types import get_plot_types


@pytest.fixture
def plot_type_path(tmp_path, monkeypatch):
    """The path for a new module, in a temporary extension of the plot types package."""
    monkeypatch.setattr(types, "__path__", [*types.__path__, str(tmp_path)])
    get_plot_types.cache_clear()
    yield tmp_path / "documented_example.py"
    get_plot_types.cache_clear()
    sys.modules.pop(f"{types.__name__}.documented_example", None)
    vars(types).pop("documented_example", None)


def read_documented_plot_type():
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    return re.search(r"## Adding a plot type\n.*?```python\n(.*?)```", page, re.DOTALL)[1]


def test_documented_plot_type_is_listed_computed_and_drawn(plot_type_path):
    plot_type_path.write_text(read_documented_plot_type(), encoding="utf-8")
    assert [plot_type.title for plot_type in get_plot_types().values()][-2:] == ["Biplot", "Rank"]
    assert PanelState.from_json(create_panel_json(["rank"]), list(get_plot_types())).views[0].kind == "rank"

    plot = compute_plot(create_table({"Cu_ppm": [10, 1000, np.nan, 100]}), "rank", "Cu")
    expected_xy = np.array([[1, 3], [3, 1], [2, 2]])
    assert plot.xy[plot.is_plotted] == pytest.approx(expected_xy)
    assert plot.find_rows_at(np.array([2, 2]), np.array([0.01, 0.01])).tolist() == [3]

    axes = Figure().subplots()
    draw_plot(plot, axes)
    assert axes.get_xlabel() == "Cu (ppm)"
    assert axes.get_ylabel() == "Rank"
    assert axes.lines[0].get_xydata() == pytest.approx(expected_xy)


def test_duplicate_plot_type_key_raises_error(plot_type_path):
    plot_type_path.write_text(read_documented_plot_type().replace('"rank"', '"scatter"'), encoding="utf-8")
    with pytest.raises(ValueError, match="key 'scatter' is used by both"):
        get_plot_types()
