"""Polygons of domains."""

import numpy as np
import pytest
from rock_types import (
    create_survey_from_logs,
    generate_log_concentrations,
)
from synthetic import ORIGIN

from geohawk.core.domains.outlines import trace_domain_outlines
from geohawk.core.jobs.domains import find_domains
from geohawk.core.progress import Progress


@pytest.mark.slow
def test_outlines_exclude_area_between_site_clusters():
    logs, xy, _ = generate_log_concentrations(0, rows=400)
    xy[::2, 0] += 150_000
    result = find_domains(create_survey_from_logs(logs, xy))
    shapes = trace_domain_outlines(result, Progress())
    assert [shape.contains_points(ORIGIN + [[85_000, 10_000]])[0] for shape in shapes] == [False] * 4
    assert np.mean(np.choose(result.labels, [shape.contains_points(xy + ORIGIN) for shape in shapes])) > 0.98
