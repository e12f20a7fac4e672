"""The false positive rate and the sensitivity of multivariate outlier detection."""

import numpy as np
import pytest
from files import CASES_DIRECTORY, read_rows, write_points
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.composition.outliers import find_outliers
from geohawk.core.progress import Progress

SYMBOLS = "Ag Al As Ba Be Bi Ca Cd Ce Co Cr Cs Cu Fe Ga Hg La Li Mg Mn Mo Na Nb Ni Pb Rb Sb Sc Se Sn".split()


def generate_log_concentrations(rng, row_count, element_count):
    return 3 + 0.4 * (
        rng.normal(size=(row_count, element_count))
        + 0.5 * rng.normal(size=(row_count, 3)) @ rng.normal(size=(3, element_count))
    )


def create_table_from_logs(logs):
    return create_table({f"{symbol}_ppm": column for symbol, column in zip(SYMBOLS, np.exp(logs).T, strict=False)})


def compute_outlier_flags(logs):
    return find_outliers(
        AssayReader(create_table_from_logs(logs), Progress()), [], "recommended", 0.975, 1, Progress()
    )[0].flags


def test_noise_has_few_outliers(run):
    assert run("findoutliers", INPUT=str(CASES_DIRECTORY / "noise-100.gpkg"), OUTPUT="memory:")["OUTLIERS"] <= 8


@pytest.mark.slow
@pytest.mark.parametrize(("row_count", "element_count"), [(30, 5), (40, 30), (100, 20), (1000, 4), (1000, 30)])
def test_outlier_rate_is_calibrated_for_any_table_shape(row_count, element_count):
    rng = np.random.default_rng(0)
    assert (
        0.005
        < np.mean(
            [compute_outlier_flags(generate_log_concentrations(rng, row_count, element_count)) for _ in range(12)]
        )
        < 0.05
    )


def test_planted_outliers_are_described_and_rock_type_is_not_flagged(run, tmp_path):
    logs = generate_log_concentrations(np.random.default_rng(1), 600, 20)
    logs[:10, SYMBOLS.index("Cu")] += np.log(25)
    logs[10:25, [SYMBOLS.index(symbol) for symbol in ("Ag", "As", "Bi", "Hg")]] += np.log(7)
    logs[-70:, 1::3] += 2.5
    logs[100:200, 5] = np.nan
    samples = write_points(tmp_path / "s.gpkg", create_table_from_logs(logs))
    rows = read_rows(run("findoutliers", INPUT=samples, OUTPUT="./o.gpkg")["OUTPUT"])
    assert rows["outlier"][:25].all()
    assert rows["outlier"][-70:].mean() < 0.06
    assert rows["outlier"][100:200].mean() < 0.06
    assert rows["elements"][:10].str.startswith("Cu high").all()
    assert rows["elements"][10:25].str.count("(Ag|As|Bi|Hg) high").mean() > 3
    assert rows["elements"][rows["outlier"] == 0].isna().all()
    classical = read_rows(run("findoutliers", INPUT=samples, RECIPE="published", OUTPUT="./p.gpkg")["OUTPUT"])
    assert classical["outlier"][-70:].all()


def test_high_detection_among_non_detects_is_outlier():
    rng = np.random.default_rng(2)
    table = create_table_from_logs(generate_log_concentrations(rng, 300, 10))
    table.frame["Au_ppb"] = np.r_[900, np.where(rng.random(299) < 0.7, -2, rng.integers(2, 6, 299))]
    outliers, moderated = find_outliers(AssayReader(table, Progress()), [], "recommended", 0.975, 1, Progress())
    assert outliers.describe_causes([*moderated])[0] == "Au high"
    assert outliers.count < 15
    assert moderated["Au"][0] < 0.1


def test_outlier_fraction_of_real_survey_is_small(run, shared):
    samples = str(shared / "surveys" / "bc-quest" / "samples.gpkg")
    assert 0.01 < read_rows(run("findoutliers", INPUT=samples, OUTPUT="./o.gpkg")["OUTPUT"])["outlier"].mean() < 0.15
