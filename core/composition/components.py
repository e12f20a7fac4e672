"""Robust principal components of log-ratios."""

from dataclasses import dataclass

import numpy as np

from ..progress import Progress
from ..statistics import drop_rounding_noise
from .logratio import Composition
from .outliers import fit_ilr_covariance


@dataclass(frozen=True)
class PrincipalComponents:
    """The loadings, variances and sample scores of a robust principal component analysis."""

    symbols: list[str]
    loadings: np.ndarray  # Elements x components, in clr coordinates.
    variances: np.ndarray  # Of every component, including those not retained.
    scores: np.ndarray  # Samples x components; NaN for a sample with under half of the elements.
    exclusion_summary: str  # The excluded elements, with reasons.
    element_count: int  # Including the excluded elements.

    @property
    def variance_fractions(self) -> np.ndarray:
        return self.variances / self.variances.sum()


def compute_robust_components(
    composition: Composition, component_count: int, seed: int, progress: Progress
) -> PrincipalComponents:
    """Return the first `component_count` principal components of the MCD covariance of `composition`.

    They are computed in ilr coordinates, where the covariance is non-singular. The loadings are expressed in clr
    coordinates, where each axis is an element.
    """
    basis, coordinates, estimate = fit_ilr_covariance(composition, seed, progress)
    variances, axes = np.linalg.eigh(estimate.covariance)
    axes = axes[:, ::-1][:, :component_count]
    loadings = basis @ axes
    # The sign of an eigenvector is arbitrary, so the loading of largest magnitude is made positive.
    signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(axes.shape[1])])
    scores = np.where(composition.is_well_analysed[:, None], (coordinates - estimate.centre) @ (axes * signs), np.nan)
    return PrincipalComponents(
        symbols=composition.reliable_symbols,
        loadings=loadings * signs,
        variances=variances[::-1],
        scores=drop_rounding_noise(scores),
        exclusion_summary=composition.exclusion_summary,
        element_count=len(composition.symbols),
    )
