"""Parsing of user-entered lists of grades."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geohawk.core.assays.grades import parse_grades
from geohawk.core.errors import GeoHawkError


@pytest.mark.parametrize(
    "text",
    [
        "10;20;50 ppb",
        "50; 10; 20; 20 PPB;",
        "10, 20, 50ppb",
        "10,20,50 µg/kg",
        "10 20 50 ppb",
        "0,01;0,02;0,05",
        "10 ppb;0.02;0.05 g/t",
        "1e-2;.02;0.05",
    ],
)
def test_equivalent_notations_parse_to_same_grades(text):
    assert parse_grades(text, "ppm", "BREAKS") == [0.01, 0.02, 0.05]


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("10,20", "ppm", "two ways"),
        ("500;1,000", "ppm", "two ways"),
        ("500,1,000", "ppm", "two ways"),
        ("10-20", "ppm", "not one number"),
        ("ten", "ppm", "neither a number nor a unit"),
        ("0;5", "ppm", "above 0"),
        ("5;7 ppm", "", "not a concentration"),
    ],
)
def test_invalid_or_ambiguous_list_is_rejected_with_cause(text, unit, cause):
    with pytest.raises(GeoHawkError, match=cause):
        parse_grades(text, unit, "BREAKS")


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=8), st.sampled_from([";", "; ", " ", ", "]))
def test_unitless_numbers_are_sorted_and_deduplicated(thousandths, separator):
    numbers = [value / 1000 for value in thousandths]
    assert parse_grades(separator.join(map(str, numbers)), "", "BREAKS") == sorted(set(numbers))
