"""Classes of a dot map."""

import numpy as np
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.progress import Progress
from geohawk.core.symbology.dots import create_dot_classes


def test_grades_round_trip_through_ppm_exactly():
    """A rounding error would move a sample that equals a break into the next class."""
    grades = np.arange(1, 20_000) / 10
    column = AssayReader(create_table({"Au_ppb": grades}), Progress()).read_column("Au")
    assert create_dot_classes(column, "10")[0].tolist() == grades.tolist()
