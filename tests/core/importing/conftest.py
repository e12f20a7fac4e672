"""Fixtures for the import tests."""

import pytest
from synthetic import CRS

from geohawk.core.importing.clean import import_assays
from geohawk.core.importing.readers import read_lab_file
from geohawk.core.importing.settings import ImportSettings
from geohawk.core.progress import Progress


@pytest.fixture
def import_text(tmp_path):
    """A function that writes `text` to a CSV file, and returns the result of importing it with `settings`."""

    def write_and_import(text, **settings):
        path = tmp_path / "lab.csv"
        path.write_text(text, encoding="utf-8")
        progress = Progress()
        return import_assays(read_lab_file(path, progress), ImportSettings(**{"crs": CRS} | settings), None, progress)

    return write_and_import
