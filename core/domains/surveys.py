"""Levelling of merged surveys and media, so that domains reflect rock type rather than laboratory method."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..assays import field_patterns
from ..assays.censoring import Assay
from ..assays.media import Media
from ..formatting import format_list
from ..progress import Progress
from ..qaqc.levelling import MIN_GROUP_SIZE, level_across_borders, level_by_group
from ..spatial.sampling import Sampling
from ..statistics import compute_median, compute_row_means, subsample_evenly
from ..table import Table
from .selection import find_neighbour_pairs
from .suite import compute_clr, impute_missing_logs

MAX_SURVEYS = 30
MIN_SURVEY_SIZE = 30
# The maximum ratio, after levelling, of the contrast across a border to that between neighbours within a survey.
MAX_BORDER_CONTRAST = 1.5
# The minimum fraction of a shifted survey's samples with a match in the other surveys, and its minimum increase.
MIN_MATCHED_FRACTION = 0.6
MIN_MATCHED_GAIN = 0.2
# The minimum fraction of the other surveys' samples with a match in the shifted survey. This is required because
# any single rock type can be shifted onto any other.
MIN_COVERED_FRACTION = 0.4
_MAX_MATCHING_ROWS = 500
_MATCHING_ITERATIONS = 25


def find_surveys(table: Table, assays: Sequence[Assay]) -> np.ndarray:
    """Return each sample's survey name, from a survey field or else the set of elements analysed; empty if unknown."""
    for field in field_patterns.match_fields(table.fields, field_patterns.SURVEY):
        names = table.get_strings(field)
        if 1 < len(group_rows_by_survey(names)) <= MAX_SURVEYS:
            return names
    is_analysed = np.isfinite([assay.ppm for assay in assays]).T
    pattern_indices = pd.factorize(pd.Series([row.tobytes() for row in np.packbits(is_analysed, axis=1)]))[0]
    counts = np.bincount(pattern_indices)
    common_patterns = np.flatnonzero(counts >= max(MIN_SURVEY_SIZE, len(table) / MAX_SURVEYS))
    if len(common_patterns) < 2:
        return np.full(len(table), "", dtype=object)
    patterns_by_count = common_patterns[np.argsort(-counts[common_patterns], kind="stable")]
    suites = is_analysed[np.unique(pattern_indices, return_index=True)[1][patterns_by_count]]
    names = np.array([f"suite {i} ({suite.sum()} elements)" for i, suite in enumerate(suites, 1)], dtype=object)
    return names[cdist(is_analysed, suites, "hamming").argmin(axis=1)]


def group_rows_by_survey(survey_names: np.ndarray) -> dict[str, np.ndarray]:
    """Return the row indices of each named survey with at least `MIN_SURVEY_SIZE` samples, largest first."""
    rows_by_name = pd.Series(survey_names).groupby(survey_names).indices
    large_surveys = [(name, rows) for name, rows in rows_by_name.items() if name != "" and len(rows) >= MIN_SURVEY_SIZE]
    return dict(sorted(large_surveys, key=lambda survey: -len(survey[1])))


def compute_levelled_logs(
    suite: list[Assay],
    media: Media,
    survey_names: np.ndarray,
    sampling: Sampling | None,
    is_assignable: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Return the natural logs of `suite`, with media and surveys levelled and missing values imputed.

    The result has a row for each sample where `is_assignable` is True. Levelling across borders requires `sampling`.
    """
    stage = progress.split_into_stages(media=1, borders=2, impute=1, matching=1)
    symbols = [assay.symbol for assay in suite]
    if np.sum(media.counts >= MIN_GROUP_SIZE) > 1:
        progress.log_info(
            f"The field {format_list(media.fields)} tells media apart, so they were brought to one level."
        )
        suite = level_by_group(suite, media.names, False, stage.media).levelled_assays
    if sampling and len(group_rows_by_survey(survey_names)) > 1:
        suite = _level_at_borders(suite, survey_names, sampling, stage.borders)
    logs = np.log([assay.ppm[is_assignable] for assay in suite]).T
    logs = impute_missing_logs(logs, symbols, stage.impute)
    # The medians of a mixture of rock types are imprecise, so media are also levelled by matching.
    logs = _level_by_matching(logs, media.names[is_assignable], progress.zero_width_range)[0]
    logs, factors = _level_by_matching(logs, survey_names[is_assignable], stage.matching)
    for name, factor in factors.items():
        progress.warn(
            f"The samples of {name} differ from the rest by constant factors, of up to {factor:.1f}. That was taken "
            "for another laboratory method, and removed to find the domains. The assays are unchanged: level them too."
        )
    return logs


def _level_at_borders(
    suite: Sequence[Assay], survey_names: np.ndarray, sampling: Sampling, progress: Progress
) -> list[Assay]:
    """Return `suite` levelled across survey borders, or unchanged if the contrast still exceeds `MAX_BORDER_CONTRAST`.

    The contrast remains high when the borders follow geological contacts.
    """
    large_survey_names = np.where(pd.Series(survey_names).isin([*group_rows_by_survey(survey_names)]), survey_names, "")
    levelling = level_across_borders(suite, large_survey_names, sampling.xy, None, sampling.median_spacing, progress)
    if levelling.border_pairs is None or not len(levelling.border_pairs):
        return list(suite)
    logs = np.log([assay.ppm for assay in levelling.levelled_assays]).T
    neighbour_pairs = find_neighbour_pairs(sampling.xy)
    within_survey_pairs = neighbour_pairs[survey_names[neighbour_pairs[:, 0]] == survey_names[neighbour_pairs[:, 1]]]
    border_contrast = _compute_pair_contrast(logs, levelling.border_pairs)
    if not border_contrast <= MAX_BORDER_CONTRAST * _compute_pair_contrast(logs, within_survey_pairs):
        return list(suite)
    if (levelling.factors["factor"] != 1).any():
        progress.log_info(
            "To find the domains, the surveys were levelled across their borders. The assays are unchanged."
        )
    return levelling.levelled_assays


def _compute_pair_contrast(logs: np.ndarray, pairs: np.ndarray) -> float:
    """Return the median, over `pairs` of row indices, of the RMS difference in centred log-ratios."""
    differences = logs[pairs[:, 0]] - logs[pairs[:, 1]]
    return compute_median(np.sqrt(compute_row_means((differences - compute_row_means(differences)[:, None]) ** 2)))


def _level_by_matching(
    logs: np.ndarray, survey_names: np.ndarray, progress: Progress
) -> tuple[np.ndarray, dict[str, float]]:
    """Return the levelled `logs`, and the largest factor applied to each shifted survey.

    A survey that differs from the larger surveys is shifted if one shift matches most of its samples to theirs.
    A different digestion scales every rock type by the same factors. Different geology does not, and is not levelled.
    """
    levelled = logs.copy()
    factors = {}
    reference_rows = np.empty(0, int)
    for name, rows in progress.track_items([*group_rows_by_survey(survey_names).items()]):
        if len(reference_rows):
            ratios, reference_ratios = (
                compute_clr(levelled[group_rows[subsample_evenly(len(group_rows), _MAX_MATCHING_ROWS)]])
                for group_rows in (rows, reference_rows)
            )
            shift = _estimate_matching_shift(ratios, reference_ratios)
            levelled[rows] += shift
            if shift.any():
                factors[name] = float(np.exp(np.abs(shift).max()))
        reference_rows = np.append(reference_rows, rows)
    return levelled, factors


def _estimate_matching_shift(ratios: np.ndarray, reference_ratios: np.ndarray) -> np.ndarray:
    """Return the shift that matches `ratios` to `reference_ratios`, or zeros if no shift meets the criteria."""
    max_distance = _compute_matching_distance(reference_ratios)

    def compute_matched_fraction(shift: np.ndarray) -> float:
        return float(np.mean(cdist(ratios + shift, reference_ratios).min(axis=1) <= max_distance))

    def refine_shift(shift: np.ndarray) -> np.ndarray:
        for _ in range(_MATCHING_ITERATIONS):
            nearest = reference_ratios[cdist(ratios + shift, reference_ratios).argmin(axis=1)]
            shift = np.median(nearest - ratios, axis=0)
            shift -= shift.mean()
        return shift

    zero_shift = np.zeros(ratios.shape[1])
    if compute_matched_fraction(zero_shift) > 1 - MIN_MATCHED_GAIN:
        return zero_shift
    mean_shift = reference_ratios.mean(axis=0) - ratios.mean(axis=0)
    best_shift = max(refine_shift(zero_shift), refine_shift(mean_shift), key=compute_matched_fraction)
    covered_fraction = np.mean(
        cdist(reference_ratios, ratios + best_shift).min(axis=1) <= _compute_matching_distance(ratios)
    )
    required_fraction = max(MIN_MATCHED_FRACTION, compute_matched_fraction(zero_shift) + MIN_MATCHED_GAIN)
    is_better = compute_matched_fraction(best_shift) >= required_fraction
    return best_shift if is_better and covered_fraction >= MIN_COVERED_FRACTION else zero_shift


def _compute_matching_distance(ratios: np.ndarray) -> float:
    """Return the 90th percentile of the nearest-neighbour distances between the rows of `ratios`."""
    return float(np.percentile(np.sort(cdist(ratios, ratios), axis=1)[:, 1], 90))
