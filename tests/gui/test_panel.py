"""The Explore panel in desktop QGIS. The independent steps in scripts/panel_steps.py share one QGIS process."""

import json
import re
import shutil

import numpy as np
import pytest
from files import ROOT, run_in_desktop, write_points
from synthetic import ORIGIN, create_table

SCRIPT_PATH = "tests/gui/scripts/panel_steps.py"
STEP_NAMES = re.findall(r"^def (check_\w+)", (ROOT / SCRIPT_PATH).read_text(encoding="utf-8"), re.MULTILINE)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run for a virtual screen"),
]


def create_three_rock_survey():
    """Return 400 samples on a 100 m grid. Cu and Zn separate the rock types, and Au is text with non-detects."""
    rng = np.random.default_rng(0)
    rocks = np.array(["ore"] * 20 + ["basalt"] * 120 + ["granite"] * 260, object)
    grades_by_rock = {"ore": (300, 25, 60), "basalt": (40, 160, 4), "granite": (20, 25, 2)}
    grades = np.array([grades_by_rock[rock] for rock in rocks]) * rng.uniform(0.6, 1.6, (400, 3))
    copper, zinc, gold = grades.round().T
    copper[0], zinc[0], gold[0] = 600, 20, 950
    gold[[30, 31]] = 10, 20
    columns = {"sample_id": ["<b>S1", *(f"S{number}" for number in range(2, 401))], "rock": rocks}
    columns |= {"Cu_ppm": copper, "Zn_ppm": zinc}
    columns |= {"Au_ppm": ["<0.002" if ppb < 2 else f"{ppb / 1000:g}" for ppb in gold]}
    columns |= {f"{symbol}_ppm": rng.lognormal(3, 0.3, 400) for symbol in ("Pb", "Ni", "V", "Cr")}
    return create_table(columns, ORIGIN + 100.0 * np.column_stack(np.divmod(np.arange(400), 20)[::-1]))


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """The outcomes of the steps that pytest selected, which are run in pytest's order."""
    directory = tmp_path_factory.mktemp("panel")
    step_names = [item.callspec.params["step_name"] for item in request.session.items if item.path == request.path]
    (directory / "steps.json").write_text(json.dumps(step_names))
    path = write_points(directory / "samples.gpkg", create_three_rock_survey())
    member = f'<OGRVRTLayer name="samples"><SrcDataSource>{path}</SrcDataSource></OGRVRTLayer>'
    union = f'<OGRVRTDataSource><OGRVRTUnionLayer name="large">{member * 60}</OGRVRTUnionLayer></OGRVRTDataSource>'
    (directory / "large.vrt").write_text(union)
    return run_in_desktop(SCRIPT_PATH, directory)


@pytest.mark.parametrize("step_name", STEP_NAMES)
def test_panel_step(outcomes, step_name):
    assert not outcomes[step_name]["errors"], outcomes[step_name]["errors"]
