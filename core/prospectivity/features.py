"""The geochemical feature maps that the forests are trained on, and their grid."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage

from ..anomalies.explanations import compute_rock_components
from ..anomalies.recipes import Recipe
from ..interpolation.idw import InverseDistance
from ..map_settings import MapSettings
from ..progress import Progress
from ..raster.grid import Grid, GridSpecification, compute_min_cell_size, plan_grid
from ..raster.surface import fill_from_nearest, read_bands
from ..survey.loading import Survey

MAX_CELLS = 1_000_000
CELLS_PER_SPACING = 4
MAX_EVIDENCE_CELLS = 300_000


@dataclass(frozen=True)
class Feature:
    """A geochemical input of the forests.

    Attributes
    ----------
    name : str
        The display name in a run without evidence layers.
    name_with_layers : str or None
        The display name in a run with evidence layers, or None if such a run omits the feature. Each split draws
        from a few inputs, so a dozen correlated geochemical features would displace the layers.
    """

    name: str
    name_with_layers: str | None = None


# The recommended map. It is NaN outside the mapped area, and so defines the valid cells.
SCORE_FEATURE = Feature("evidence", "geochemistry")
_CUBED_SCORE_FEATURE = Feature("strong evidence")
_LOCAL_SCORE_FEATURE = Feature("evidence close by", "geochemistry close by")
_REGIONAL_SCORE_FEATURE = Feature("evidence of the region", "geochemistry of the region")
_ROCK_FEATURES = (Feature("rock component 1", "rock component 1"), Feature("rock component 2", "rock component 2"))


def compute_feature_maps(
    recipe: Recipe, grid_specification: GridSpecification, progress: Progress
) -> dict[Feature, np.ndarray]:
    """Return maps of the score at several scales, of each pathfinder's score, and of the rock components."""
    survey = recipe.scores.survey
    xy = survey.sampling.xy
    score = recipe.labels.score
    district_fields = {SCORE_FEATURE: score, _CUBED_SCORE_FEATURE: score**3}
    district_fields |= {Feature(symbol): recipe.features[symbol] for symbol in recipe.scores.pathfinders}
    composition = survey.create_composition(progress.zero_width_range)
    progress.set_fraction(0)
    if composition.is_reliable.any():
        district_fields |= zip(
            _ROCK_FEATURES, compute_rock_components(composition.impute_reliable_logs()).T, strict=False
        )
    # All fields have NaN in the same rows, so that they share one neighbour search.
    district_fields = {
        feature: np.where(np.isnan(score), np.nan, np.nan_to_num(values)) for feature, values in district_fields.items()
    }
    interpolations = [
        (recipe.interpolator, district_fields),
        (InverseDistance(smoothing=grid_specification.spacing / 3), {_LOCAL_SCORE_FEATURE: score}),
        (InverseDistance(1, 72, grid_specification.spacing), {_REGIONAL_SCORE_FEATURE: score}),
    ]
    maps: dict[Feature, np.ndarray] = {}
    for (interpolator, sample_values), step in progress.split_by_item(interpolations):
        fields = {feature.name: values for feature, values in sample_values.items()}
        bands = read_bands(interpolator.create_surface(xy, fields, grid_specification), step)
        maps |= {feature: bands[feature.name] for feature in sample_values}
    for spacing_multiple in (0.5, 1, 2.5):
        density = compute_kernel_density(
            xy, np.nan_to_num(score) ** 2, grid_specification.grid, spacing_multiple * grid_specification.spacing
        )
        maps[Feature(f"evidence per area, {spacing_multiple:g} spacings")] = density
    return maps


def compute_kernel_density(xy: np.ndarray, weights: np.ndarray, grid: Grid, bandwidth: float) -> np.ndarray:
    """Return the Gaussian kernel density of `weights` at `xy` on `grid`, with a sigma of `bandwidth` metres.

    Of the samples that share a cell, only the largest weight counts.
    """
    row, column = grid.get_cell_indices(xy)
    sigma = bandwidth / grid.cell_width
    # Pad the image, because convolution by FFT wraps around at the edges.
    padded_shape = [
        fft.next_fast_len(size + min(int(4 * sigma), size), real=True) for size in (grid.row_count, grid.column_count)
    ]
    image = np.zeros(padded_shape, np.float32)
    np.maximum.at(image, (row[row >= 0], column[row >= 0]), weights[row >= 0])
    spectrum = ndimage.fourier_gaussian(fft.rfft2(image), sigma, n=image.shape[1])
    return fft.irfft2(spectrum, image.shape)[: grid.row_count, : grid.column_count]


def plan_survey_grid(survey: Survey, settings: MapSettings) -> GridSpecification:
    """Return a grid over the full survey, which is used for training even if a mask limits the map.

    The default cell size replaces `settings.cell_size` if that is too fine for the full extent.
    """
    default_specification = plan_grid(survey.sampling, survey.crs, None, settings.reach)
    if not settings.cell_size or settings.cell_size < compute_min_cell_size(
        default_specification.grid.extent, 100 * MAX_CELLS
    ):
        return default_specification
    return plan_grid(survey.sampling, survey.crs, settings.cell_size, settings.reach)


def plan_feature_grid(grid_specification: GridSpecification, has_evidence: bool = False) -> GridSpecification:
    """Return `grid_specification` with a coarser grid, since features have no detail finer than the sample spacing."""
    grid = grid_specification.grid
    min_step = np.ceil(np.sqrt(grid.row_count * grid.column_count / MAX_CELLS))
    preferred_step = (
        min(grid_specification.spacing, grid_specification.max_distance) / CELLS_PER_SPACING // grid.cell_width
    )
    if has_evidence:
        # Evidence layers have a finer resolution than the samples.
        preferred_step = min(preferred_step, np.ceil(np.sqrt(grid.row_count * grid.column_count / MAX_EVIDENCE_CELLS)))
    return replace(grid_specification, grid=grid.downsample_by(int(max(preferred_step, min_step))))


def find_surveyed_cells(is_valid: np.ndarray, grid: Grid, xy: np.ndarray, max_distances: np.ndarray) -> np.ndarray:
    """Return `is_valid` without the margin in which the map extrapolates beyond the outermost samples.

    Occurrences are recorded inside a survey, so a forest trained on the margin would learn the survey's outline.
    `max_distances` is the mapped distance around each sample of `xy`, in metres.
    """
    row, column = grid.get_cell_indices(xy)
    is_on_grid = (row >= 0) & np.isfinite(max_distances)
    cell_max_distances = np.full(is_valid.shape, np.nan)
    cell_max_distances[row[is_on_grid], column[is_on_grid]] = max_distances[is_on_grid]
    is_sampled = np.isfinite(cell_max_distances)
    cell_max_distances = fill_from_nearest(cell_max_distances, ~is_sampled)
    # A small hole, such as an ice field or a lake, is not the survey's edge.
    is_invalid = np.pad(~is_valid, 1, constant_values=True)
    region_labels = ndimage.label(is_invalid)[0]
    is_far = ndimage.distance_transform_edt(~is_valid, sampling=grid.cell_width) > cell_max_distances
    is_exterior = is_invalid & np.isin(region_labels, np.append(region_labels[1:-1, 1:-1][is_far], region_labels[0, 0]))
    distance_to_exterior = ndimage.distance_transform_edt(~is_exterior, sampling=grid.cell_width)[1:-1, 1:-1]
    return is_valid & ((distance_to_exterior >= cell_max_distances) | is_sampled)


def find_nearest_cells(grid: Grid, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column of the cell that contains each of `xy`, or of the nearest edge cell if outside."""
    grid_min, grid_max = np.reshape(grid.extent, (2, 2))
    return grid.get_cell_indices(np.clip(xy, grid_min + grid.cell_width / 2, grid_max - grid.cell_width / 2))
