"""Settings of catchment delineation."""

from dataclasses import dataclass

from ..settings import ValidatedSettings


@dataclass(frozen=True)
class CatchmentSettings(ValidatedSettings):
    """Catchment settings. `snap_distance` is in metres, and `stream_km2` is the minimum upstream area of a stream."""

    field: str = ""
    snap_distance: float | None = None
    stream_km2: float = 0.25
    is_dilution_corrected: bool = False
