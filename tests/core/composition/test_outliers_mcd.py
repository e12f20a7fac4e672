"""Outlier detection and moderation by the minimum covariance determinant (the published recipe)."""

import numpy as np
import pytest
from compositions import read_composition
from files import read_rows
from sklearn.covariance import MinCovDet
from synthetic import SYMBOLS, compute_concentrations, create_correlated_survey, create_table

from geohawk.core.composition.outliers import PublishedOutlierRecipe, find_mcd_outliers, fit_ilr_covariance
from geohawk.core.progress import Progress


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("dataset_name", "fields", "expected_rows"),
    [("hbk", "X1;X2;X3", [*range(1, 15)]), ("bushfire", "V1;V2;V3;V4;V5", [*range(7, 13), *range(29, 39)])],
)
def test_outliers_match_rrcov(run, shared, dataset_name, fields, expected_rows, seed):
    result = run(
        "findoutliers",
        INPUT=str(shared / "oracles" / "robust-covariance" / f"{dataset_name}.csv"),
        ELEMENTS=fields,
        RECIPE="published",
        SEED=seed,
        OUTPUT="./o.gpkg",
    )
    assert (np.flatnonzero(read_rows(result["OUTPUT"])["outlier"]) + 1).tolist() == expected_rows


@pytest.mark.slow
def test_distances_match_scikit_learn_despite_outlier_cluster():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 6)) @ rng.normal(size=(6, 6))
    values[:150] += 12
    outliers = PublishedOutlierRecipe(seed=1).find_in_fields(values, Progress())
    assert outliers.flags[:150].all()
    assert outliers.flags[150:].mean() < 0.04
    expected_squared_distances = MinCovDet(random_state=0).fit(values).mahalanobis(values[150:])
    assert np.corrcoef(outliers.distances[150:] ** 2, expected_squared_distances)[0, 1] > 0.98


def test_covariance_is_non_singular_with_tied_and_censored_elements():
    rng = np.random.default_rng(0)
    columns = compute_concentrations(0.5 * rng.normal(size=(500, 8)), SYMBOLS[:8])
    columns |= {"W_ppm": np.where(rng.random(500) < 0.96, -1, 3.0), "Sn_ppm": np.full(500, 2.0)}
    columns |= {f"{symbol}_ppm": rng.choice([1.0, 2, 3], 500, p=[0.1, 0.8, 0.1]) for symbol in ("Mo", "Th", "U")}
    outliers = find_mcd_outliers(read_composition(create_table(columns)), 1, Progress())
    assert np.isfinite(outliers.distances).all()
    assert outliers.flags.mean() < 0.2


def test_moderation_moves_only_outliers_to_cutoff():
    table = create_correlated_survey(0, width=8)
    table.frame.loc[1:20, "Pb_ppm"] *= 200
    composition = read_composition(table)
    outliers = find_mcd_outliers(composition, 1, Progress())
    basis, _, estimate = fit_ilr_covariance(composition, 1, Progress())
    assert outliers.flags[:20].all()
    moderated_distances = estimate.compute_mahalanobis_distances(outliers.moderated @ basis)
    assert moderated_distances == pytest.approx(np.minimum(outliers.distances, outliers.cutoff))
    is_inlier = outliers.flags == 0
    assert np.array_equal(outliers.moderated[is_inlier], composition.logs[is_inlier])


@pytest.mark.slow
def test_large_sample_has_nominal_outlier_rate_and_small_sample_warns():
    values = np.random.default_rng(0).normal(size=(2000, 7))
    progress = Progress()
    recipe = PublishedOutlierRecipe(seed=1)
    assert recipe.find_in_fields(values, progress).flags.mean() == pytest.approx(0.025, abs=0.012)
    assert not progress.remarks
    recipe.find_in_fields(values[:80], progress)
    assert "is rough" in progress.remarks[0].text
