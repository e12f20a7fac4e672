"""Settings of the import."""

from dataclasses import dataclass

from ..settings import ValidatedSettings


@dataclass(frozen=True)
class ImportSettings(ValidatedSettings):
    """Settings that supplement or override the contents of a lab file.

    Parameters
    ----------
    crs : str
        The CRS of eastings and northings, such as "EPSG:32640". Degrees are assumed to be WGS 84.
    id_field, x_field, y_field : str
        The id and coordinate columns. By default they are detected from their names.
    location_id : str
        The id column of a separate table of locations.
    units : str
        Units that are missing or wrong in the file, such as "Au=ppb; Fe=%".
    decimal : {"", ".", ","}
        The decimal mark. Required only if a number such as 1,234 is ambiguous in the file.
    real_values, non_detects : str
        Repeated values that are measurements, and those that are substitutes for non-detects, such as "Au=6.667".
    control_ids : list of str
        The ids of standards and blanks that are not detected automatically.
    sheet, encoding : str
        The sheet or layer to read, and the encoding of a text file.

    Examples
    --------
    >>> ImportSettings(crs="EPSG:28351", units="Au=ppb").units
    'Au=ppb'
    """

    crs: str = ""
    id_field: str = ""
    x_field: str = ""
    y_field: str = ""
    location_id: str = ""
    units: str = ""
    decimal: str = ""
    real_values: str = ""
    non_detects: str = ""
    control_ids: tuple[str, ...] = ()
    sheet: str = ""
    encoding: str = ""

    def validate_fields(self) -> None:
        """Raise GeoHawkError unless `decimal` is empty, a point or a comma."""
        self.validate_choice("decimal", ("", ".", ","))
