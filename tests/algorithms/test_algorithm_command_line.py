"""Exit status, interruption and PyTorch in qgis_process."""

import signal
import subprocess
import time

import pytest
from files import ROOT, build_process_command, run_qgis_process, write_points
from synthetic import create_correlated_survey

pytestmark = pytest.mark.slow


def test_failure_exits_with_status_1_without_traceback(planted_file, tmp_path):
    command = [
        ROOT / "run",
        "process",
        "run",
        "geohawk:mapanomalies",
        "--",
        f"INPUT={planted_file}",
        "PATHFINDERS=Zz",
        f"OUTPUT={tmp_path}/m.tif",
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert "no field or element 'Zz'" in process.stderr
    assert "Traceback" not in process.stderr + process.stdout


def test_sigint_exits_with_status_1_and_leaves_no_files(demo_files, tmp_path):
    command = build_process_command(
        "idw", INPUT=demo_files["INPUT"], FIELDS="Cu", CELL_SIZE=4, OUTPUT=tmp_path / "m.tif"
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while process.poll() is None and not any(tmp_path.glob("*/m.tif")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Cancelled" in process.communicate()[0]
        assert process.returncode == 1
    assert list(tmp_path.iterdir()) == []


def test_network_runs_in_qgis_process(tmp_path):
    input_path = write_points(tmp_path / "s.gpkg", create_correlated_survey(0))
    assert (
        run_qgis_process("groupelements", INPUT=input_path, PIONEERS="Pb", OUTPUT=tmp_path / "g.csv")["PATHFINDERS"]
        == "Pb;Zn"
    )
