"""A re-run replaces only the saved styles that GeoHawk wrote and the user has not modified."""

import pytest
from algorithm_inputs import write_lognormal_samples
from qgis.core import QgsVectorLayer


@pytest.fixture
def sample_path(tmp_path):
    return write_lognormal_samples(tmp_path)


def test_user_style_in_geopackage_remains_default(run, sample_path):
    path = run("mapelement", INPUT=sample_path, ELEMENT="Cu", OUTPUT="./o.gpkg")["OUTPUT"]
    layer = QgsVectorLayer(path)
    layer.setOpacity(0.25)
    layer.saveStyleToDatabaseV2("user style", "", True, "")
    del layer
    rewritten_path = run("mapelement", INPUT=sample_path, ELEMENT="Zn", OUTPUT="./o.gpkg")["OUTPUT"]
    assert QgsVectorLayer(rewritten_path).opacity() == 0.25


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "parameter_name", "file_name"), [("idw", "FIELDS", "o.tif"), ("mapelement", "ELEMENT", "o.shp")]
)
def test_only_unmodified_style_file_is_replaced(run, sample_path, tmp_path, algorithm, parameter_name, file_name):
    def run_and_read_style(symbol):
        run(algorithm, INPUT=sample_path, OUTPUT=f"./{file_name}", **{parameter_name: symbol})
        return (tmp_path / "o.qml").read_bytes()

    copper_style = run_and_read_style("Cu")
    zinc_style = run_and_read_style("Zn")
    assert copper_style != zinc_style
    edited_style = zinc_style.replace(b"<qgis ", b'<qgis edited="1" ')
    (tmp_path / "o.qml").write_bytes(edited_style)
    assert run_and_read_style("Pb") == edited_style


def test_raster_keeps_style_file_of_vector_with_same_stem(run, tmp_path, planted_file):
    (tmp_path / "survey.qml").write_text("<qgis><renderer-v2/></qgis>")
    run("idw", INPUT=planted_file, FIELDS="Cu", OUTPUT="./survey.tif")
    assert (tmp_path / "survey.qml").read_text() == "<qgis><renderer-v2/></qgis>"
