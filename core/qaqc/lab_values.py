"""The fields in which a levelled layer keeps the values that the lab reported."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..assays.censoring import Assay, create_source_fields
from ..records import Records

_FIELD_PREFIX = "unlevelled_"


def create_lab_value_fields(table: Records, original_assays: Sequence[Assay]) -> dict[str, np.ndarray]:
    """Return a field such as `unlevelled_Cu_ppm` for each assay, except where an earlier levelling wrote one."""
    values_by_field = create_source_fields(original_assays)
    fields = (assay.sources[0].field for assay in original_assays)
    return {
        _FIELD_PREFIX + field: values_by_field[field] for field in fields if not table.find_field(_FIELD_PREFIX + field)
    }


def is_levelled(table: Records, assay: Assay) -> bool:
    """Return whether Level assays wrote the field of `table` that `assay` was read from."""
    return bool(assay.sources and table.find_field(_FIELD_PREFIX + assay.sources[0].field))


def restore_lab_values(table: Records, assay: Assay) -> Assay:
    """Return `assay`, which was read from `table`, as it was before levelling. Return `assay` itself if it was not."""
    if not is_levelled(table, assay):
        return assay
    levelled_field = assay.sources[0].field
    lab_values, levelled_values = (
        pd.to_numeric(table.frame[field], errors="coerce").astype(float).to_numpy()
        for field in (table.resolve_field(_FIELD_PREFIX + levelled_field), levelled_field)
    )
    has_values = (lab_values > 0) & (levelled_values > 0)
    factors = np.divide(lab_values, levelled_values, out=np.ones(len(table)), where=has_values)
    return replace(assay, reported=assay.reported * factors)
