"""Cross-validation of kriging and IDW, and directional experimental variograms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..progress import Progress
from ..spatial.anisotropy import Anisotropy
from .idw import InverseDistance
from .kriging import KrigingSystem
from .variogram import SitePairs, Variogram

FOLD_COUNT = 5
MAX_SCORED_SITES = 20_000
# A variogram bin with fewer pairs is dominated by sampling noise.
MIN_PAIRS = 60
_LAGS_PER_OCTAVE = 2


@dataclass(frozen=True)
class CrossValidation:
    """Leave-one-out results, with one value per scored site, on the scale that was kriged."""

    observed: np.ndarray
    kriged: np.ndarray
    standard_errors: np.ndarray
    idw: np.ndarray
    mean: np.ndarray  # The mean of all other sites, which is the baseline prediction.

    def compute_rmse(self, predicted: np.ndarray) -> float:
        """Return the root-mean-square error of `predicted` against `observed`."""
        return float(np.sqrt(np.mean((predicted - self.observed) ** 2)))

    def compute_explained_variance(self, predicted: np.ndarray) -> float:
        """Return the fraction of the variance that `predicted` explains, relative to the baseline `mean`."""
        return 1 - (self.compute_rmse(predicted) / self.compute_rmse(self.mean)) ** 2

    @property
    def rmse_reduction(self) -> float:
        """The fraction by which the RMSE of kriging is lower than that of IDW."""
        return 1 - self.compute_rmse(self.kriged) / max(self.compute_rmse(self.idw), np.finfo(float).tiny)

    @property
    def coverage(self) -> float:
        """The fraction of sites predicted within two standard errors, which should be about 0.95."""
        return float(np.mean(np.abs(self.kriged - self.observed) <= 2 * self.standard_errors))


def cross_validate(
    sites: np.ndarray,
    values: np.ndarray,
    spacing_class: np.ndarray,
    pairs_by_class: Sequence[SitePairs],
    fit_variograms: Callable[[Sequence[SitePairs]], Sequence[Variogram]],
    neighbour_count: int,
    progress: Progress,
) -> CrossValidation:
    """Predict each site from its neighbours, by kriging and by IDW with the same values and anisotropy.

    Parameters
    ----------
    sites : array of shape (n, 2)
        Unique positions, in metres.
    values, spacing_class : arrays of shape (n,)
        The value at each site, and its index into `pairs_by_class`.
    pairs_by_class : sequence of SitePairs
        The site pairs of each spacing class.
    fit_variograms : callable
        Returns a variogram for each spacing class. It is called once per fold, without the pairs that include a site of
        that fold.
    neighbour_count : int
        The number of neighbours for kriging.
    progress : Progress
        Receives progress updates.

    Returns
    -------
    validation : CrossValidation
        The predictions for at most `MAX_SCORED_SITES` sites.
    """
    permutation = np.random.default_rng(1).permutation(len(sites))
    fold = permutation % FOLD_COUNT
    is_scored = permutation < MAX_SCORED_SITES
    pair_folds = [fold[spacing_class == i][class_pairs.site_indices.T] for i, class_pairs in enumerate(pairs_by_class)]
    kriged, standard_errors, idw = np.empty((3, len(sites)))
    default_idw = InverseDistance()
    ranks = [*range(2, min(max(neighbour_count, default_idw.neighbour_count) + 1, len(sites)) + 1)]
    trees: dict[Anisotropy, KDTree] = {}
    for fold_index in progress.track_items(range(FOLD_COUNT)):
        variograms = fit_variograms(
            [
                class_pairs.take_rows((folds != fold_index).all(axis=0))
                for class_pairs, folds in zip(pairs_by_class, pair_folds, strict=True)
            ]
        )
        anisotropy = variograms[0].anisotropy
        if anisotropy not in trees:
            trees[anisotropy] = KDTree(anisotropy.transform_coordinates(sites))
        is_held_out = is_scored & (fold == fold_index)
        distances, nearest = trees[anisotropy].query(trees[anisotropy].data[is_held_out], k=ranks)
        system = KrigingSystem(sites, values, variograms, spacing_class)
        kriged[is_held_out], standard_errors[is_held_out] = system.solve_at(
            sites[is_held_out], nearest[:, :neighbour_count]
        )
        idw[is_held_out] = default_idw.compute_weighted_mean(
            values[nearest[:, : default_idw.neighbour_count]], distances[:, : default_idw.neighbour_count]
        )
    mean = (values.sum() - values) / (len(values) - 1)
    return CrossValidation(*(array[is_scored] for array in (values, kriged, standard_errors, idw, mean)))


def compute_directional_variogram(pairs: SitePairs, variogram: Variogram) -> pd.DataFrame:
    """Return the experimental variogram by lag, in four 45° sectors of which the first is centred on the strike.

    The `model` column is the mean semivariance of `variogram` over the same pairs as `observed`.
    """
    strike = variogram.anisotropy.strike
    sector = np.rint((np.degrees(np.arctan2(*pairs.offsets.T)) - strike) / 45).astype(int) % 4
    distances = pairs.distances
    lag = np.rint(_LAGS_PER_OCTAVE * np.log2(distances)).astype(int)
    columns = {
        "distance": distances,
        "observed": pairs.semivariances,
        "model": variogram.compute_semivariance(pairs.offsets),
    }
    groups = pd.DataFrame(columns).groupby(sector * (np.ptp(lag) + 1) + lag - lag.min())
    table = groups.mean().assign(pairs=groups.size())
    table.insert(0, "bearing", (strike + 45 * (table.index // (np.ptp(lag) + 1))) % 180)
    return table[table["pairs"] >= min(MIN_PAIRS, table["pairs"].median())].reset_index(drop=True)
