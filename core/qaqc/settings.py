"""Settings of the quality check and of levelling."""

from dataclasses import dataclass

from ..settings import ValidatedSettings

BY_GROUP, BY_BORDER = LEVELLING_METHODS = ("group", "border")


@dataclass(frozen=True)
class QualitySettings(ValidatedSettings):
    """Settings of the quality check.

    Attributes
    ----------
    elements : tuple of str
        The elements to check. By default, all.
    pair_field, lab_field : str
        Rows with equal `pair_field` are duplicates: lab duplicates if `lab_field` is also equal, and otherwise field
        duplicates.
    id_field, order_field : str
        The fields of sample ids and of run order. By default they are detected from their names.
    control_ids : tuple of str
        The ids of standards and blanks. By default they are detected.
    lab_limit, field_limit : float
        The maximum coefficient of variation of lab and field duplicates, in per cent.
    """

    elements: tuple[str, ...] = ()
    pair_field: str = ""
    lab_field: str = ""
    id_field: str = ""
    order_field: str = ""
    control_ids: tuple[str, ...] = ()
    lab_limit: float = 10.0
    field_limit: float = 30.0


@dataclass(frozen=True)
class LevellingSettings(ValidatedSettings):
    """Settings of levelling.

    Attributes
    ----------
    elements : tuple of str
        The elements to level. By default, all.
    group_field : str
        The field that defines the groups.
    method : {"", "group", "border"}
        If empty, the method is inferred from the name of `group_field`.
    match_spread : bool
        Whether the group method also equalises the spread of the logarithms.
    distance : float or None
        The maximum separation of a pair in the border method, in metres. By default it follows the sample spacing.
    """

    elements: tuple[str, ...] = ()
    group_field: str = ""
    method: str = ""
    match_spread: bool = False
    distance: float | None = None

    def validate_fields(self) -> None:
        """Raise GeoHawkError unless `method` is empty or one of `LEVELLING_METHODS`."""
        self.validate_choice("method", ("", *LEVELLING_METHODS))
