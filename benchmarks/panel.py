"""The latency of the Explore panel, in desktop QGIS."""

from files import run_in_desktop, write_points
from synthetic import create_stream_survey

from .measurement import print_header, print_row


def measure_panel(directory):
    """Time the panel with four plots open. The lasso and the change of element are each the slowest of five."""
    for size in (1000, 20_000, 200_000):
        write_points(directory / f"{size}.gpkg", create_stream_survey(size)[0])
    print_header("Samples", "Open, s", "Longest pause, s", "Lasso, s", "Selected", "Change of element, s")
    for cells in run_in_desktop("benchmarks/panel_script.py", directory):
        print_row(*cells)
