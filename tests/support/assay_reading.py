"""Helpers that read assays from small in-memory tables and CSV text."""

import numpy as np
from lab_files import import_lab_file
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.progress import Progress

UTM_CRS = "EPSG:32640"


def read_assays(columns, overrides=None):
    """Return the assays in `columns`, keyed by symbol, and the log as one string."""
    progress = Progress()
    assays = AssayReader(create_table(columns), progress, overrides).read_assays()
    return {assay.symbol: assay for assay in assays}, " ".join(remark.text for remark in progress.remarks)


def import_csv_text(directory, text, crs=UTM_CRS):
    """Write `text` to a CSV file in `directory`, and return the result of importing it."""
    path = directory / "lab.csv"
    path.write_text(text, "utf-8")
    return import_lab_file(path, crs)


def list_results(result, symbol):
    """Return each sample's result for `symbol`: its flag if censored, None if missing, and otherwise ppm."""
    frame = result.samples.frame
    pairs = zip(frame[f"{symbol}_flag"], frame[f"{symbol}_ppm"], strict=True)
    return [flag if isinstance(flag, str) else None if np.isnan(ppm) else ppm for flag, ppm in pairs]
