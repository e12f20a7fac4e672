"""The description of weakly correlated element groups."""

from pathlib import Path

import pytest
from files import write_points
from synthetic import create_correlated_survey


@pytest.mark.slow
@pytest.mark.parametrize(
    ("correlation", "expected_text"), [(0.3, "Pb is only weakly followed by Zn"), (0.9, "Pb is followed")]
)
def test_report_and_log_distinguish_weak_from_strong_groups(run, tmp_path, correlation, expected_text):
    samples = write_points(
        tmp_path / "s.gpkg", create_correlated_survey(0, correlation=correlation, width=14, groups=[("Pb", "Zn")])
    )
    parameters = {"PIONEERS": "Pb", "REGRESSOR": "least-squares", "OUTPUT": "memory:", "REPORT": "./r.html"}
    report = Path(run("groupelements", INPUT=samples, **parameters)["REPORT"]).read_text()
    assert expected_text in report.partition("<h2")[0]
    assert expected_text in run.log
