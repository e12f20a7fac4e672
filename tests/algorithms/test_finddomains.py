"""The Find domains algorithm, and the use of its output by other algorithms."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from files import read_rows, write_points
from osgeo import ogr
from qgis.core import QgsProcessingException, QgsVectorLayer
from rock_types import (
    create_rock_type_survey,
    create_survey_from_logs,
    generate_log_concentrations,
)
from sklearn.metrics import adjusted_rand_score
from synthetic import ORIGIN

from geohawk.core.spatial.projection import reproject_points

pytestmark = pytest.mark.slow


def read_legend_colours(path):
    """Return the colour of each category in the style of the layer at `path`, by label."""
    layer = QgsVectorLayer(path)
    return {category.label(): category.symbol().color().name() for category in layer.renderer().categories()}


def test_writes_points_polygons_and_report_from_geographic_input(run, tmp_path):
    table, rock_types = create_rock_type_survey(0, rows=400)
    table.frame.iloc[:3, 2:] = np.nan
    table.xy[3] = np.nan
    geographic_table = replace(table, xy=reproject_points(table.xy, table.crs, "EPSG:4326"), crs="EPSG:4326")
    layer = write_points(tmp_path / "in.gpkg", geographic_table)
    result = run("finddomains", INPUT=layer, OUTPUT="./o.gpkg", POLYGONS="./p.gpkg", REPORT="./r.html")
    points, polygons = read_rows(result["OUTPUT"]), read_rows(result["POLYGONS"]).set_index("domain")
    assert points["domain"][:3].isna().all()
    assert "No domain for 3 of 400" in run.log
    assert adjusted_rand_score(rock_types[3:], points["domain"][3:]) > 0.95
    assert polygons["samples"].to_dict() == points["domain"].value_counts().to_dict()
    assert all(shape.IsValid() for shape in polygons["shape"])
    is_inside = [
        polygons["shape"][name].Contains(ogr.CreateGeometryFromWkt(f"POINT ({x} {y})"))
        for name, (x, y) in zip(points["domain"][4:], table.xy[4:], strict=True)
    ]
    assert np.mean(is_inside) > 0.99
    # The survey is 20 km square, and the maximum distance from a sample is about 2.5 km.
    assert 400 < sum(shape.GetArea() for shape in polygons["shape"]) / 1e6 < 625
    assert read_legend_colours(result["OUTPUT"]) == read_legend_colours(result["POLYGONS"]) | {"no domain": "#c9c9c9"}
    assert len(set(read_legend_colours(result["POLYGONS"]).values())) == 4
    report_html = Path(result["REPORT"]).read_text(encoding="utf-8")
    assert "397 samples fall into 4 domains" in report_html
    assert "The split is clear" in report_html
    assert "red, green and blue" in report_html


def test_input_without_positions_writes_no_polygons(run, tmp_path):
    table, rock_types = create_rock_type_survey(0, rows=200)
    layer = write_points(tmp_path / "in.gpkg", replace(table, xy=None, crs=""))
    result = run("finddomains", INPUT=layer, OUTPUT="./o.gpkg", POLYGONS="./p.gpkg", REPORT="./r.html")
    assert adjusted_rand_score(rock_types, read_rows(result["OUTPUT"])["domain"]) > 0.95
    assert "No polygons were written" in run.log
    assert "POLYGONS" not in result
    with pytest.raises(QgsProcessingException, match="no field or element 'Xx'"):
        run("finddomains", INPUT=layer, ELEMENTS="Al;Ca;Xx", OUTPUT="memory:")


def test_grouping_by_domain_detects_anomaly_within_domain(run, tmp_path):
    """A fivefold Cu anomaly in a low-Cu rock type is below the background of a high-Cu rock type."""
    logs, xy, rock_types = generate_log_concentrations(0, rows=600)
    logs[:, -3] = 0.2 * np.random.default_rng(0).normal(size=600) + np.log(10) * (rock_types == 3)
    anomaly_rows = np.argsort(np.hypot(*(xy - [9000, 2500]).T))[:8]
    logs[anomaly_rows, -3] += np.log(5)
    layer = run(
        "finddomains", INPUT=write_points(tmp_path / "in.gpkg", create_survey_from_logs(logs, xy)), OUTPUT="./d.gpkg"
    )["OUTPUT"]
    parameters = {"INPUT": layer, "GROUP_FIELD": "domain"}
    summary = read_rows(run("summarise", **parameters, ELEMENTS="Cu", OUTPUT="./s.gpkg")["OUTPUT"]).set_index("group")
    levelled = read_rows(run("levelassays", **parameters, OUTPUT="./l.gpkg")["OUTPUT"])
    assert summary["above_fence"][levelled["domain"][anomaly_rows[0]]] >= 8
    assert set(levelled["Cu_ppm"].nlargest(8).index) == set(anomaly_rows)
    targets = run("mapanomalies", **parameters, PATHFINDERS="Cu", OUTPUT="./m.tif", TARGETS="./t.gpkg")["TARGETS"]
    top_target_xy = read_rows(targets).loc[0, ["easting", "northing"]].to_numpy(float)
    assert np.hypot(*(xy[anomaly_rows] + ORIGIN - top_target_xy).T).min() < 100
