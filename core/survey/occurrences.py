"""Known mines, prospects and showings, as points, lines or polygons."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..assays import field_patterns
from ..assays.field_patterns import match_fields
from ..assays.vocabulary import create_word_pattern, get_words, to_match_key
from ..errors import GeoHawkError
from ..progress import Progress
from ..records import has_position, match_rows
from ..spatial.geometry import Geometry
from ..spatial.projection import reproject_geometries, reproject_positions
from ..table import Table

POINTS_PER_SHAPE = 400
MAX_EDGE_POINTS = 2000
_VOCABULARY_SECTION = "occurrence labels"
_DEPOSIT = create_word_pattern(_VOCABULARY_SECTION, "deposit")
_NEGATION = create_word_pattern(_VOCABULARY_SECTION, "negation")
_BARREN = create_word_pattern(_VOCABULARY_SECTION, "barren")
_NON_DEPOSIT = rf"(?:{_NEGATION}{_DEPOSIT}|{_BARREN})"
_AFFIX = rf"{create_word_pattern(_VOCABULARY_SECTION, 'affix')}*"
_DEPOSIT_HEADING = rf"{_AFFIX}{_DEPOSIT}{_AFFIX}(?:{_NON_DEPOSIT})?"
_NON_DEPOSIT_HEADING = rf"{_AFFIX}{_NON_DEPOSIT}{_AFFIX}"
_LABEL_HEADING = rf"{_AFFIX}{create_word_pattern(_VOCABULARY_SECTION, 'label')}{_AFFIX}"
_CATEGORY_HEADING = (
    rf".*(?:{create_word_pattern('headings', 'type')}|{create_word_pattern(_VOCABULARY_SECTION, 'status')})"
)


@dataclass(frozen=True)
class Occurrences:
    """Known occurrences as points in one CRS.

    Each part of a multipoint is one occurrence. A line or a polygon is one occurrence, represented by points
    distributed over it.
    """

    xy: np.ndarray
    occurrence_index: np.ndarray  # The occurrence of each point, counted from 0.
    names: np.ndarray
    shapes: Mapping[int, Geometry]  # The lines and polygons, by occurrence.

    @classmethod
    def from_table(cls, table: Table, crs: str) -> "Occurrences":
        """Return the occurrences in `table`, reprojected to `crs`."""
        xy = reproject_positions(table, crs, "occurrences")
        row_names = field_patterns.get_occurrence_names(table)
        point_arrays: list[np.ndarray] = []
        rows: list[int] = []
        shapes = {}
        for row, shape in enumerate(reproject_geometries(table, crs, "occurrences")):
            parts = list(shape.points) if shape else [xy[[row]]]
            if shape and shape.length > 0:
                shapes[len(point_arrays) + len(parts)] = shape
                parts.append(_sample_shape(shape))
            point_arrays += parts
            rows += [row] * len(parts)
        if not point_arrays or not has_position(np.vstack(point_arrays)).any():
            raise GeoHawkError(
                f"No occurrence has a position (OCCURRENCES has {len(table):,} rows): check the layer's filter and "
                "coordinates."
            )
        occurrence_index = np.repeat(np.arange(len(point_arrays)), list(map(len, point_arrays)))
        return cls(np.vstack(point_arrays), occurrence_index, row_names[rows], shapes)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def single_points(self) -> np.ndarray:
        """The coordinates of the occurrences that are neither lines nor polygons."""
        return self.xy[~np.isin(self.occurrence_index, list(self.shapes))]

    @property
    def representative_points(self) -> np.ndarray:
        """One point on each occurrence."""
        counts = np.bincount(self.occurrence_index)
        return self.xy[np.cumsum(counts) - (counts + 1) // 2]

    def find_nearest(
        self, outlines: Sequence[Geometry], query_xy: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of the occurrence nearest to each of `outlines`, and its distance, or 0 if they intersect.

        `query_xy` has one point inside each outline. Edges are sampled every `step` metres, which sets the precision.
        """
        tree, occurrence_index = self._build_search_tree(step)
        nearest_index = np.zeros(len(outlines), int)
        distances = np.zeros(len(outlines))
        polygon_index = self._find_containing_polygons(query_xy)
        for i, outline in enumerate(outlines):
            edge_xy = outline.sample_edges(max(step, outline.length / MAX_EDGE_POINTS))
            nearby_indices = np.array(
                tree.query_ball_point(query_xy[i], np.hypot(*(edge_xy - query_xy[i]).T).max()), int
            )
            inside_indices = (
                nearby_indices[outline.contains_points(tree.data[nearby_indices])]
                if len(nearby_indices)
                else nearby_indices
            )
            if polygon_index[i] >= 0:
                nearest_index[i] = polygon_index[i]
            elif len(inside_indices):
                nearest_index[i] = occurrence_index[
                    inside_indices[np.hypot(*(tree.data[inside_indices] - query_xy[i]).T).argmin()]
                ]
            else:
                edge_distances, point_indices = tree.query(edge_xy)
                nearest_index[i] = occurrence_index[point_indices[edge_distances.argmin()]]
                distances[i] = edge_distances.min()
        return nearest_index, distances

    def is_within_radius(self, query_xy: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """Return whether each occurrence is within `radius` of any of `query_xy`. Each point has its own `radius`."""
        is_within = np.zeros(len(self), bool)
        if len(query_xy):
            tree, occurrence_index = self._build_search_tree(float(radius.min()) / 10)
            for point_indices in tree.query_ball_point(query_xy, radius):
                is_within[occurrence_index[point_indices]] = True
            polygon_index = self._find_containing_polygons(query_xy)
            is_within[polygon_index[polygon_index >= 0]] = True
        return is_within

    def _build_search_tree(self, step: float) -> tuple[KDTree, np.ndarray]:
        """Return a tree of all points and of edge points `step` metres apart, and the occurrence index of each."""
        edges = [shape.sample_edges(max(step, shape.length / MAX_EDGE_POINTS)) for shape in self.shapes.values()]
        xy = np.vstack([self.xy, *edges])
        occurrence_index = np.append(self.occurrence_index, np.repeat(list(self.shapes), list(map(len, edges)))).astype(
            int
        )
        return KDTree(xy[has_position(xy)]), occurrence_index[has_position(xy)]

    def _find_containing_polygons(self, query_xy: np.ndarray) -> np.ndarray:
        """Return the index of the polygon occurrence that contains each of `query_xy`, or -1 for none."""
        polygon_index = np.full(len(query_xy), -1)
        for occurrence, shape in self.shapes.items():
            polygon_index[shape.contains_points(query_xy)] = occurrence
        return polygon_index


def read_occurrences(occurrences: Table | None, crs: str, progress: Progress) -> Occurrences | None:
    """Return the rows of `occurrences` that are not labelled as non-deposits, in `crs`, or None for no table."""
    return None if occurrences is None else Occurrences.from_table(exclude_non_deposits(occurrences, progress), crs)


def exclude_non_deposits(occurrences: Table, progress: Progress) -> Table:
    """Return `occurrences` without the rows labelled as non-deposits, and log the label field and the row count.

    The label field is removed too, so that its values are not used as the occurrences' names.
    """
    headings = (_DEPOSIT_HEADING, _NON_DEPOSIT_HEADING, _LABEL_HEADING, _CATEGORY_HEADING)
    for field in match_fields(occurrences.fields, headings):
        values = occurrences.get_strings(field)
        is_non_deposit = _parse_labels(field, values)
        if is_non_deposit is None:
            continue
        if not is_non_deposit.any():
            break
        if is_non_deposit.all():
            raise GeoHawkError(
                f"The field '{field}' labels every row of OCCURRENCES as a non-deposit: check the layer's filter, "
                "or rename the field if it is not a label."
            )
        progress.warn(
            f"Excluded {is_non_deposit.sum():,} of {len(occurrences):,} rows of OCCURRENCES, which the field "
            f"'{field}' labels as non-deposits ({', '.join(sorted(set(values[is_non_deposit])))})."
        )
        return replace(occurrences, frame=occurrences.frame.drop(columns=field)).take_rows(
            np.flatnonzero(~is_non_deposit)
        )
    return occurrences


def _parse_labels(field: str, values: np.ndarray) -> np.ndarray | None:
    """Return whether each of `values` means a non-deposit, or None if `field` is not a label."""
    heading = to_match_key(field)
    is_true = match_rows(
        values, lambda text: text == "1" or to_match_key(text) in get_words(_VOCABULARY_SECTION, "true")
    )
    is_false = match_rows(
        values, lambda text: text in ("0", "-1") or to_match_key(text) in get_words(_VOCABULARY_SECTION, "false")
    )
    is_missing = match_rows(values, _is_missing) & ~is_false
    # Some databases store true as -1, so beside 0 it is not false.
    if "0" in values:
        is_true, is_false = is_true | ((values == "-1") & ~is_true.any()), is_false & (values != "-1")
        is_missing |= (values == "-1") & ~is_true
    # Any third value makes the field a code, such as a size class or a deposit type.
    if (is_true | is_false | is_missing).all() and not is_missing.all():
        if re.fullmatch(_DEPOSIT_HEADING, heading):
            return is_false
        if re.fullmatch(_NON_DEPOSIT_HEADING, heading):
            return is_true
        if re.fullmatch(_LABEL_HEADING, heading) and is_true.any() and is_false.any():
            return is_false
    is_non_deposit = match_rows(values, lambda text: re.fullmatch(_NON_DEPOSIT, to_match_key(text)))
    return is_non_deposit if is_non_deposit.any() else None


def _is_missing(text: str) -> bool:
    return bool(re.fullmatch(r"\W*|-9+", text)) or to_match_key(text) in get_words("cells", "missing") | get_words(
        _VOCABULARY_SECTION, "unknown"
    )


def _sample_shape(shape: Geometry) -> np.ndarray:
    """Return about POINTS_PER_SHAPE points on a lattice inside `shape`, or along its edges if it contains none."""
    if shape.area > 0:
        vertices = np.vstack(shape.rings)
        min_xy = vertices.min(axis=0)
        max_xy = vertices.max(axis=0)
        step = max(np.sqrt(shape.area / POINTS_PER_SHAPE), (max_xy - min_xy).max() / 200)
        axes = (np.arange(start + step / 2, stop, step) for start, stop in zip(min_xy, max_xy, strict=True))
        lattice = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        is_inside = shape.contains_points(lattice)
        if is_inside.any():
            return lattice[is_inside]
    return shape.sample_edges(shape.length / POINTS_PER_SHAPE)
