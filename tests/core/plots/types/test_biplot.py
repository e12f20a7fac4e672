"""The biplot's scores."""

import numpy as np
import pytest
from explore_plots import compute_plot
from synthetic import create_deposit_survey


def test_biplot_scores_match_components_algorithm(run, planted_file):
    layer = run("components", INPUT=planted_file, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    scores = np.array([[feature["pc_1"], feature["pc_2"]] for feature in layer.getFeatures()])
    plot = compute_plot(create_deposit_survey(), "biplot")
    assert plot.xy * np.sqrt(plot.components.variances[:2]) == pytest.approx(scores)
