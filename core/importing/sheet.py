"""The raw cells of a lab file, before layout parsing."""

from dataclasses import dataclass

import pandas as pd

MAX_FILE_BYTES = 1 << 30


@dataclass(frozen=True)
class Sheet:
    """A grid of raw cells, with the properties that the file format provides.

    Attributes
    ----------
    cells : pandas.DataFrame
        Columns are numbered from 0, and the index holds the row numbers that the user sees. A cell is a string
        (empty if blank), or a float where the file stores a number.
    field_counts : pandas.Series or None
        The number of fields in each row of a text file.
    percentage_columns : frozenset of int
        The columns that a workbook formats as percentages.
    crs : str
        The CRS, if the file declares one.
    """

    cells: pd.DataFrame
    field_counts: pd.Series | None = None
    percentage_columns: frozenset[int] = frozenset()
    crs: str = ""
