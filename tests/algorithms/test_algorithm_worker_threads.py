"""A CRS stays valid after the worker thread that created it becomes idle or stops."""

import time

import pytest
from files import write_points
from qgis import core
from qgis.PyQt.QtCore import QCoreApplication
from synthetic import ORIGIN, create_deposit_survey, create_table

from geohawk.gui.explore.worker import Worker


@pytest.fixture
def project(plugin):
    yield core.QgsProject.instance()
    core.QgsProject.instance().clear()


def wait_until(condition, timeout):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and not condition():
        QCoreApplication.processEvents()
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "longitude", "expected_crs"), [("mapanomalies", -171, 32602), ("paperstepbystep", -165, 32603)]
)
def test_output_crs_survives_worker_thread_expiry(project, tmp_path, algorithm, longitude, expected_crs):
    """Each case has a UTM zone that no other test uses, so that its CRS is first created on the worker thread."""
    table = create_deposit_survey(sample_count=150)
    geographic_table = create_table(table.frame, (table.xy - ORIGIN) / 1e5 + (longitude, 35), "EPSG:4326")
    sample_path = write_points(tmp_path / "samples.gpkg", geographic_table)
    path = str(tmp_path / "map.tif")
    parameters = {"INPUT": sample_path, "PATHFINDERS": ["Cu_ppm", "Mo_ppm"], "OCCURRENCES": sample_path, "OUTPUT": path}
    parameters |= {"map": path, "classified": "TEMPORARY_OUTPUT", "scores": "TEMPORARY_OUTPUT"}
    task_manager = core.QgsApplication.taskManager()
    task_manager.threadPool().setExpiryTimeout(300)
    context = core.QgsProcessingContext()
    feedback = core.QgsProcessingFeedback()
    outcomes = []
    definition = core.QgsApplication.processingRegistry().algorithmById(f"geohawk:{algorithm}")
    task = core.QgsProcessingAlgRunnerTask(definition, parameters, context, feedback)
    task.executed.connect(lambda succeeded, _: outcomes.append(succeeded))
    task_manager.addTask(task)
    wait_until(lambda: outcomes, 120)
    assert outcomes == [True]
    layer = core.QgsRasterLayer(path)
    wait_until(lambda: not layer.crs().toWkt(), 1.5)
    assert f'"{expected_crs}"' in layer.crs().toWkt()


def test_crs_created_by_the_panel_survives_its_thread(plugin):
    worker = Worker(None)
    results = []
    worker.submit_task("crs", lambda _: core.QgsCoordinateReferenceSystem("EPSG:32604"), results.append, results.append)
    wait_until(lambda: results, 30)
    crs = core.QgsCoordinateReferenceSystem("EPSG:32604")
    worker.stop_thread()
    wait_until(lambda: not crs.toWkt(), 0.3)
    assert '"32604"' in crs.toWkt()
