"""Run inside desktop QGIS: open a project that 0.2.0 saved with the Explore panel open."""

import json

from desktop import OUTPUT_DIRECTORY, get_explore_panel, wait_for_plots
from qgis.utils import iface


def main():
    iface.addProject(str(OUTPUT_DIRECTORY / "panel.qgz"))
    wait_for_plots()
    return {
        "is_visible": get_explore_panel().isVisible(),
        "row_count": len(get_explore_panel().link.layer_data.feature_ids),
        "state": json.loads(get_explore_panel().state.to_json()),
    }
