"""The non-detect mask and messages of a plot."""

from explore_plots import LAB_COLUMNS, compute_plot
from synthetic import create_table


def test_plot_reports_non_detects_and_omitted_samples():
    plot = compute_plot(create_table(LAB_COLUMNS), "scatter", "Rb/Au", "pH", logs=(None, True))
    assert plot.is_censored.tolist() == [True, False, False, False]
    assert plot.messages == ["1 sample not shown: no value.", "2 samples not shown: zero or negative."]
