"""The effect of anisotropy on the grouping of targets into districts."""

import numpy as np

from geohawk.core.spatial.anisotropy import Anisotropy
from geohawk.core.targets.districts import find_districts


def test_anisotropy_extends_link_distance_along_strike_only():
    points = [np.array([xy], float) for xy in ((0, 0), (0, 350), (190, 0), (540, 0), (0, 1000))]
    arguments = points, np.full(5, 100.0), np.zeros(5), np.full(5, "strong")
    assert find_districts(*arguments)[0].tolist() == [1, 2, 1, 3, 4]
    assert find_districts(*arguments, Anisotropy(0, 10))[0].tolist() == [1, 1, 1, 2, 3]
