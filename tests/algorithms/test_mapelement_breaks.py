"""The BREAKS parameter of the `mapelement` algorithm."""

import numpy as np
import pytest
from files import write_points
from legends import get_feature_legend_labels
from qgis.core import QgsProcessingException
from synthetic import ORIGIN, create_table


@pytest.mark.parametrize(
    "columns",
    [{"Au_ppb": ["<1", "7", "9", "29", "30", "400", ""]}, {"Au_ppm": [-0.001, 0.007, 0.009, 0.029, 0.03, 0.4, np.nan]}],
)
def test_breaks_classify_samples_independently_of_field_unit(run, tmp_path, columns):
    source = write_points(tmp_path / "in.gpkg", create_table(columns, ORIGIN + np.arange(14.0).reshape(7, 2)))
    layer = run("mapelement", INPUT=source, ELEMENT="Au", BREAKS="7;29;50;100 ppb", OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    assert get_feature_legend_labels(layer) == [
        "not detected",
        "up to 7 ppb",
        "7 to 29 ppb",
        "7 to 29 ppb",
        "29 to 50 ppb",
        "over 100 ppb",
        None,
    ]
    assert len(layer.renderer().ranges()) == 6
    outputs = run("mapelement", INPUT=source, ELEMENT="Au", BREAKS=";".join(map(str, range(1, 12))), OUTPUT="memory:")
    colours = {value_range.symbol().color().name() for value_range in outputs["OUTPUT"].renderer().ranges()}
    assert len(colours) == 13
    with pytest.raises(QgsProcessingException, match="11 or fewer"):
        run("mapelement", INPUT=source, ELEMENT="Au", BREAKS=";".join(map(str, range(1, 13))), OUTPUT="memory:")
