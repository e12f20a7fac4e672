"""The `krige` job: edge cases, warnings and spacing classes."""

import re
from dataclasses import replace

import numpy as np
import pytest
from files import CASES_DIRECTORY
from scipy.spatial.distance import cdist
from synthetic import ORIGIN
from synthetic_kriging import krige_values, simulate_log_values

from geohawk.core.errors import GeoHawkError
from geohawk.core.files.vectors import read_layer
from geohawk.core.interpolation.settings import KrigingSettings
from geohawk.core.report.kriging import create_kriging_report


def join_warnings(result):
    return " ".join(remark.text for remark in result.remarks if remark.is_warning)


def create_edge_cases():
    """Return the positions, base-10 logs and settings of each edge case, keyed by name."""
    xy, logs = simulate_log_values(200)
    smooth_logs = 1.5 + np.sin(xy / 900).sum(axis=1) / 3
    line_xy = ORIGIN + np.arange(200)[:, None] * (20.0, 20.0)
    lattice_xy = ORIGIN + np.indices((20, 10)).reshape(2, -1).T * 100.0 + 25
    return {
        "near-duplicates": (np.vstack([xy, xy[:3] + 0.02]), np.append(smooth_logs, smooth_logs[:3] + 0.5), {}),
        "no nugget": (
            np.vstack([xy, xy + 0.02]),
            np.append(smooth_logs, smooth_logs + 0.01),
            {"sill": 0.1, "range": 1e5},
        ),
        "one line": (line_xy, 1.5 + np.sin(np.arange(200) / 9) / 2, {"strike": 45}),
        "across one line": (line_xy, logs, {"strike": 135}),
        "ten sites": (xy[:10], logs[:10], {"strike": 20}),
        "three sites": (xy[:3], logs[:3], {"sill": 0.1, "range": 2000}),
        "cells on sites": (lattice_xy, logs, {"cell_size": 50}),
        "extreme grade": (xy, np.append(logs[1:], 5), {}),
        "one site differs": (xy, np.append(np.ones(199), 2), {"strike": 20}),
        "small distant cluster": (np.vstack([xy[:195], xy[195:] + 40_000]), logs, {}),
    }


@pytest.mark.slow
@pytest.mark.parametrize("case", create_edge_cases())
def test_edge_case_estimates_are_finite_and_bounded(case):
    xy, logs, settings = create_edge_cases()[case]
    result = krige_values(xy, 10**logs, **settings)
    field = result.fields[0]
    assert np.isfinite(field.estimate.sample_at(xy)).all()
    assert (field.error.sample_at(xy) > 0).all()
    margin = 0.1 * np.ptp(logs)
    assert logs.min() - margin < np.log10(np.nanmin(field.estimate.values))
    assert np.log10(np.nanmax(field.estimate.values)) < logs.max() + margin
    if case in ("one line", "three sites"):
        assert not re.search(r"\b(nan|inf)\b", re.sub(r"base64,\S+", "", create_kriging_report(result).finish()))


@pytest.mark.parametrize(("value", "expected"), [(20, 20), ("<2", 1.3)])
def test_constant_field_gives_constant_estimate(value, expected):
    result = krige_values(simulate_log_values()[0], [value] * 300, strike=45)
    values = result.fields[0].estimate.values
    assert np.nanmin(values) == pytest.approx(expected)
    assert np.nanmax(values) == pytest.approx(expected)
    assert result.contours == []
    assert "the same at every site" in create_kriging_report(result).finish()


@pytest.mark.parametrize("seed", range(4))
def test_pure_nugget_field_is_smoothed_and_logs_warning(seed):
    xy, logs = simulate_log_values(seed=seed, nugget=0.1)
    result = krige_values(xy, 10**logs)
    assert "means little" in join_warnings(result)
    assert np.std(np.log10(result.fields[0].estimate.sample_at(xy))) < 0.5 * np.std(logs)


def test_warning_is_logged_for_censored_field_only():
    xy, logs = simulate_log_values()
    assert join_warnings(krige_values(xy, 10**logs)) == ""
    censored_values = np.where(logs > np.percentile(logs, 90), (10**logs).astype(str), "<50")
    assert "below detection in 90%" in join_warnings(krige_values(xy, censored_values))


@pytest.mark.slow
def test_infill_does_not_change_distant_regional_estimates():
    table = read_layer(CASES_DIRECTORY / "regional-with-infill.gpkg")
    is_regional = ~table.frame.iloc[:, 0].str.startswith("BS").to_numpy()
    copper = table.frame["Cu_ppm"].to_numpy()
    combined = krige_values(table.xy, copper, cell_size=100).fields[0]
    regional = krige_values(table.xy[is_regional], copper[is_regional], cell_size=100).fields[0]
    assert len(combined.variography.variograms) == 2
    distant_xy = table.xy[cdist(table.xy, table.xy[~is_regional]).min(axis=1) > 6000] + 400
    np.testing.assert_allclose(
        combined.estimate.sample_at(distant_xy), regional.estimate.sample_at(distant_xy), rtol=0.05
    )


def test_too_few_sites_or_neighbours_are_rejected():
    with pytest.raises(GeoHawkError, match=r"only 6 sites.*IDW"):
        krige_values(simulate_log_values(6)[0], np.arange(1.0, 7))
    with pytest.raises(GeoHawkError, match="neighbours cannot be 0"):
        replace(KrigingSettings(), neighbours=0)
