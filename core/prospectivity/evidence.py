"""Conversion of the user's rasters, lines, points and geology to evidence layers on the feature grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..dependencies import validate_dependencies
from ..errors import GeoHawkError
from ..progress import Progress
from ..raster.grid import Grid, GridSpecification
from ..records import deduplicate_names
from ..spatial.projection import reproject_positions
from ..survey.occurrences import Occurrences
from ..table import Table
from .distances import compute_distance_raster, expand_grid, find_mapped_cells, find_shapes_near_grid, sample_paths
from .geology import encode_rock_types, find_contacts, find_rock_field
from .layers import EvidenceLayer, create_continuous_layer
from .leakage import compute_bounds_centre, has_duplicated_occurrences, is_derived_from_occurrences

if TYPE_CHECKING:
    from ..files.rasters import RasterFile

MAX_LAYERS = 60
# Geology is rasterised this many times finer than the grid, so that narrow units have contacts. The factor is odd, so
# that each cell's centre is also the centre of a fine cell.
GEOLOGY_OVERSAMPLING = 3


@dataclass(frozen=True)
class EvidenceInputs:
    """The user's inputs other than samples, validated on construction. An instance with no inputs is false.

    Attributes
    ----------
    evidence : list of RasterFile or Table
        Up to `MAX_LAYERS` rasters and vector layers.
    geology : Table or None
        The polygons of a geological map.
    geology_field : str
        The rock type field of `geology`. If it is empty, the field is detected.
    """

    evidence: Sequence["RasterFile | Table"]
    geology: Table | None
    geology_field: str

    def __post_init__(self) -> None:
        """Raise `GeoHawkError` for invalid inputs, before any computation starts."""
        if not isinstance(self.evidence, (list, tuple)):
            raise GeoHawkError(
                f"evidence is a {type(self.evidence).__name__}, but must be a list or tuple: give a list of layers."
            )
        if self.geology is None and self.geology_field:
            raise GeoHawkError(
                f"GEOLOGY_FIELD is {self.geology_field!r}, but GEOLOGY is not set: give GEOLOGY too, or omit the field."
            )
        if len(self.evidence) > MAX_LAYERS:
            raise GeoHawkError(
                f"EVIDENCE has {len(self.evidence)} layers, which exceeds the maximum of {MAX_LAYERS}: give fewer."
            )
        if self:
            validate_dependencies("osgeo")
        inputs: list[tuple[str, RasterFile | Table]] = [("EVIDENCE", layer) for layer in self.evidence]
        if self.geology is not None:
            inputs.append(("GEOLOGY", self.geology))
        for parameter_name, layer in inputs:
            if not isinstance(layer, Table):
                if not hasattr(layer, "resample_to"):
                    raise GeoHawkError(
                        f"A {type(layer).__name__} is no evidence layer: each item of evidence must come from "
                        "read_raster or read_layer."
                    )
            elif layer.xy is None:
                raise GeoHawkError(
                    f"The {parameter_name} layer {layer.name} has no geometry: choose points, lines or polygons."
                )
            elif not layer.crs:
                raise GeoHawkError(
                    f"The {parameter_name} layer {layer.name} has no CRS: set it with Assign projection."
                )
        if self.geology is not None:
            shapes = () if self.geology.shapes is None else self.geology.shapes
            if not any(shape and shape.polygons for shape in shapes):
                raise GeoHawkError(
                    f"The GEOLOGY layer {self.geology.name} has no polygon: "
                    "choose polygons, and give lines as EVIDENCE."
                )
            if self.geology_field:
                self.geology.resolve_field(self.geology_field)

    def __bool__(self) -> bool:
        return len(self.evidence) > 0 or self.geology is not None

    def create_layers(
        self,
        grid_specification: GridSpecification,
        is_surveyed: np.ndarray,
        occurrences: Occurrences,
        progress: Progress,
    ) -> tuple[list[EvidenceLayer], list[str]]:
        """Return the layers that are usable on the `is_surveyed` cells, and a message for each excluded layer.

        Raise `GeoHawkError` if all layers are excluded, unless one of them is excluded for label leakage.
        """
        stage = progress.split_into_stages(evidence=len(self.evidence), geology=2 * (self.geology is not None))
        source_names = [
            (layer.name if isinstance(layer, Table) else layer.names[0]) or "layer" for layer in self.evidence
        ]
        names = deduplicate_names(source_names)
        layers: list[EvidenceLayer] = []
        for (name, source), step in stage.evidence.split_by_item(list(zip(names, self.evidence, strict=True))):
            step.set_fraction(0)
            if isinstance(source, Table):
                layers.append(_create_distance_layer(name, source, grid_specification.grid, occurrences))
            else:
                layers += _create_raster_layers(name, source, grid_specification, occurrences, step)
        if self.geology is not None:
            layers += _create_geology_layers(self.geology, self.geology_field, grid_specification.grid, stage.geology)
        layers = [
            replace(layer, name=name)
            for layer, name in zip(layers, deduplicate_names([layer.name for layer in layers]), strict=True)
        ]
        reasons = [layer.get_exclusion_reason(is_surveyed) for layer in layers]
        exclusion_messages = [
            f"{layer.name} {reason}." for layer, reason in zip(layers, reasons, strict=True) if reason
        ]
        if layers and all(reasons) and not any(layer.has_label_leakage for layer in layers):
            raise GeoHawkError(f"No layer of EVIDENCE or GEOLOGY can be used. {' '.join(exclusion_messages[:3])}")
        for message in exclusion_messages:
            progress.warn(f"Left out: {message}")
        return [layer for layer, reason in zip(layers, reasons, strict=True) if not reason], exclusion_messages


def _create_raster_layers(
    name: str, raster: "RasterFile", grid_specification: GridSpecification, occurrences: Occurrences, progress: Progress
) -> Iterator[EvidenceLayer]:
    """Yield a categorical or continuous layer for each band of `raster`. A band with label leakage is all NaN."""
    from ..files.raster_bands import list_raster_bands

    grid = grid_specification.grid
    for band, step in progress.split_by_item(list_raster_bands(raster, name, progress)):
        stage = step.split_into_stages(leakage=1, read=2)
        source = band.read_source_cells(grid, stage.leakage)
        if source is not None and is_derived_from_occurrences(*source, occurrences, grid.crs):
            yield EvidenceLayer(band.name, np.full((grid.row_count, grid.column_count), np.nan), has_label_leakage=True)
            continue
        values, classes = band.resample_to_grid(grid, stage.read)
        if classes:
            progress.log_info(f"{band.name} is read as {len(classes)} classes, in no order.")
            yield EvidenceLayer(band.name, values.astype(np.float32), classes)
        else:
            yield create_continuous_layer(band.name, values, grid_specification.spacing / grid.cell_width)


def _create_distance_layer(name: str, table: Table, grid: Grid, occurrences: Occurrences) -> EvidenceLayer:
    """Return a layer of the distance in metres to the nearest point, line or polygon edge, negative in polygons."""
    from ..files.geometries import rasterise_polygons

    expanded_grid, crop_window = expand_grid(grid)
    shapes = find_shapes_near_grid(table, expanded_grid).values()
    is_point = np.ones(len(table), bool) if table.shapes is None else np.equal(table.shapes, np.array(None))
    points = reproject_positions(table, grid.crs, "features")[is_point]
    paths = [path for shape in shapes for path in shape.arrays]
    distance = compute_distance_raster(np.vstack([points, sample_paths(paths, expanded_grid)]), expanded_grid)
    polygons = [(shape, 0) for shape in shapes if shape.polygons]
    is_inside = rasterise_polygons(polygons, expanded_grid) >= 0
    is_mapped = is_inside | find_mapped_cells(distance, grid.cell_width)
    values = np.where(is_mapped, np.where(is_inside, -np.nan_to_num(distance), distance), np.nan)
    # Pit outlines and buffers can duplicate the occurrences too, so their centres are tested with the points.
    centres = np.vstack([points, *map(compute_bounds_centre, paths)])
    return EvidenceLayer(
        name, values[crop_window], is_distance=True, has_label_leakage=has_duplicated_occurrences(centres, occurrences)
    )


def _create_geology_layers(geology: Table, field_name: str, grid: Grid, progress: Progress) -> Iterator[EvidenceLayer]:
    """Yield a layer of rock types, if there is a rock type field, and a layer of the distance to contacts."""
    from ..files.geometries import rasterise_polygons

    name = geology.name or "geology"
    if not field_name and (field_name := find_rock_field(geology)):
        progress.log_info(f"Rock types are read from the field {field_name}. Set GEOLOGY_FIELD for another.")
    elif not field_name:
        progress.warn(f"No field of {name} looks like a rock type, so each polygon is its own: set GEOLOGY_FIELD.")
    codes, rock_types = encode_rock_types(geology, field_name) if field_name else (np.arange(len(geology)), ())
    expanded_grid, crop_window = expand_grid(grid)
    fine_cell_size = expanded_grid.cell_width / GEOLOGY_OVERSAMPLING
    fine_grid = replace(
        expanded_grid,
        cell_width=fine_cell_size,
        cell_height=fine_cell_size,
        row_count=expanded_grid.row_count * GEOLOGY_OVERSAMPLING,
        column_count=expanded_grid.column_count * GEOLOGY_OVERSAMPLING,
    )
    shapes = find_shapes_near_grid(geology, expanded_grid)
    progress.set_fraction(0.3)
    # Rasterise small units last, so that a plug overwrites the country rock that it overlaps.
    rows = sorted((row for row in shapes if codes[row] >= 0), key=lambda row: -shapes[row].area)
    fine_codes = rasterise_polygons([(shapes[row], int(codes[row])) for row in rows], fine_grid)
    progress.set_fraction(0.6)
    centre_slice = slice(GEOLOGY_OVERSAMPLING // 2, None, GEOLOGY_OVERSAMPLING)
    cell_codes = fine_codes[centre_slice, centre_slice][crop_window]
    if rock_types:
        yield EvidenceLayer(
            f"{name} rock type", np.where(cell_codes >= 0, cell_codes, np.nan).astype(np.float32), rock_types
        )
    distance = compute_distance_raster(find_contacts(fine_codes, fine_grid), expanded_grid)[crop_window]
    # With one rock type there is no contact, and the distance is the same everywhere.
    values = np.where(cell_codes >= 0, np.nan_to_num(distance), np.nan)
    yield EvidenceLayer(f"{name} contacts", values, is_distance=True)
