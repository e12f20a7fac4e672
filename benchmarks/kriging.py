"""Kriging: its speed beside PyKrige, its memory, and its accuracy beside IDW."""

from unittest.mock import patch

import numpy as np
from files import write_points
from reference_kriging import compute_cell_centres, iterate_survey_validations, run_pykrige
from synthetic import ORIGIN, create_stream_survey, create_table

from geohawk.core.interpolation.settings import KrigingSettings
from geohawk.core.jobs.kriging import krige
from geohawk.core.progress import Progress

from .measurement import measure_qgis_process, measure_seconds, print_header, print_row
from .surveys import has_surveys


def measure_kriging(directory):
    """Time the entire GeoHawk job, including the fit and cross-validation. PyKrige is given the variogram."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 45_500, (1033, 2))
    logs = 1.5 + 0.3 * np.sin(xy / 3000).sum(axis=1) + rng.normal(0, 0.15, len(xy))
    samples = create_table({"Cu_ppm": 10**logs}, ORIGIN + xy)
    settings = KrigingSettings(["Cu"], cell_size=50, reach=3000)
    results = []

    def run_geohawk():
        results.append(krige(samples, settings, Progress(), with_contours=False))

    parallel_seconds = measure_seconds(run_geohawk, 3)
    with patch.dict("os.environ", GEOHAWK_THREADS="1"):
        serial_seconds = measure_seconds(run_geohawk, 3)
    field = results[0].fields[0]
    mapped = np.isfinite(field.estimate.values)
    query_xy = compute_cell_centres(field.estimate.grid)[mapped]
    variogram = field.variography.kriging.variograms[0]
    peer_seconds = measure_seconds(lambda: results.append(run_pykrige(samples.xy, logs, variogram, query_xy)), 3)
    both = np.stack([np.log10(field.estimate.values[mapped].astype(float)), field.error.values[mapped]])
    print_header(
        "Cells", "GeoHawk, s", "On one thread, s", "PyKrige, s", "Times faster", "On one thread", "Most they differ"
    )
    print_row(
        len(query_xy),
        parallel_seconds,
        serial_seconds,
        peer_seconds,
        peer_seconds / parallel_seconds,
        peer_seconds / serial_seconds,
        np.abs(both - results[-1]).max(),
    )
    print()
    _measure_large_survey(directory)


def _measure_large_survey(directory):
    samples = create_stream_survey(200_000, seed=11, with_text_values=False)[0]
    layer = write_points(directory / "samples.gpkg", samples)
    cell = round(float(np.sqrt(np.prod(np.ptp(samples.xy, axis=0) + 10_000) / 4e6)))
    files = {"OUTPUT": "map.tif", "ERROR": "error.tif", "CONTOURS": "contours.gpkg", "REPORT": "report.html"}
    outputs = {name: directory / file for name, file in files.items()}
    seconds, memory = measure_qgis_process("krige", INPUT=layer, FIELDS="Pb", CELL_SIZE=cell, REACH=5000, **outputs)
    print_header("200,000 samples to 4M cells, every output, s", "Peak memory, MB")
    print_row(seconds, round(memory))


def measure_crossvalidation(directory):
    if not has_surveys():
        return
    print_header("Area", "Kriging", "IDW", "Under IDW", "Under IDW, all pathfinders", "Within two errors")
    fractions = []
    for name, tests in iterate_survey_validations():
        first = tests[0]
        fractions.append((first.rmse_reduction, np.mean([item.rmse_reduction for item in tests]), first.coverage))
        errors = (f"{first.compute_rmse(item):.3f}" for item in (first.kriged, first.idw))
        print_row(name, *errors, *(f"{fraction:.1%}" for fraction in fractions[-1]))
    print_row("**Mean**", "", "", *(f"**{fraction:.1%}**" for fraction in np.mean(fractions, axis=0)))
