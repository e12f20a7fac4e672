"""The import job: conversion of a lab file to clean samples."""

from pathlib import Path

import pandas as pd

from ..importing.clean import ImportResult, import_assays
from ..importing.readers import read_lab_file
from ..importing.settings import ImportSettings
from ..progress import Progress
from ..table import Table


def read_assays(
    path: str | Path,
    settings: ImportSettings | None = None,
    locations: Table | None = None,
    progress: Progress | None = None,
    plan: pd.DataFrame | None = None,
) -> ImportResult:
    """Read an unedited lab or survey file, and return its samples with every element in ppm.

    Text files and XLSX need no GDAL. Other workbooks and GIS files do.

    Parameters
    ----------
    path : str or Path
        A text file, a workbook, a zip archive that contains one, or any vector file.
    settings : ImportSettings or None
        The CRS of the coordinates, and any overrides of the file's contents.
    locations : Table or None
        Positions to join by id, if the file has none.
    progress : Progress or None
        Receives progress and log messages. By default warnings are logged.
    plan : pandas.DataFrame or None
        The `columns` of a previous result, optionally edited.

    Returns
    -------
    result : ImportResult
        `samples` and `controls` are tables with `sample_id`, and `Cu_ppm` and `Cu_flag` for each element.
        `columns` is the plan: the role assigned to each column, and the reason.

    Examples
    --------
    >>> import geohawk.core as gh
    >>> _ = Path("lab.csv").write_text("Sample,Easting,Northing,Au_ppb\\nA1,651200,3901400,<2\\nA2,651300,3901400,45")
    >>> result = gh.read_assays("lab.csv", gh.ImportSettings(crs="EPSG:32640"))
    >>> result.samples.frame[["sample_id", "Au_ppm"]]
      sample_id  Au_ppm
    2        A1  0.0013
    3        A2  0.0450
    """
    progress = progress or Progress.with_logging()
    settings = settings or ImportSettings()
    stage = progress.split_into_stages(read=1, clean=1)
    lab_file = read_lab_file(path, stage.read, settings.sheet, settings.encoding)
    return import_assays(lab_file, settings, locations, stage.clean, None if plan is None else Table(plan))
