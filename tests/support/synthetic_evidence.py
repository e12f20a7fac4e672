"""Synthetic rasters, lines and geology for the 20 km synthetic surveys. Coordinates are relative to `ORIGIN`."""

import numpy as np
import pandas as pd
from files import write_raster
from scipy import ndimage
from synthetic import CRS, ORIGIN, create_table

from geohawk.core.files.rasters import read_raster
from geohawk.core.spatial.geometry import Geometry
from geohawk.core.table import Table

SIDE_LENGTH = 20_000


def create_point_table(xy, name="points"):
    """Return a point layer with one feature for each row of `xy`."""
    return Table(create_table({"n": range(len(xy))}).frame, ORIGIN + xy, CRS, name)


def create_geometry_table(shapes, name, **columns):
    """Return a layer of `shapes`, which are in absolute coordinates, with `columns` as its fields."""
    centroids = [np.vstack(shape.arrays).mean(axis=0) for shape in shapes]
    return Table(pd.DataFrame(columns, index=range(len(shapes))), centroids, CRS, name, np.array(shapes))


def create_line_table(paths, name="faults"):
    """Return a line layer with one feature for each vertex list in `paths`."""
    return create_geometry_table([Geometry(lines=[ORIGIN + np.array(path, float)]) for path in paths], name)


def create_rectangle_table(extents, name="geology", **columns):
    """Return a polygon layer with one rectangle for each (west, south, east, north) in `extents`."""
    rings = [
        ORIGIN + np.array([(west, south), (east, south), (east, north), (west, north), (west, south)], float)
        for west, south, east, north in extents
    ]
    return create_geometry_table([Geometry(polygons=[[ring]]) for ring in rings], name, **columns)


def write_evidence_raster(path, values, west=0, north=SIDE_LENGTH, side=SIDE_LENGTH, **options):
    """Write `values` as a GeoTIFF that is `side` metres tall, and return its path."""
    cell_size = side / len(values)
    return write_raster(
        path, values, (ORIGIN[0] + west, cell_size, 0, ORIGIN[1] + north, 0, -cell_size), CRS, **options
    )


def create_evidence_raster(path, values, **options):
    """Write `values` with `write_evidence_raster`, and return the opened raster."""
    return read_raster(write_evidence_raster(path, values, **options))


def generate_smooth_noise(rng, side_cell_count=100, sigma=4):
    """Return a square array of white noise, smoothed by a Gaussian of `sigma` cells."""
    return ndimage.gaussian_filter(rng.normal(size=(side_cell_count, side_cell_count)), sigma)


def create_noise_evidence(evidence_type, offset, side, rng, output_directory):
    """Return `learn_occurrences` keyword arguments for one random layer of `evidence_type`.

    The layer covers only a square of `side` metres, whose south-west corner is at (`offset`, `offset`).
    """
    if evidence_type == "raster":
        values = generate_smooth_noise(rng, 50, 2)
        return {
            "evidence": [
                create_evidence_raster(
                    output_directory / "noise.tif", values, west=offset, north=offset + side, side=side
                )
            ]
        }
    if evidence_type == "points":
        return {"evidence": [create_point_table(offset + rng.uniform(0, side, (40, 2)))]}
    if evidence_type == "lines":
        starts = rng.uniform(0, side, (40, 1, 2))
        ends = np.clip(starts + rng.normal(0, side / 5, starts.shape), 0, side)
        return {"evidence": [create_line_table(offset + np.concatenate([starts, ends], axis=1))]}
    edges = offset + np.linspace(0, side, 9)
    tiles = [(edges[column], edges[row], edges[column + 1], edges[row + 1]) for column, row in np.ndindex(8, 8)]
    return {"geology": create_rectangle_table(tiles, rock=rng.choice(list("abcde"), 64))}
