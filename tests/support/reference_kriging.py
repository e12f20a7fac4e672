"""PyKrige as a reference implementation, and cross-validation on the real surveys, for tests and benchmarks."""

import numpy as np
from files import SHARED_DIRECTORY, load_scorer
from pykrige.ok import OrdinaryKriging

from geohawk.core.assays.reader import AssayReader
from geohawk.core.files.vectors import read_layer
from geohawk.core.interpolation.settings import KrigingSettings
from geohawk.core.progress import Progress
from geohawk.core.spatial.sampling import measure_sampling
from geohawk.core.summary.variography import fit_field_variograms
from geohawk.core.survey.extent import compute_metric_positions


def run_pykrige(xy, values, variogram, query_xy, neighbour_count=16):
    """Return the estimates and standard errors at `query_xy` from PyKrige's C backend, stacked in the first axis."""
    model = OrdinaryKriging(
        *xy.T,
        values,
        variogram_model=variogram.model,
        variogram_parameters={name: float(getattr(variogram, name)) for name in ("sill", "range", "nugget")},
        # PyKrige measures angles anticlockwise from east.
        anisotropy_angle=90 - variogram.anisotropy.strike,
        anisotropy_scaling=variogram.anisotropy.ratio,
    )
    x, y = query_xy.reshape(-1, 2).T.copy()
    estimates, variances = model.execute("points", x, y, backend="C", n_closest_points=min(neighbour_count, len(xy)))
    return np.reshape([estimates, np.sqrt(variances)], (2, *query_xy.shape[:-1]))


def compute_cell_centres(grid):
    """Return the centres of all cells of `grid`, as rows x columns x 2."""
    return grid.get_cell_centres(*np.indices((grid.row_count, grid.column_count)))


def iterate_survey_validations(max_pathfinders=None):
    """Yield each survey's name and the cross-validation of each pathfinder of its main task, commodity first."""
    for directory in sorted((SHARED_DIRECTORY / "surveys").iterdir()):
        table = read_layer(directory / "samples.gpkg")
        sampling = measure_sampling(compute_metric_positions(table, Progress()).xy)
        columns = AssayReader(table, Progress()).read_columns(load_scorer().tasks(directory)[""][:max_pathfinders])
        yield (
            directory.name,
            [fit_field_variograms(column, sampling, KrigingSettings(), Progress()).validation for column in columns],
        )
