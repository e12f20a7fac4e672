"""A headless QGIS with the plugin loaded, for the tools and the benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingProvider

import geohawk

ROOT = Path(__file__).resolve().parents[1]


@contextmanager
def start_qgis() -> Iterator[QgsProcessingProvider]:
    application = QgsApplication([], False)
    application.initQgis()
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = geohawk.classFactory(None)
    plugin.initProcessing()
    yield plugin.provider
    plugin.unload()
