"""The cautions of targets."""

import numpy as np
import pytest
from mapping_cases import map_with_forest
from synthetic import ORIGIN, create_deposit_survey


@pytest.mark.slow
def test_isolated_high_sample_has_single_sample_caution():
    table = create_deposit_survey()
    isolated_index = np.hypot(*(table.xy - ORIGIN - [4000, 15_000]).T).argmin()
    table.frame.loc[isolated_index + 1, ["Cu_ppm", "Mo_ppm", "As_ppm"]] *= 60
    targets = map_with_forest(table).targets.table.set_index("best_sample")
    assert targets.loc[table.frame["sample_id"].iloc[isolated_index], "cautions"].startswith("rests on one sample")
