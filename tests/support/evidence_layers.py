"""A 50 x 50 feature grid, and the conversion of synthetic inputs to evidence layers on it."""

import numpy as np
from synthetic import CRS, ORIGIN
from synthetic_evidence import SIDE_LENGTH, create_line_table, create_point_table

from geohawk.core.progress import Progress
from geohawk.core.prospectivity.evidence import EvidenceInputs
from geohawk.core.raster.grid import Grid, GridSpecification
from geohawk.core.survey.occurrences import Occurrences

CELL_SIZE = 400
GRID = Grid(ORIGIN[0], ORIGIN[1] + SIDE_LENGTH, CELL_SIZE, CELL_SIZE, 50, 50, CRS)
GRID_SPECIFICATION = GridSpecification(GRID, np.ones(1), 1000)
# Coordinates are relative to ORIGIN.
CENTRES = GRID.get_cell_centres(*np.indices((50, 50))) - ORIGIN
X, Y = CENTRES.transpose(2, 0, 1)
IS_SURVEYED = np.ones((50, 50), bool)
OCCURRENCE_XY = np.random.default_rng(99).uniform(0, SIDE_LENGTH, (60, 2))
FAULT = create_line_table([[(0, 1000), (SIDE_LENGTH, 19_000)]])


def create_layers(*evidence, geology=None):
    """Return the usable layers on `GRID` and the exclusion messages, with occurrences at `OCCURRENCE_XY`."""
    occurrences = Occurrences.from_table(create_point_table(OCCURRENCE_XY), CRS)
    return EvidenceInputs(evidence, geology, "").create_layers(GRID_SPECIFICATION, IS_SURVEYED, occurrences, Progress())


def compute_layer_values(source):
    """Return the values on `GRID` of the first layer that is created from `source`."""
    layers, _ = create_layers(source)
    return layers[0].values
