"""Reading of geometries and attributes from vector files."""

import json

import numpy as np

from geohawk.core.files.vectors import read_layer


def create_geojson_table(directory, *features):
    """Write `features` to a GeoJSON file in `directory`, and return the table that is read from it."""
    collection = {"type": "FeatureCollection", "features": [{"type": "Feature"} | feature for feature in features]}
    (directory / "layer.geojson").write_text(json.dumps(collection))
    return read_layer(directory / "layer.geojson")


def test_polygon_holes_are_preserved(tmp_path):
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    polygon = {"type": "Polygon", "coordinates": [(3 * square).tolist(), square.tolist()]}
    shape = create_geojson_table(tmp_path, {"geometry": polygon, "properties": {"n": 1}}).shapes[0]
    assert shape.area == 32
    assert shape.contains_points(np.array([[0, 0], [2, 0]])).tolist() == [False, True]


def test_null_in_integer_field_is_not_read_as_zero(tmp_path):
    point = {"type": "Point", "coordinates": [58.7, 35.2]}
    features = [{"geometry": point, "properties": {"Cu_ppm": ppm}} for ppm in (12, None, 0)]
    assert create_geojson_table(tmp_path, *features).get_strings("Cu_ppm").tolist() == ["12", "", "0"]
