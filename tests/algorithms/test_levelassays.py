"""The Level assays algorithm, on synthetic and real surveys."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from files import read_rows, write_points
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer
from synthetic import CRS, ORIGIN, QUICK_TUNING_PARAMETERS, create_deposit_survey, create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.files.vectors import read_layer
from geohawk.core.progress import Progress
from geohawk.core.qaqc.levelling import estimate_border_shift, level_across_borders
from geohawk.core.spatial.sampling import measure_sampling


def create_two_survey_table(factor):
    """Return two adjacent surveys with a smooth eastward trend, and the eastern Cu multiplied by `factor`.

    The trend makes the medians differ without any step at the border.
    """
    rng = np.random.default_rng(1)
    xy = rng.uniform(0, 20_000, (3000, 2))
    is_east = xy[:, 0] > 12_000
    copper, zinc = np.exp(3 + xy[:, 0] / 15_000 + 0.15 * rng.normal(size=(2, 3000)))
    return create_table(
        {"survey": np.where(is_east, "east", "west"), "Cu_ppm": copper * np.where(is_east, factor, 1), "Zn_ppm": zinc},
        ORIGIN + xy,
    )


def test_border_method_removes_step_and_preserves_trend(run, tmp_path):
    layer = write_points(tmp_path / "both.gpkg", create_two_survey_table(2))
    result = run(
        "levelassays", INPUT=layer, GROUP_FIELD="survey", METHOD="border", OUTPUT="./o.gpkg", REPORT="./r.html"
    )
    rows = read_rows(result["OUTPUT"])
    expected = create_two_survey_table(1).frame
    assert rows["Zn_ppm"].tolist() == expected["Zn_ppm"].tolist()
    assert rows["Cu_ppm"].to_numpy() == pytest.approx(expected["Cu_ppm"].to_numpy(), rel=0.08)


@pytest.mark.slow
def test_levelling_by_polygons_matches_levelling_by_field(run, tmp_path):
    layer = write_points(tmp_path / "both.gpkg", create_two_survey_table(2))
    polygons = QgsVectorLayer(f"Polygon?crs={CRS}&field=rock:string", "rocks", "memory")
    for name, (left, right) in {"west": (-1, 12_000), "east": (12_000, 21_000)}.items():
        feature, (x, y) = QgsFeature(polygons.fields()), ORIGIN
        feature.setGeometry(
            QgsGeometry.fromWkt(
                f"POLYGON(({x + left} {y}, {x + right} {y}, {x + right} {y + 3e4}, {x + left} {y + 3e4}, {x + left} "
                f"{y}))"
            )
        )
        feature["rock"] = name
        polygons.dataProvider().addFeature(feature)
    result = run("levelassays", INPUT=layer, GROUP_FIELD="survey", METHOD="group", OUTPUT="./a.gpkg", REPORT="./r.html")
    by_field = read_rows(result["OUTPUT"])
    by_polygon = read_rows(
        run("levelassays", INPUT=layer, POLYGONS=polygons, POLYGON_FIELD="rock", OUTPUT="./b.gpkg")["OUTPUT"]
    )
    assert by_field["Cu_ppm"].tolist() == by_polygon["Cu_ppm"].tolist()
    assert np.ptp(by_field.groupby("survey")["Cu_ppm"].median()) < 1e-3


def test_levelling_reduces_border_steps_between_tellus_surveys(run, shared):
    names = ("tellus-north", "tellus-2013", "tellus-2016")
    layers = [
        run(
            "importassays",
            INPUT=str(shared / "deliveries" / "real" / f"{name}.csv"),
            CRS="EPSG:29902",
            OUTPUT=f"./{name}.gpkg",
        )["OUTPUT"]
        for name in names
    ]
    merged = run("native:mergevectorlayers", LAYERS=layers, OUTPUT="./merged.gpkg")["OUTPUT"]
    levelled = run("levelassays", INPUT=merged, GROUP_FIELD="layer", OUTPUT="./levelled.gpkg")["OUTPUT"]
    classified = read_rows(
        run(
            "mapanomalies",
            INPUT=levelled,
            PRESET="mvt",
            OUTPUT="./map.tif",
            SAMPLES="./s.gpkg",
            **QUICK_TUNING_PARAMETERS,
        )["SAMPLES"]
    )
    assert classified["class"].count() == 5874 + 3626 + 1882
    assert np.ptp(np.log(classified.groupby("layer")["Fe_ppm"].median())) < 1

    table = read_layer(merged)
    original_assays, levelled_assays = (
        {assay.symbol: assay for assay in AssayReader(read_layer(path), Progress()).read_assays()}
        for path in (merged, levelled)
    )
    is_north = table.get_strings("layer") == "tellus-north"
    doubled = replace(original_assays["Cu"], reported=original_assays["Cu"].reported * np.where(is_north, 2, 1))
    levelling = level_across_borders(
        [doubled], table.get_strings("layer"), table.xy, None, measure_sampling(table.xy).median_spacing, Progress()
    )
    assert estimate_border_shift(levelling.levelled_assays[0], levelling.border_pairs)[1] == pytest.approx(1, abs=0.01)
    assert levelling.factors["factor"][0] == pytest.approx(2, rel=0.1)
    log_steps = pd.DataFrame(
        {
            symbol: [
                abs(np.log(estimate_border_shift(assays[symbol], levelling.border_pairs)[1]))
                for assays in (original_assays, levelled_assays)
            ]
            for symbol in original_assays
        }
    ).dropna(axis=1)
    assert len(log_steps.columns) >= 15
    assert (log_steps.loc[1] <= log_steps.loc[0] + 1e-9).all()


def test_targets_quote_the_lab_values_after_levelling_twice(run, tmp_path):
    table = create_deposit_survey()
    table.frame["rock"] = np.where(np.arange(len(table)) % 2, "A", "B")
    table.frame.loc[table.frame["rock"] == "B", "Cu_ppm"] /= 3
    path = write_points(tmp_path / "samples.gpkg", table)
    for name in ("once", "twice"):
        path = run("levelassays", INPUT=path, GROUP_FIELD="rock", OUTPUT=f"./{name}.gpkg")["OUTPUT"]
    levelled = read_layer(path).frame
    assert not np.allclose(levelled["Cu_ppm"], table.frame["Cu_ppm"])
    np.testing.assert_allclose(levelled["unlevelled_Cu_ppm"], table.frame["Cu_ppm"])
    result = run("mapanomalies", INPUT=path, PATHFINDERS="Cu", OUTPUT="./map.tif", TARGETS="./targets.gpkg")
    best_target = read_layer(result["TARGETS"]).frame.iloc[0]
    assert np.isclose(table.frame["Cu_ppm"], best_target["Cu_ppm"]).any()
