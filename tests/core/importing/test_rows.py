"""Merging of the rows that belong to one sample."""


def test_rows_merge_only_when_id_fraction_and_depth_agree(import_text):
    frame = import_text(
        "Sample,Fraction,Depth,Cu,Au_ppb\nA,fine,5,10,\nA,fine,5,,3\nA,coarse,5,,4\nA,fine,30,11,\n"
        "B,fine,5,12,1\nB,fine,5,13,2\n"
    ).samples.frame
    assert frame["Cu_ppm"].fillna(0).tolist() == [10, 0, 11, 12, 13]
    assert frame["Au_ppm"].fillna(0).tolist() == [0.003, 0.004, 0, 0.001, 0.002]
