"""Reuse of one loaded survey for several deposit models, and on-demand reading of fields."""

from dataclasses import fields

import numpy as np
import pytest
from synthetic import create_deposit_survey

from geohawk.core.anomalies.deposit_models import PRESETS, DepositModel
from geohawk.core.anomalies.scores import SampleScores, compute_pathfinder_scores
from geohawk.core.assays.reader import AssayReader
from geohawk.core.progress import Progress
from geohawk.core.survey.loading import load_survey

DEPOSIT_MODELS = [
    PRESETS["porphyry-cu"],
    PRESETS["magmatic-ni"],
    DepositModel(required_fields=("As", "Mo")),
    DepositModel(),
]


@pytest.fixture(params=[False, True], ids=["no_background_table", "background_table"])
def background_table(request):
    return create_deposit_survey(seed=1) if request.param else None


@pytest.fixture
def fields_read(monkeypatch):
    """The names of the fields that any AssayReader reads as assays, in order."""
    field_names = []
    read_assays_by_field = AssayReader.read_assays_by_field

    def record_fields(reader, names):
        field_names.extend(names)
        return read_assays_by_field(reader, names)

    monkeypatch.setattr(AssayReader, "read_assays_by_field", record_fields)
    return field_names


def load_deposit_survey(**options):
    return load_survey(create_deposit_survey(), Progress(), **options)


def create_snapshot(survey):
    """Return a comparable copy of the assays, populations and table of `survey`."""
    assays = [
        (symbol, assay.reported.tobytes(), assay.state.tobytes(), assay.ppm.tobytes(), repr(assay.sources))
        for symbol, assay in survey.assays.items()
    ]
    populations = survey.populations
    arrays = [populations.groups, populations.weights, populations.sites, survey.sampling.xy]
    return assays, [array.tolist() for array in arrays], survey.table.frame.to_csv()


def assert_scores_equal(actual, expected):
    assert actual.commodity == expected.commodity
    for field in fields(SampleScores):
        np.testing.assert_array_equal(getattr(actual, field.name), getattr(expected, field.name), err_msg=field.name)


@pytest.mark.slow
def test_reused_survey_has_same_scores_as_fresh_survey(background_table):
    survey = load_deposit_survey(background_table=background_table)
    for deposit_model in DEPOSIT_MODELS:
        expected = compute_pathfinder_scores(load_deposit_survey(background_table=background_table), deposit_model)
        assert_scores_equal(compute_pathfinder_scores(survey, deposit_model), expected)


def test_scoring_does_not_read_loaded_assays_again(background_table, fields_read):
    survey = load_deposit_survey(background_table=background_table)
    assert "Cu_ppm" in fields_read
    fields_read.clear()
    for deposit_model in DEPOSIT_MODELS:
        compute_pathfinder_scores(survey, deposit_model)
    assert fields_read == []


def test_scoring_does_not_read_loaded_field_named_by_column(fields_read):
    survey = load_deposit_survey()
    fields_read.clear()
    assert compute_pathfinder_scores(survey, DepositModel(required_fields=("Cu_ppm",))).pathfinders == ("Cu",)
    assert fields_read == []


@pytest.mark.parametrize("elements", [(), ("Fe", "Mn")], ids=["all_elements", "element_subset"])
def test_scoring_does_not_modify_survey(background_table, elements):
    survey = load_deposit_survey(background_table=background_table, elements=elements)
    expected = create_snapshot(survey)
    for deposit_model in DEPOSIT_MODELS:
        compute_pathfinder_scores(survey, deposit_model)
    assert create_snapshot(survey) == expected


def test_second_method_field_is_read_on_demand(fields_read):
    samples = create_deposit_survey()
    noise = np.random.default_rng(0).lognormal(0, 0.2, len(samples))
    samples.frame["Cu_XRF_ppm"] = (samples.frame["Cu_ppm"] * noise).round(1)
    survey = load_survey(samples, Progress())
    default_field = survey.assays["Cu"].sources[0].field
    (second_field,) = {"Cu_ppm", "Cu_XRF_ppm"} - {default_field}
    fields_read.clear()

    scores = compute_pathfinder_scores(survey, DepositModel(required_fields=(second_field,)))

    assert set(fields_read) == {second_field}
    assert scores.pathfinders == ("Cu",)
    np.testing.assert_array_equal(scores.survey.assays["Cu"].ppm, samples.frame[second_field])
    np.testing.assert_array_equal(survey.assays["Cu"].ppm, samples.frame[default_field])


def test_preset_element_outside_elements_is_read_on_demand(fields_read):
    survey = load_deposit_survey(elements=("Cu", "Fe"))
    fields_read.clear()

    scores = compute_pathfinder_scores(survey, PRESETS["porphyry-cu"])

    assert set(fields_read) == {"Mo_ppm"}
    assert list(scores.survey.assays) == ["Cu", "Fe", "Mo"]
    assert list(survey.assays) == ["Cu", "Fe"]
    assert_scores_equal(scores, compute_pathfinder_scores(load_deposit_survey(), PRESETS["porphyry-cu"]))
