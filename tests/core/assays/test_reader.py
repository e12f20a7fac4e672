"""Reading of single fields and complete surveys with `AssayReader`."""

import numpy as np
import pytest
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.files.vectors import read_layer
from geohawk.core.progress import Progress


def test_zeros_are_classified_by_all_elements_when_one_field_is_read():
    table = create_table({"Cu": [0.0, 0, 20], "Zn": [0.0, 50, 60], "Pb": [0.0, 9, 8]})
    assert AssayReader(table, Progress()).read_column("Cu").values == pytest.approx([np.nan, 13, 20], nan_ok=True)


def test_derived_field_keeps_negative_values():
    reader = AssayReader(create_table({"clr_Cu": [-0.5, 0, -9999]}), Progress())
    assert reader.read_column("clr_Cu").values.tolist() == [-0.5, 0, -9999]


def test_real_surveys_have_expected_censoring_and_units(shared):
    def read_survey(name):
        table = read_layer(shared / "surveys" / name / "samples.gpkg")
        return table.frame, {assay.symbol: assay for assay in AssayReader(table, Progress()).read_assays()}

    frame, alaska = read_survey("alaska-se")
    is_substituted = np.isclose(frame["Au_ppm"], 20 / 3)
    assert is_substituted.sum() == 3032
    assert alaska["Au"].is_below_limit[is_substituted].all()
    assert alaska["Au"].ppm[is_substituted].max() < 0.05
    assert alaska["Zr"].is_detected[frame["Zr_ppm"] == 2000.11].all()
    frame, alpine = read_survey("alpine-lakes")
    assert all((assay.is_below_limit == (frame[symbol] < 0)).all() for symbol, assay in alpine.items())
    units = {symbol: assay.sources[0].unit for symbol, assay in read_survey("bc-smithers")[1].items()}
    assert {symbol: unit for symbol, unit in units.items() if unit != "ppm"} == {"Fe": "%", "Hg": "ppb"}
