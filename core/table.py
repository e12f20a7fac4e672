"""The table of attributes and optional positions that is the input of every job."""

import pandas as pd

from .assays.positions import detect_positions
from .errors import GeoHawkError
from .progress import Progress
from .records import Records, deduplicate_names


class Table(Records):
    """Samples or occurrences: a DataFrame, with a position for each row.

    `Table.from_dataframe` is the recommended constructor.

    Parameters
    ----------
    frame : pandas.DataFrame
        The attributes. Messages identify rows by its index.
    xy : array or None
        x and y for each row, NaN where it has no position.
    crs : str
        Any definition that PROJ accepts, such as "EPSG:32640" or WKT.
    name : str
        The name used in report titles.
    shapes : array or None
        A `Geometry` for each row that is not a single point. Its centroid is in `xy`.

    Examples
    --------
    >>> import numpy as np
    >>> len(Table(pd.DataFrame({"Cu_ppm": [12, 340]}), np.array([[0, 0], [50, 0]]), "EPSG:32640"))
    2
    """

    @classmethod
    def from_dataframe(cls, frame: pd.DataFrame, x: str = "", y: str = "", crs: str = "", name: str = "") -> "Table":
        """Create a table from a DataFrame with coordinate columns.

        Parameters
        ----------
        frame : pandas.DataFrame
            A row for each sample, with columns such as Cu_ppm. Text such as "<0.5" is parsed.
        x, y : str
            The coordinate columns. By default, they are detected by name.
        crs : str
            The CRS, such as "EPSG:32640". Longitude and latitude default to WGS 84.
        name : str
            The name used in report titles.

        Returns
        -------
        table : Table
            The table. Its `xy` is None if no coordinate columns were detected.

        Examples
        --------
        >>> frame = pd.DataFrame({"Easting": [651200], "Northing": [3901400], "Cu_ppm": ["<5"]})
        >>> Table.from_dataframe(frame, crs="EPSG:32640").xy.tolist()
        [[651200.0, 3901400.0]]
        """
        if not isinstance(frame, pd.DataFrame):
            raise GeoHawkError(f"frame is a {type(frame).__name__}, not a DataFrame: for a file, use read_assays.")
        frame = frame.set_axis(deduplicate_names([str(column) for column in frame.columns]), axis=1)
        frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
        return detect_positions(cls(frame, name=name), str(crs), (x, y), "", Progress.with_logging())


def validate_tables(**tables: object) -> None:
    """Raise `GeoHawkError` unless each argument is a `Table` or None. It catches DataFrames and paths in API calls."""
    for name, table in tables.items():
        if table is not None and not isinstance(table, Table):
            raise GeoHawkError(
                f"{name} is a {type(table).__name__}, not a Table: make one with Table.from_dataframe or read_layer, "
                "or take the samples of read_assays."
            )
