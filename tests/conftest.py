"""Run through ./run test, which puts the checkout on the path as `geohawk`."""

import pytest
from files import SHARED_DIRECTORY, write_points
from hypothesis import settings
from synthetic import create_deposit_survey

import geohawk
from geohawk.core.demo import demo_survey

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark every test that reads the real surveys as slow."""
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def plugin(qgis_app, qgis_processing):
    loaded = geohawk.classFactory(None)
    loaded.initProcessing()
    yield loaded
    loaded.unload()


class AlgorithmRunner:
    """Runs an algorithm through the registry. Outputs named with an extension go to the test's directory."""

    def __init__(self, directory):
        self.output_directory, self.log = directory, ""

    def __call__(self, algorithm, feedback=None, **parameters):
        import processing
        from qgis.core import QgsProcessingFeedback

        feedback = feedback or QgsProcessingFeedback()
        parameters = {
            name: str(self.output_directory / value[2:]) if str(value).startswith("./") else value
            for name, value in parameters.items()
        }
        try:
            return processing.run(
                algorithm if ":" in algorithm else f"geohawk:{algorithm}", parameters, feedback=feedback
            )
        finally:
            self.log = feedback.textLog()


@pytest.fixture
def run(plugin, tmp_path):
    return AlgorithmRunner(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED_DIRECTORY / "surveys").is_dir():
        pytest.skip("the real data is not in ../shared")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    directory, survey = tmp_path_factory.mktemp("demo"), demo_survey(1)
    return {
        "INPUT": write_points(directory / "samples.gpkg", survey.samples),
        "OCCURRENCES": write_points(directory / "known.gpkg", survey.occurrences),
    }


@pytest.fixture(scope="session")
def planted_file(tmp_path_factory):
    return write_points(tmp_path_factory.mktemp("planted") / "planted.gpkg", create_deposit_survey())
