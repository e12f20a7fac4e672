"""Settings of IDW and kriging."""

from dataclasses import dataclass

from ..errors import GeoHawkError
from ..settings import ValidatedSettings

EXPONENTIAL, SPHERICAL = VARIOGRAM_MODELS = ("exponential", "spherical")
MAX_KRIGING_NEIGHBOURS = 64


@dataclass(frozen=True)
class IdwSettings(ValidatedSettings):
    """IDW settings. `neighbours` of 0 means all sites. If only `strike` is set, `ratio` is fitted for each field."""

    power: float = 2.0
    neighbours: int = 12
    strike: float | None = None
    ratio: float | None = None

    def validate_fields(self) -> None:
        """Raise `GeoHawkError` if `strike` or `ratio` is invalid."""
        self.validate_anisotropy()


@dataclass(frozen=True)
class KrigingSettings(ValidatedSettings):
    """Settings for ordinary kriging.

    Parameters
    ----------
    fields : list of str
        The elements to krige, by symbol or column name, or any numeric columns.
    strike, ratio : float or None
        The strike in degrees clockwise from grid north, and the ratio of the range along strike to the range across it.
        If only `strike` is set, the ratio is fitted.
    cell_size, reach : float or None
        The cell size, and the maximum distance from a sample at which a cell is mapped, in metres. By default, both are
        derived from the sample spacing.
    levels : str
        Contour levels, such as "10;20;50 ppb". By default, round numbers within the map's range.
    neighbours : int or None
        The number of nearest sites used for each cell. By default 16, or 32 if the samples are on lines.
    model : {"exponential", "spherical"}
        The variogram model.
    nugget, sill, range : float or None
        A variogram to use instead of the fitted one. For a concentration, it applies to base-10 logarithms. The sill
        includes the nugget, and the range is in metres along strike.

    Examples
    --------
    >>> KrigingSettings(["As", "Sb"], strike=45).fields
    ('As', 'Sb')
    """

    fields: tuple[str, ...] = ()
    strike: float | None = None
    ratio: float | None = None
    cell_size: float | None = None
    reach: float | None = None
    levels: str = ""
    neighbours: int | None = None
    model: str = EXPONENTIAL
    nugget: float | None = None
    sill: float | None = None
    range: float | None = None

    def validate_fields(self) -> None:
        """Raise `GeoHawkError` if a setting is out of range, or if the variogram is incomplete or inconsistent."""
        self.validate_anisotropy()
        self.validate_choice("model", VARIOGRAM_MODELS)
        self.validate_range(0, 1e7, "cell_size", "reach")
        self.validate_range(1, MAX_KRIGING_NEIGHBOURS, "neighbours")
        self.validate_range(0, 1e18, "nugget", "sill", "range")
        if (self.nugget, self.sill, self.range) != (None, None, None) and not (self.sill and self.range):
            raise GeoHawkError(
                f"A user-defined variogram needs a SILL and a RANGE above 0, but {'RANGE' if self.sill else 'SILL'} is "
                "0 or not set: specify both, or omit NUGGET, SILL and RANGE to fit the variogram."
            )
        if (self.nugget or 0) > (self.sill or 0):
            raise GeoHawkError(
                f"NUGGET is above SILL ({self.nugget:g} > {self.sill:g}): specify the total sill, including the nugget."
            )
