"""Rock types and their contacts, from a geological map."""

import re

import numpy as np
import pandas as pd
from scipy import ndimage

from ..raster.grid import Grid
from ..raster.surface import fill_from_nearest
from ..table import Table

# Patterns of field names, in descending order of priority.
_ROCK_FIELD_PATTERNS = (r"lith|lito|rock|roche|roca|rocha|gestein", r"unit|formation|strat|geol|legend|symbol|label")
_METADATA_FIELD_PATTERN = r"sheet|map_?(no|name|id)|source|author|date|scale|url|ref"


def find_rock_field(geology: Table) -> str:
    """Return the name of the field that most probably holds rock types, or "" if none is plausible.

    Fields are ranked by name pattern first, and by fewest distinct values last.
    """
    candidates = []
    for name in geology.fields:
        type_count = len(set(geology.get_strings(name)) - {""})
        matches = (index for index, pattern in enumerate(_ROCK_FIELD_PATTERNS) if re.search(pattern, name, re.I))
        pattern_index = next(matches, len(_ROCK_FIELD_PATTERNS))
        has_matching_name = pattern_index < len(_ROCK_FIELD_PATTERNS)
        is_text = not pd.api.types.is_numeric_dtype(geology.frame[name])
        is_plausible = is_text and type_count < len(geology) and not re.search(_METADATA_FIELD_PATTERN, name, re.I)
        if type_count > 1 and (has_matching_name or is_plausible):
            candidates.append((pattern_index, type_count == len(geology), not is_text, type_count, name))
    return min(candidates)[-1] if candidates else ""


def encode_rock_types(geology: Table, field_name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each polygon's rock type code (-1 if blank), and the name of each code. Matching ignores case."""
    names = pd.Series(geology.get_strings(field_name))
    codes = pd.factorize(names.str.casefold().where(names != ""), sort=True)[0]
    return codes, tuple(names[codes >= 0].groupby(codes[codes >= 0]).min())


def find_contacts(rock_codes: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the midpoints between adjacent cells with different `rock_codes`, with shape (points, 2).

    Code -1 is unmapped and forms no contact, so the edge of the geological map is not a contact.
    """
    # Fill the slivers between polygons that were digitised separately.
    is_mapped_or_sliver = ndimage.binary_closing(rock_codes >= 0, np.ones((3, 3)))
    rock_codes = np.where(is_mapped_or_sliver, fill_from_nearest(rock_codes, rock_codes < 0), rock_codes)
    points = []
    for row_offset, column_offset in ((1, 0), (0, 1)):
        cell_codes = rock_codes[: grid.row_count - row_offset, : grid.column_count - column_offset]
        neighbour_codes = rock_codes[row_offset:, column_offset:]
        row, column = np.nonzero((cell_codes != neighbour_codes) & (cell_codes >= 0) & (neighbour_codes >= 0))
        points.append(grid.get_cell_centres(row + row_offset / 2, column + column_offset / 2))
    return np.vstack(points)
