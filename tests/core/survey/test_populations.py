"""Background populations by medium, group field and region."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from files import CASES_DIRECTORY
from mapping_cases import (
    IOCG_SETTINGS,
    create_grid_survey,
    enrich_samples,
    is_second_survey,
    map_with_forest,
    read_case,
    read_first_page,
)
from synthetic import QUICK_TUNING, create_barren_survey, create_deposit_survey, create_table

import geohawk.core as gh
from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.progress import Progress
from geohawk.core.settings import RECIPES

COMPARED_COLUMNS = ["best_sample", "strength", "samples", "easting", "northing"]


@pytest.mark.slow
def test_distant_clusters_have_same_targets_as_when_mapped_separately():
    table = read_case("two-blocks")
    table.frame.loc[is_second_survey(table), "Cu_ppm"] *= 3
    combined = map_anomalies(table, IOCG_SETTINGS)
    assert combined.grid_specification.grid.cell_width <= 25
    for is_second in (False, True):
        separate = map_anomalies(
            table.take_rows(np.flatnonzero(is_second_survey(table) == is_second)), IOCG_SETTINGS
        ).targets.table
        cluster_targets = combined.targets.table[
            combined.targets.table["best_sample"].str.startswith("BS") == is_second
        ]
        # The clusters share the 40 ranks that weak targets can have.
        assert len(cluster_targets) >= 10
        assert (separate["strength"][len(cluster_targets) :] == "weak").all()
        separate = separate.head(len(cluster_targets))
        pd.testing.assert_frame_equal(
            cluster_targets[COMPARED_COLUMNS].reset_index(drop=True), separate[COMPARED_COLUMNS]
        )
        # An outline is larger where the weak target that clipped it is not listed.
        area_ratios = cluster_targets["area_km2"].to_numpy() / separate["area_km2"].to_numpy()
        assert np.quantile(area_ratios, [0, 0.75]) == pytest.approx(1, rel=0.002)


@pytest.mark.slow
def test_medium_field_is_detected_automatically(run):
    result = run(
        "mapanomalies",
        INPUT=str(CASES_DIRECTORY / "mixed-media.gpkg"),
        PRESET="iocg",
        OUTPUT="./m.tif",
        REPORT="./r.html",
    )
    assert "The field Medium tells media apart" in read_first_page(result["REPORT"])
    table = read_case("mixed-media")
    mixed, plain = (map_anomalies(samples, IOCG_SETTINGS) for samples in (table, read_case("regional")))
    assert np.mean(mixed.sample_fields["label"][table.frame["Medium"] == "rock"] == 4) < 0.15
    assert mixed.targets.table["best_sample"][:2].tolist() == plain.targets.table["best_sample"][:2].tolist()


def test_group_field_does_not_disable_medium_detection():
    table = read_case("mixed-media")
    table.frame["domain"] = np.where(table.xy[:, 0] < np.median(table.xy[:, 0]), "west", "east")
    result = map_anomalies(table, replace(IOCG_SETTINGS, group_fields=("domain",)))
    assert np.mean(result.sample_fields["label"][table.frame["Medium"] == "rock"] == 4) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "values", "is_medium_field"),
    [
        ("Sample Type", ["Stream Sediment", "ROCK CHIP"], True),
        ("SampType", ["Soil B horizon", "Rockchip"], True),
        ("MEDIA", ["SS", "RK"], True),
        ("Horizon", ["B", "C"], True),
        ("Fraction", ["-80", "+80"], True),
        ("Sample_Type", ["Routine", "Field duplicate"], False),
        ("rock_type", ["sediments", "volcanic rocks"], False),
        ("Medium", ["Soil", "SOIL "], False),
    ],
)
def test_medium_detection_depends_on_field_name_and_values(field, values, is_medium_field):
    table = create_barren_survey(0)
    table.frame[field] = np.resize(values, len(table))
    table.frame.loc[1::2, "Cu_ppm"] *= 10
    labels = map_anomalies(table, IOCG_SETTINGS).sample_fields["label"]
    assert (abs(labels[::2].mean() - labels[1::2].mean()) < 0.3) == is_medium_field


def test_medium_with_too_few_samples_adds_caution():
    table = create_barren_survey(0)
    table.frame["Medium"] = ["rock"] * 4 + ["soil"] * (len(table) - 4)
    table.frame.loc[1:4, "Cu_ppm"] *= 20
    targets = map_anomalies(table, IOCG_SETTINGS).targets.table
    has_caution = targets["cautions"].str.contains("too few samples of its medium")
    assert has_caution.tolist() == targets["best_sample"].isin(table.frame["sample_id"][:4]).tolist()
    assert has_caution.any()


@pytest.mark.slow
@pytest.mark.parametrize("label", [None, "Soil (B)"])
def test_missing_or_variant_medium_label_does_not_create_population(label):
    table = enrich_samples(create_grid_survey(0), np.arange(16), 8)
    table.frame["Medium"] = [label] * 16 + ["soil"] * 384
    assert map_anomalies(table, IOCG_SETTINGS).targets.table.equals(
        map_anomalies(enrich_samples(create_grid_survey(0), np.arange(16), 8), IOCG_SETTINGS).targets.table
    )


@pytest.mark.slow
def test_media_are_matched_between_layers_with_different_fields():
    background = enrich_samples(create_barren_survey(1, 600), np.arange(400), 0.2)
    background.frame["Medium"] = ["rock"] * 400 + ["soil"] * 200
    samples = create_grid_survey(0)
    with pytest.raises(GeoHawkError, match="have no matching medium"):
        map_anomalies(samples, IOCG_SETTINGS, background=background)
    samples.frame["Sample type"] = "Auger soil"
    assert map_anomalies(samples, IOCG_SETTINGS, background=background).targets.strong_count == 0
    horizons = replace(
        samples, frame=samples.frame.drop(columns="Sample type").assign(Horizon="B", Fraction=["a", "b"] * 200)
    )
    result = map_anomalies(horizons, IOCG_SETTINGS, background=background.take_rows(np.arange(400, 600)))
    assert not result.scores.survey.populations.weights[:400].any()


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_colocated_depths_are_repeats_with_a_warning_unless_grouped(recipe):
    shallow = create_deposit_survey()
    deep = shallow.frame.assign(**{name: shallow.frame[name] * 6 for name in ("Cu_ppm", "Mo_ppm")})
    columns = {name: np.r_[shallow.frame[name], deep[name]] for name in shallow.fields}
    table = create_table(columns | {"Depth": np.repeat([10, 50], 400)}, np.tile(shallow.xy, (2, 1)))
    progress = Progress()
    mixed = map_with_forest(table, progress, recipe=recipe).sample_fields["label"]
    assert any("GROUP_FIELD (perhaps Depth)" in remark.text for remark in progress.remarks)
    standardised = map_with_forest(table, recipe=recipe, group_fields=("depth",)).sample_fields["label"]
    assert np.array_equal(mixed[400:], mixed[:400])
    assert np.array_equal(standardised[400:], standardised[:400])


def test_published_recipe_warns_of_medium_too_small_to_level():
    samples = create_deposit_survey()
    samples.frame["Medium"] = ["rock"] * 6 + ["soil"] * 394
    settings = gh.MapSettings(preset="iocg", recipe="published", group_fields=["Medium"], tuning=QUICK_TUNING)
    warnings = [remark.text for remark in gh.map_anomalies(samples, settings).remarks if remark.is_warning]
    assert "Not levelled, with under 10 samples: rock." in warnings
