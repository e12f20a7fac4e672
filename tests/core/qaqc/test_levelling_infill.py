"""Levelling of an infill survey that covers an anomaly."""

from pathlib import Path

import pandas as pd
import pytest
from files import CASES_DIRECTORY, read_rows, write_points

import geohawk.core as gh


@pytest.mark.slow
@pytest.mark.parametrize("field", ["layer", "Batch"])
@pytest.mark.parametrize("bias", [1, 1.6])
def test_levelling_preserves_infill_anomaly_and_corrects_lab_bias(run, tmp_path, field, bias):
    grid, infill = (
        pd.read_csv(CASES_DIRECTORY / f"soil-{name}.csv").assign(**{field: name}) for name in ("grid", "infill")
    )
    infill["Zn_ppm"] *= bias
    combined = pd.concat([grid, infill], ignore_index=True)
    samples = write_points(tmp_path / "s.gpkg", gh.Table.from_dataframe(combined, "Easting", "Northing", "EPSG:28351"))
    result = run("levelassays", INPUT=samples, GROUP_FIELD=field, OUTPUT="./o.gpkg", REPORT="./r.html")
    levelled_infill = read_rows(result["OUTPUT"])[len(grid) :]
    for name in ("Au_ppb", "As_ppm", "Sb_ppm", "W_ppm"):
        assert pd.to_numeric(levelled_infill[name]).tolist() == pytest.approx(pd.to_numeric(infill[name]).tolist())
    assert levelled_infill["Zn_ppm"].median() / infill["Zn_ppm"].median() == pytest.approx(1 / bias, rel=0.1)
    headline = Path(result["REPORT"]).read_text().partition("<h2")[0]
    assert "Not levelled, as infill on an anomaly: infill (Au, As, Sb, W" in headline
