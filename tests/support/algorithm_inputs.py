"""Inputs shared by the tests of `algorithms` and `layers`."""

import numpy as np
from files import write_points
from synthetic import QUICK_TUNING_PARAMETERS, create_table

# Requests every output of Map anomalies.
MAP_ANOMALIES_PARAMETERS = {
    "PATHFINDERS": "Cu;Mo",
    "OUTPUT": "./m.tif",
    "SAMPLES": "./s.gpkg",
    "TARGETS": "./t.shp",
    "REPORT": "./r.html",
} | QUICK_TUNING_PARAMETERS


def write_lognormal_samples(directory):
    """Write 200 points with Cu, Zn and Pb in a 2 km square to in.gpkg in `directory`, and return its path."""
    rng = np.random.default_rng(0)
    columns = {f"{symbol}_ppm": rng.lognormal(3, 1, 200).round(2) for symbol in ("Cu", "Zn", "Pb")}
    xy = rng.uniform(0, 2000, (200, 2)) + (650_000, 3_900_000)
    return write_points(directory / "in.gpkg", create_table(columns, xy))
