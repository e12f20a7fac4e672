"""Evidence layers that duplicate the occurrences are excluded, and independent points are kept."""

import numpy as np
from evidence_layers import CENTRES, OCCURRENCE_XY, create_layers
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from synthetic import CRS, ORIGIN
from synthetic_evidence import (
    SIDE_LENGTH,
    create_evidence_raster,
    create_geometry_table,
    create_point_table,
    create_rectangle_table,
)

from geohawk.core.prospectivity.leakage import has_duplicated_occurrences
from geohawk.core.spatial.geometry import Geometry
from geohawk.core.survey.occurrences import Occurrences


def test_layers_that_duplicate_occurrences_are_excluded(tmp_path):
    rng = np.random.default_rng(1)
    pits = create_rectangle_table(np.hstack([OCCURRENCE_XY - 150, OCCURRENCE_XY + 150]), "pits")
    layers, messages = create_layers(
        create_point_table(OCCURRENCE_XY),
        create_point_table(OCCURRENCE_XY[:12]),
        create_point_table(OCCURRENCE_XY + rng.normal(0, 250, OCCURRENCE_XY.shape)),
        create_point_table(np.vstack([OCCURRENCE_XY, rng.uniform(0, SIDE_LENGTH, (1000, 2))])),
        pits,
        create_geometry_table([Geometry(polygons=[shape.polygons[0] for shape in pits.shapes])], "dissolved"),
        create_evidence_raster(tmp_path / "proximity.tif", KDTree(OCCURRENCE_XY).query(CENTRES)[0] / 1000),
    )
    assert not layers
    assert all("would give the answers away" in message for message in messages)


@given(st.integers(0, 1000), st.integers(1, 300))
def test_random_points_and_cluster_centres_are_not_duplicates(seed, point_count):
    rng = np.random.default_rng(seed)
    random_xy = ORIGIN + rng.uniform(0, SIDE_LENGTH, (point_count, 2))
    assert not has_duplicated_occurrences(random_xy, Occurrences.from_table(create_point_table(OCCURRENCE_XY), CRS))
    cluster_centres = rng.uniform(0, SIDE_LENGTH, (15, 2))
    clustered_table = create_point_table(np.repeat(cluster_centres, 5, axis=0) + rng.normal(0, 400, (75, 2)))
    assert not has_duplicated_occurrences(ORIGIN + cluster_centres, Occurrences.from_table(clustered_table, CRS))
