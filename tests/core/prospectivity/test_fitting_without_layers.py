"""`learn_occurrences` on geochemistry alone: its buffer, and the recommendation in its report."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from synthetic import ORIGIN, QUICK_TUNING, create_deposit_survey, create_table

from geohawk.core.classification.settings import Hyperparameters
from geohawk.core.jobs.learned_map import learn_occurrences
from geohawk.core.map_settings import MapSettings
from geohawk.core.progress import Progress
from geohawk.core.prospectivity.cross_validation import BlockCrossValidation
from geohawk.core.report.learned_map import create_learned_map_report

pytestmark = pytest.mark.slow

TUNING = replace(QUICK_TUNING, largest=Hyperparameters(10, 4, 3))


@pytest.fixture(scope="module")
def result_and_splits():
    """A learnt map, and the coordinates of each fold's training cells and held-out cells."""
    samples = create_deposit_survey()
    is_in_belt = np.sin((samples.xy[:, 0] - ORIGIN[0]) / 800) > 0.5
    samples.frame.loc[is_in_belt, ["Cr_ppm", "Ni_ppm", "V_ppm"]] *= 6
    occurrences = create_table({"n": range(is_in_belt.sum())}, samples.xy[is_in_belt])
    settings = MapSettings(pathfinders=("Cu", "Mo"), cell_size=400, tuning=TUNING)
    create_splits = BlockCrossValidation.create_splits
    recorded_splits = []

    def record_splits(self, rng):
        splits = create_splits(self, rng)
        centres = self.grid.get_cell_centres(*np.indices(self.is_valid.shape))
        recorded_splits.extend((centres[is_training], centres[is_held_out]) for is_training, is_held_out in splits)
        return splits

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(BlockCrossValidation, "create_splits", record_splits)
        return learn_occurrences(samples, settings, occurrences, Progress(), block_size=4000), recorded_splits


def test_splits_respect_the_reported_buffer(result_and_splits):
    result, splits = result_and_splits
    assert result.buffer == 1000
    assert splits
    assert all(KDTree(held_out_xy).query(training_xy)[0].min() > 1000 for training_xy, held_out_xy in splits)


@pytest.mark.parametrize(
    ("aucs", "expected_advice"),
    [((0.9, 0.7, 0.5), "Use this learnt"), ((0.8, 0.7, 0.9), "Use the recommended"), ((0.3, 0.3, 0.9), "Use neither")],
)
def test_report_advises_learned_map_only_if_it_exceeds_both_baselines(result_and_splits, aucs, expected_advice):
    result, _ = result_and_splits
    curves = []
    for curve, auc in zip(result.comparison.curves, aucs, strict=True):
        fraction_above = np.full(len(curve.fraction_above), 1 - auc)
        curves.append(replace(curve, fraction_above=fraction_above, fraction_at_or_above=fraction_above))
    page = create_learned_map_report(replace(result, comparison=replace(result.comparison, curves=curves)))
    assert expected_advice in page.finish()
