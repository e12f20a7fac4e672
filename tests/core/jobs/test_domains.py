"""`find_domains`, tested on synthetic rock types and the geology of Ireland."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rock_types import (
    DISTRIBUTION_CASES,
    MERGE_CASES,
    ROCK_TYPE_CASES,
    compute_antrim_agreement,
    create_merged_survey,
    create_rock_type_survey,
    create_single_population_survey,
    create_survey_from_logs,
    generate_log_concentrations,
    load_tellus_surveys,
)
from sklearn.metrics import adjusted_rand_score
from synthetic import ORIGIN

from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.jobs.domains import find_domains
from geohawk.core.map_settings import MapSettings
from geohawk.core.progress import Progress

pytestmark = pytest.mark.slow


def assert_rock_types_recovered(table, rock_types, **options):
    """Assert that `find_domains` gives one domain per rock type, with an adjusted Rand index of at least 0.9."""
    result = find_domains(table, **options)
    assert len(result.names) == rock_types.max() + 1
    assert adjusted_rand_score(rock_types, result.labels) >= 0.9


@pytest.mark.parametrize("case", ROCK_TYPE_CASES)
def test_rock_types_are_recovered_under_dilution(case):
    for seed in range(2):
        assert_rock_types_recovered(*create_rock_type_survey(seed, **ROCK_TYPE_CASES[case]))


@pytest.mark.parametrize("case", DISTRIBUTION_CASES)
def test_single_population_gives_one_domain(case):
    for row_count in (100, 1000):
        assert find_domains(create_single_population_survey(0, row_count, case)).names == ["undivided"]


@pytest.mark.parametrize("case", ["rounded", "censored"])
def test_tied_values_in_short_suite_form_no_domains(case):
    assert find_domains(create_single_population_survey(1, 1500, case), ["Al", "Ca", "Fe"]).names == ["undivided"]


def test_duplicated_samples_form_no_spurious_domains():
    for seed in range(4):
        table = create_single_population_survey(seed, 100, "normal").take_rows(np.tile(np.arange(100), 5))
        assert find_domains(replace(table, frame=table.frame.reset_index(drop=True))).names == ["undivided"]


@pytest.mark.parametrize("case", MERGE_CASES)
def test_rock_types_are_recovered_from_merged_surveys(case):
    assert_rock_types_recovered(*create_merged_survey(0, case))


def test_survey_on_distinct_rock_type_is_not_levelled():
    logs, xy, rock_types = generate_log_concentrations(0)
    xy[rock_types == 3] += 40_000
    table = create_survey_from_logs(logs, xy)
    table.frame["layer"] = np.where(rock_types == 3, "far", "near")
    assert_rock_types_recovered(table, rock_types)


@pytest.mark.parametrize(
    ("sample_count", "factors"),
    [
        (100, {"Cu": 50, "Au": 200, "As": 30}),
        (50, {"Ni": 20, "Co": 5, "Cu": 20}),
        (16, {"K": 8, "Fe": 6, "Na": 0.05, "Cu": 50}),
    ],
    ids=["gold", "nickel", "alteration"],
)
def test_deposit_forms_no_domain(sample_count, factors):
    table, rock_types = create_rock_type_survey(0)
    deposit_rows = np.argsort(np.hypot(*(table.xy - ORIGIN - [9000, 7500]).T))[:sample_count]
    for symbol, factor in factors.items():
        table.frame.loc[table.frame.index[deposit_rows], f"{symbol}_ppm"] *= factor
    assert_rock_types_recovered(table, rock_types)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_result_is_independent_of_order_and_dilution(seed):
    table = create_rock_type_survey(seed, rows=300, contrast=0.25)[0]
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(table))
    expected_domains = find_domains(table).sample_fields["domain"]
    shuffled = table.take_rows(rows)
    shuffled = replace(shuffled, frame=shuffled.frame[rng.permutation(table.fields)])
    assert find_domains(shuffled).sample_fields["domain"].tolist() == expected_domains[rows].tolist()
    diluted = replace(table, frame=table.frame.mul(rng.uniform(0.1, 1, len(table)), axis=0))
    assert adjusted_rand_score(expected_domains, find_domains(diluted).labels) > 0.95


@pytest.mark.parametrize("domain_count", [1, 2, 6, 12])
def test_requested_domain_count_is_used(domain_count):
    result = find_domains(create_rock_type_survey(0, rows=400)[0], domains=domain_count)
    assert len(set(result.sample_fields["domain"])) == domain_count
    assert result.table["samples"].sum() == 400


def test_rock_types_are_recovered_with_missing_values():
    table, rock_types = create_rock_type_survey(0)
    is_missing = np.random.default_rng(0).random(table.frame.shape) < 0.1
    assert_rock_types_recovered(replace(table, frame=table.frame.mask(is_missing)), rock_types)


def test_errors_name_the_cause():
    table = create_rock_type_survey(0, rows=100)[0]
    with pytest.raises(GeoHawkError, match="3 rock-forming elements .* has Fe: choose"):
        find_domains(replace(table, frame=table.frame[["Cu_ppm", "Zn_ppm", "Pb_ppm", "Fe_ppm"]]))
    with pytest.raises(GeoHawkError, match="Only 15 samples"):
        find_domains(table.take_rows(np.arange(15)))
    with pytest.raises(GeoHawkError, match="integer from 0 to 12"):
        find_domains(table, domains=13)


def test_antrim_basalts_form_a_tellus_domain(shared):
    samples = load_tellus_surveys(shared)
    result = find_domains(samples)
    name, core_fraction, north_east_fraction = compute_antrim_agreement(samples.xy, result.sample_fields["domain"])
    assert {"Cr", "Ni"} < set(name.split("-"))
    assert core_fraction > 0.85
    assert north_east_fraction > 0.95
    assert 3 <= len(result.names) <= 7
    assert adjusted_rand_score(samples.get_strings("layer"), result.labels) < 0.15
    north_survey = samples.take_rows(np.flatnonzero(samples.get_strings("layer") == "tellus-north"))
    for table in (north_survey, replace(north_survey, xy=None)):
        assert compute_antrim_agreement(north_survey.xy, find_domains(table).sample_fields["domain"])[1] > 0.85


def test_alteration_halo_domain_causes_warning():
    table, _ = create_rock_type_survey(0)
    is_halo = np.hypot(*(table.xy - ORIGIN - 10_000).T) < 3000
    table.frame.loc[is_halo, ["Fe_ppm", "K_ppm", "Ba_ppm"]] *= 8
    table.frame.loc[is_halo, ["Cu_ppm", "As_ppm"]] *= 20
    result = find_domains(table, progress=Progress())
    # The halo crosses a contact, so it forms one domain on each side.
    expected = {f"The domain {name}" for name in result.sample_fields["domain"][is_halo]}
    assert {remark.text.split(" is far richer")[0] for remark in result.remarks if "richer" in remark.text} == expected
    table.frame["domain"] = result.sample_fields["domain"]
    anomaly_map = map_anomalies(table, MapSettings(("Cu", "As"), group_fields=("domain",)), progress=Progress())
    assert sum("far richer than the other samples (Cu" in remark.text for remark in anomaly_map.remarks) == len(
        expected
    )
