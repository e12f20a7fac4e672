"""Settings, surveys and helpers shared by the tests of anomaly maps and targets."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from files import CASES_DIRECTORY, SHARED_DIRECTORY, load_scorer
from synthetic import CRS, ORIGIN, QUICK_TUNING, create_barren_survey, create_table

from geohawk.core.files.vectors import read_layer
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.map_settings import MapSettings
from geohawk.core.raster.grid import Grid
from geohawk.core.table import Table

IOCG_SETTINGS = MapSettings(preset="iocg")
GOLD_SETTINGS = MapSettings(preset="orogenic-au")
COPPER_SETTINGS = MapSettings(("Cu", "Mo", "As"))
QUICK_SETTINGS = MapSettings(("Cu", "Mo", "As"), tuning=QUICK_TUNING)
RASTER_GRID = Grid(*ORIGIN, 100, 100, 100, 100, CRS)
RASTER_TRANSFORM = (ORIGIN[0], 100, 0, ORIGIN[1], 0, -100)


def read_case(name):
    return read_layer(CASES_DIRECTORY / f"{name}.gpkg")


def read_soil_survey(name):
    frame = pd.read_csv(CASES_DIRECTORY / f"soil-{name}.csv")
    return Table(frame, frame[["Easting", "Northing"]].to_numpy(), "EPSG:28351", name)


def import_soil_survey(run, name):
    """Run Import assays on a soil survey in tests/cases, and return the output path."""
    input_path = str(CASES_DIRECTORY / f"soil-{name}.csv")
    return run("importassays", INPUT=input_path, CRS="EPSG:28351", OUTPUT=f"./{name}.gpkg")["OUTPUT"]


def is_second_survey(table):
    """Return whether each row of a merged case belongs to its second survey."""
    return table.frame["Sample"].str.startswith("BS").to_numpy()


def read_first_page(path):
    """Return the HTML of the first page of the report at `path`, unescaped and without images."""
    return html.unescape(re.sub(r"<img[^>]*>", "", Path(path).read_text(encoding="utf-8").partition("<hr>")[0]))


def create_grid_survey(seed, side_count=20, spacing=200.0):
    """Return a barren survey on a square grid of `side_count` by `side_count` samples, `spacing` metres apart."""
    table = create_barren_survey(seed, side_count * side_count)
    return replace(table, xy=ORIGIN + np.indices((side_count, side_count)).reshape(2, -1).T * spacing)


def enrich_samples(table, rows, factor, fields=("Cu_ppm", "Au_ppb", "Sb_ppm")):
    """Return a copy of `table` in which the `fields` of `rows` are multiplied by `factor`."""
    frame = table.frame.copy()
    frame.loc[frame.index[rows], list(fields)] *= factor
    return replace(table, frame=frame)


def concatenate_surveys(*tables):
    frame = pd.concat([table.frame for table in tables])
    return create_table(
        frame.assign(sample_id=[f"J{i}" for i in range(len(frame))]), np.vstack([table.xy for table in tables])
    )


def find_nearest_row(table, east, north):
    return table.frame.index[np.hypot(*(table.xy - ORIGIN - [east, north]).T).argmin()]


def map_with_forest(table, progress=None, **settings):
    return map_anomalies(table, replace(QUICK_SETTINGS, **settings), progress=progress, classify_samples=True)


def compute_reference_auc(survey_name, raster_path):
    return load_scorer().score(SHARED_DIRECTORY / "surveys" / survey_name, raster_path)["auc"]
