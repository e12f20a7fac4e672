"""Gaussian random fields with a known variogram, and a shortcut for kriging them."""

import numpy as np
from scipy.spatial.distance import cdist
from synthetic import ORIGIN, create_table

from geohawk.core.interpolation.settings import KrigingSettings
from geohawk.core.jobs.kriging import krige
from geohawk.core.progress import Progress


def simulate_log_values(site_count=300, seed=0, nugget=0.02, sill=0.1, variogram_range=2000, ratio=1):
    """Return positions and base-10 logs with an exponential variogram whose range is `ratio` times shorter in x."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 5000, (site_count, 2))
    covariance = (sill - nugget) * np.exp(-3 * cdist(xy * (ratio, 1), xy * (ratio, 1)) / variogram_range)
    factor = np.linalg.cholesky(covariance + nugget * np.eye(site_count))
    return ORIGIN + xy, 1.5 + factor @ rng.normal(size=site_count)


def krige_values(xy, values, field="Cu_ppm", **settings):
    """Return the result of `krige` for a table whose only column is `field`."""
    return krige(create_table({field: values}, xy), KrigingSettings([field], **settings), Progress())
