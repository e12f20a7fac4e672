"""Rock type and contact layers from a geological map."""

import numpy as np
import pytest
from evidence_layers import CELL_SIZE, X, create_layers
from synthetic_evidence import SIDE_LENGTH, create_rectangle_table


def test_only_change_of_rock_type_is_a_contact():
    """Two granite polygons meet at 4 km. A sliver separates the granite from the basalt, and the map ends at 16 km."""
    extents = [(0, 0, 4000, SIDE_LENGTH), (4000, 0, 9900, SIDE_LENGTH), (10_050, 0, 16_000, SIDE_LENGTH)]
    geology = create_rectangle_table(
        extents, name_1=list("abc"), sheet=list("aab"), LITHOLOGY=["Granite", "granite ", "Basalt"]
    )
    (rock_types, contacts), _ = create_layers(geology=geology)
    assert rock_types.classes == ("Basalt", "Granite")
    assert (rock_types.values[X < 9900] == 1).all()
    assert np.isnan(rock_types.values[X > 16_000]).all()
    assert contacts.values[X < 16_000] == pytest.approx(np.abs(X - 10_000)[X < 16_000], abs=CELL_SIZE / 3)
    assert np.isnan(contacts.values[X > 16_000]).all()


def test_shared_polygon_edges_are_contacts_without_rock_field():
    geology = create_rectangle_table([(0, 0, 4000, SIDE_LENGTH), (4000, 0, SIDE_LENGTH, SIDE_LENGTH)], area=[1.5, 2.5])
    (contacts,), _ = create_layers(geology=geology)
    assert contacts.values == pytest.approx(np.abs(X - 4000), abs=CELL_SIZE / 3)
