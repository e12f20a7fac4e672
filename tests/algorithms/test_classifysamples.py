"""The Classify samples algorithm."""

import numpy as np
import pytest
from files import read_rows, write_points
from synthetic import QUICK_TUNING_PARAMETERS, create_table


@pytest.mark.slow
def test_nominal_labels_are_predicted_for_unlabelled_rows(run, tmp_path):
    rng = np.random.default_rng(0)
    true_labels = rng.choice(["basalt", "granite <b>"], 200)
    columns = {
        "Cr_ppm": np.where(true_labels == "basalt", 300, 20) * rng.lognormal(0, 0.2, 200),
        "class": np.where(np.arange(200) < 150, true_labels, None),
    }
    result = run(
        "classifysamples",
        INPUT=write_points(tmp_path / "rocks.gpkg", create_table(columns)),
        FIELDS="Cr",
        LABEL="class",
        OUTPUT="./o.gpkg",
        REPORT="./r.html",
        **QUICK_TUNING_PARAMETERS,
    )
    rows = read_rows(result["OUTPUT"])
    assert rows["class"].tolist() == true_labels.tolist()
    assert rows["class_input"].count() == 150
    assert set(rows["split"][150:]) == {"predicted"}
    assert rows.filter(like="prob_").sum(axis=1).to_numpy() == pytest.approx(1)
