"""Association of flag columns with element columns."""

import pytest
from assay_reading import import_csv_text, list_results

from geohawk.core.errors import GeoHawkError


@pytest.mark.parametrize("next_field", ["Pb_ppm", "LOI"])
def test_unnamed_flag_column_between_two_results_is_rejected(tmp_path, next_field):
    with pytest.raises(GeoHawkError, match="flags in columns 3 name no element"):
        import_csv_text(tmp_path, f"Sample,Cu_ppm,,{next_field}\nS1,45,<,5\nS2,60,,25\n")


def test_flags_of_another_analyte_do_not_censor_element(tmp_path):
    result = import_csv_text(tmp_path, "Sample,Cu_ppm,LOI_flag,LOI\nS1,45,<,1\nS2,60,,5\n")
    assert list_results(result, "Cu") == [45, 60]
