"""User-selected datum transforms, which override PROJ's default selection."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from ..errors import GeoHawkError
from ..threads import run_on_persistent_thread

# PROJ pipelines, keyed by source and target CRS, that take longitude or easting first.
DatumTransforms = Mapping[tuple[str, str], str]
_ACTIVE_TRANSFORMS: ContextVar[DatumTransforms | None] = ContextVar("datum transforms", default=None)
_AXIS_SWAP_STEP = "+proj=axisswap +order=2,1"


@contextmanager
def use_datum_transforms(transforms: DatumTransforms) -> Iterator[None]:
    """Apply `transforms` to all reprojections within the context."""
    token = _ACTIVE_TRANSFORMS.set(transforms)
    try:
        yield
    finally:
        _ACTIVE_TRANSFORMS.reset(token)


def get_datum_pipeline(source: str, target: str, official_axes: bool = False) -> str:
    """Return the PROJ pipeline from `source` to `target`, or "" if no transform is selected between their datums.

    If `official_axes` is true, the pipeline uses each CRS's official axis order, as GDAL requires.
    """
    transforms = _ACTIVE_TRANSFORMS.get()
    return _build_pipeline(source, target, transforms, official_axes) if transforms else ""


@run_on_persistent_thread
def _build_pipeline(source: str, target: str, transforms: DatumTransforms, official_axes: bool) -> str:
    """Return the best match in `transforms`, in either direction, extended with conversions to both CRSs."""
    candidates = [(*pair, _split_steps(pipeline)) for pair, pipeline in transforms.items() if pipeline]
    candidates += [
        (transform_target, transform_source, _invert_steps(steps))
        for transform_source, transform_target, steps in candidates
    ]
    candidates = [
        candidate
        for candidate in candidates
        if _has_same_datum(source, candidate[0]) and _has_same_datum(target, candidate[1])
    ]
    if not candidates or _has_same_datum(source, target):
        return ""
    transform_source, transform_target, steps = max(
        candidates, key=lambda candidate: (CRS(candidate[0]) == CRS(source)) + (CRS(candidate[1]) == CRS(target))
    )
    steps = [*_get_conversion_steps(source, transform_source), *steps, *_get_conversion_steps(transform_target, target)]
    if official_axes:
        steps = [_AXIS_SWAP_STEP] * _is_north_first(source) + steps + [_AXIS_SWAP_STEP] * _is_north_first(target)
    pipeline = " +step ".join(["+proj=pipeline", *steps])
    try:
        Transformer.from_pipeline(pipeline)
    except ProjError as error:
        raise GeoHawkError(
            f"The project's transform from {CRS(transform_source).name} to {CRS(transform_target).name} cannot be "
            "used: install its grid, or choose another in the project's properties."
        ) from error
    return pipeline


def _has_same_datum(first: str, second: str) -> bool:
    first_geodetic, second_geodetic = (CRS(crs).geodetic_crs for crs in (first, second))
    return (
        first_geodetic is not None
        and second_geodetic is not None
        and first_geodetic.equals(second_geodetic, ignore_axis_order=True)
    )


def _get_conversion_steps(source: str, target: str) -> list[str]:
    return _split_steps(Transformer.from_crs(source, target, always_xy=True).to_proj4())


def _split_steps(pipeline: str) -> list[str]:
    parts = [part.strip() for part in re.split(r"\+step\s", pipeline)]
    return parts[1:] or parts


def _invert_steps(steps: list[str]) -> list[str]:
    return [step.replace("+inv ", "") if "+inv " in step else f"+inv {step}" for step in reversed(steps)]


def _is_north_first(crs: str) -> bool:
    return [axis.direction for axis in CRS(crs).axis_info[:2]] == ["north", "east"]
