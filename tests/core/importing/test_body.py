"""Selection and validation of the rows below a header."""

import pytest

from geohawk.core.errors import GeoHawkError


def test_multirow_header_is_parsed_and_footer_and_repeated_header_are_skipped(import_text):
    result = import_text(
        "Client:,Acme\n,Method,AQ250,AQ250\n,Analyte,Mo,Ag\n,Unit,PPM,PPB\n,MDL,0.01,2\nSample,Type,,\n"
        "A1,Soil,ND,40\n,Analyte,Mo,Ag\nA2,Soil,1.5,60\nR1,STD,9,900\nAverage,,3,300\nEnd of report,,,\n"
    )
    assert result.samples.frame[["sample_id", "Mo_flag", "Ag_ppm"]].fillna("").to_numpy().tolist() == [
        ["A1", "<0.01", 0.04],
        ["A2", "", 0.06],
    ]
    assert result.controls.frame["sample_id"].tolist() == ["R1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,Au\nUnits,ppb\na,5\nid,Au\nUnits,ppm\nb,6\n", "Row 5 begins a batch"),
        ("id,Cu,Zn\na,5,7\nid,Zn,Cu\nb,6,8\n", "Row 3 begins a batch"),
    ],
)
def test_batch_with_different_columns_or_units_is_rejected(import_text, text, message):
    with pytest.raises(GeoHawkError, match=message):
        import_text(text)
