"""Levelling by group and across borders."""

import numpy as np
import pytest
from files import read_rows, write_points
from scipy import stats
from synthetic import ORIGIN, create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.jobs.levelling import level_assays
from geohawk.core.progress import Progress
from geohawk.core.qaqc.levelling import level_across_borders, level_by_group
from geohawk.core.qaqc.settings import LevellingSettings
from geohawk.core.spatial.sampling import measure_sampling

ROCKS = np.repeat(["basalt", "granite"], 101).astype(object)


def create_two_rock_table():
    """Return lognormal Cu in two rock types, with medians of 80 and 20 ppm and log spreads of 0.6 and 0.3."""
    scores = stats.norm.ppf((np.arange(101) + 0.5) / 101)
    copper = np.r_[80 * np.exp(0.6 * scores), 20 * np.exp(0.3 * scores)]
    return create_table({"rock": ROCKS, "Cu_ppm": copper}, ORIGIN + np.random.default_rng(0).uniform(0, 9000, (202, 2)))


@pytest.mark.parametrize(("match_spread", "expected_ratio"), [(True, 1), (False, 2)])
def test_group_spreads_are_equalised_only_if_requested(run, tmp_path, match_spread, expected_ratio):
    layer = write_points(tmp_path / "rocks.gpkg", create_two_rock_table())
    rows = read_rows(
        run("levelassays", INPUT=layer, GROUP_FIELD="rock", SPREAD=match_spread, OUTPUT="./o.gpkg")["OUTPUT"]
    )
    basalt, granite = np.log(rows["Cu_ppm"].to_numpy()).reshape(2, -1)
    assert basalt.std() / granite.std() == pytest.approx(expected_ratio, rel=0.01)
    assert np.median(basalt) == pytest.approx(np.median(granite), abs=1e-3)


def test_reported_group_factor_equals_applied_multiplier():
    table = create_two_rock_table()
    levelling = level_assays(table, ROCKS, LevellingSettings(group_field="rock"), Progress())
    factors = levelling.factors.set_index("group")["factor"]
    assert factors["granite"] / factors["basalt"] == pytest.approx(4)
    assert levelling.levelled_assays[0].ppm == pytest.approx(
        table.frame["Cu_ppm"].to_numpy() * factors[ROCKS].to_numpy()
    )


def test_group_method_skips_small_groups_and_scales_detection_limits():
    values = np.r_[np.arange(10.0, 31), -5, 4 * np.arange(10.0, 31), -20, 500]
    table, progress = create_table({"Cu_ppm": values}), Progress()
    levelling = level_by_group(
        AssayReader(table, progress).read_assays(),
        np.repeat(["a", "b", "dyke"], [22, 22, 1]).astype(object),
        False,
        progress,
    )
    levelled = levelling.levelled_assays[0]
    assert levelled.reported[:22] == pytest.approx(levelled.reported[22:44])
    assert levelled.ppm[-1] == 500
    assert levelled.is_below_limit.sum() == 2
    assert levelling.skip_messages == ["Not levelled, with under 10 samples: dyke."]


@pytest.mark.parametrize(("field", "expects_border_method"), [("rock", False), ("survey", True), ("layer", True)])
def test_default_method_is_inferred_from_group_field_name(field, expects_border_method):
    levelling = level_assays(create_two_rock_table(), ROCKS, LevellingSettings(group_field=field), Progress())
    assert (levelling.border_pairs is not None) == expects_border_method


@pytest.mark.parametrize("seed", range(3))
def test_border_method_removes_large_step_from_small_noisy_survey(seed):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 20_000, (600, 2))
    is_east = xy[:, 0] > 10_000
    table = create_table({"Cu_ppm": rng.lognormal(3, 0.5, 600) * np.where(is_east, 4, 1)})
    assays = AssayReader(table, Progress()).read_assays()
    surveys = np.where(is_east, "e", "w").astype(object)
    levelling = level_across_borders(assays, surveys, xy, None, measure_sampling(xy).median_spacing, Progress())
    copper = levelling.levelled_assays[0].ppm
    assert np.median(copper[is_east]) / np.median(copper[~is_east]) == pytest.approx(1, abs=0.4)
