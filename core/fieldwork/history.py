"""What a directory holds from the previous run of Field package, and which parts the user has changed since."""

import hashlib
import sqlite3
import zipfile
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import GeoHawkError
from ..files.field_package import (
    GENERATED_TABLES,
    GEOPACKAGE_FILE,
    GPX_FILE,
    ISSUED_IDS,
    KMZ_FILE,
    NEW_SAMPLES,
    PACKAGE_FILES,
    PLANNED,
    PROJECT_FILE,
    SHEETS_FILE,
    SITES,
    SUPERSEDED,
    copy_database,
    get_statuses,
    write_table,
)
from ..files.geopackages import count_rows_by_table, quote_identifier
from ..files.vectors import read_layer
from ..formatting import format_list
from ..progress import Progress
from ..records import has_position
from ..table import Table
from .identifiers import TARGET_KIND

FORMAT_2_BACKUP = "package-0.2.0.zip"
# The values of the field `source` in the layer `tenement`.
MASK_SOURCE, MAP_SOURCE = "MASK", "map"
_CHECKSUM_TABLE = "geohawk_checksums"
_EXPORTED_FILES = (GPX_FILE, KMZ_FILE, SHEETS_FILE)


@dataclass(frozen=True, kw_only=True)
class PreviousPackage:
    """The contents of an existing package that an update must respect."""

    issued_ids: Table
    site_statuses: Mapping[str, str]  # By site id, for every row of `sites`.
    tenement: Table | None
    occurrences: Table | None
    has_catchments: bool
    is_project_modified: bool
    # Format 2 has no checksums, so any part of it may have been modified.
    is_format_2: bool

    @property
    def rejected_ids(self) -> set[str]:
        """The issued ids whose sites the user has deleted or cancelled."""
        ids = self.issued_ids.get_strings("id")[self.issued_ids.get_strings("kind") != TARGET_KIND]
        return {site_id for site_id in ids if self.site_statuses.get(site_id) not in (PLANNED, SUPERSEDED)}

    def select_tenement(self, map_tenement: Table | None) -> Table | None:
        """Return the tenement for a run without MASK: an earlier run's MASK, else the map's, else the stored one."""
        is_from_parameter = self.tenement is not None and self.tenement.get_strings("source")[0] == MASK_SOURCE
        return self.tenement if is_from_parameter or map_tenement is None else map_tenement


def read_previous_package(directory: Path) -> PreviousPackage | None:
    """Return the package in `directory`, or None. Raise if an update would overwrite the user's files or edits."""
    counts = count_rows_by_table(directory / GEOPACKAGE_FILE)
    table_names = counts.keys()
    if ISSUED_IDS not in table_names and not {NEW_SAMPLES, SITES, "targets"} <= table_names:
        if present := [name for name in PACKAGE_FILES if (directory / name).exists()]:
            raise GeoHawkError(f"OUTPUT ({directory}) has its own {format_list(present)}: choose another directory.")
        return None
    is_format_2 = ISSUED_IDS not in table_names
    if is_format_2:
        _validate_tables_unmodified(directory, table_names & {"tenement"})
    is_project_modified = (
        (directory / PROJECT_FILE).exists() if is_format_2 else PROJECT_FILE in _find_modified_parts(directory)
    )

    def read_optional(name: str) -> Table | None:
        return read_layer(directory / GEOPACKAGE_FILE, name) if counts.get(name) else None

    sites = read_optional(SITES)
    if sites is not None and not sites.find_field("site_id"):
        raise GeoHawkError(f"In OUTPUT ({directory}), the layer {SITES} has no field site_id: restore its name.")
    return PreviousPackage(
        issued_ids=_migrate_issued_ids(directory / GEOPACKAGE_FILE)
        if is_format_2
        else read_layer(directory / GEOPACKAGE_FILE, ISSUED_IDS),
        site_statuses={}
        if sites is None
        else dict(zip(sites.get_strings("site_id"), get_statuses(sites), strict=True)),
        tenement=read_optional("tenement"),
        occurrences=read_optional("occurrences"),
        has_catchments=bool(counts.get("ground")),
        is_project_modified=is_project_modified,
        is_format_2=is_format_2,
    )


def _find_modified_parts(directory: Path) -> set[str]:
    """Return the generated files and tables whose checksums have changed. Raise if an update would replace one."""
    recorded = {}
    if _CHECKSUM_TABLE in count_rows_by_table(directory / GEOPACKAGE_FILE):
        recorded = dict(read_layer(directory / GEOPACKAGE_FILE, _CHECKSUM_TABLE).frame[["name", "sha256"]].to_numpy())
    modified = {name for name, checksum in _compute_checksums(directory).items() if recorded.get(name) != checksum}
    if files := [name for name in _EXPORTED_FILES if name in modified]:
        raise GeoHawkError(
            f"In OUTPUT ({directory}), {format_list(files)} changed after GeoHawk wrote it, and would be "
            "replaced: rename or delete it, and run again."
        )
    _validate_tables_unmodified(directory, modified & set(GENERATED_TABLES))
    return modified


def record_checksums(directory: Path) -> None:
    """Store the checksums of the generated files and tables in the GeoPackage in `directory`."""
    frame = pd.DataFrame(_compute_checksums(directory).items(), columns=["name", "sha256"])
    write_table(directory / GEOPACKAGE_FILE, _CHECKSUM_TABLE, Table(frame))


def stage_previous_package(
    previous: PreviousPackage, directory: Path, staging_directory: Path, progress: Progress
) -> None:
    """Copy the GeoPackage in `directory` for updating. A format 2 package is also archived, since it may have edits."""
    copy_database(directory / GEOPACKAGE_FILE, staging_directory / GEOPACKAGE_FILE)
    if previous.is_format_2:
        paths = [staging_directory / GEOPACKAGE_FILE, *(directory / name for name in (*_EXPORTED_FILES, PROJECT_FILE))]
        with zipfile.ZipFile(staging_directory / FORMAT_2_BACKUP, "w", strict_timestamps=False) as archive:
            for path in filter(Path.exists, paths):
                archive.write(path, path.name, zipfile.ZIP_DEFLATED)
        progress.log_info(f"The package was written by GeoHawk 0.2.0. Its files are kept in {FORMAT_2_BACKUP}.")


def _validate_tables_unmodified(directory: Path, modified_tables: set[str]) -> None:
    if modified_tables:
        raise GeoHawkError(
            f"In OUTPUT ({directory}), the layer {format_list(sorted(modified_tables))} of {GEOPACKAGE_FILE} has your "
            "edits, and would be replaced: rename or delete that layer in the Browser panel, and run again."
        )


def _compute_checksums(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each generated file and table that exists, by name."""
    paths = [directory / name for name in (*_EXPORTED_FILES, PROJECT_FILE)]
    checksums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.exists()}
    table_names = [name for name in count_rows_by_table(directory / GEOPACKAGE_FILE) if name in GENERATED_TABLES]
    with closing(sqlite3.connect(directory / GEOPACKAGE_FILE)) as database:
        for name in table_names:
            cursor = database.execute(f"SELECT * FROM {quote_identifier(name)} ORDER BY rowid")  # nosec B608
            content = [column[0] for column in cursor.description], cursor.fetchall()
            checksums[name] = hashlib.sha256(ascii(content).encode()).hexdigest()
    return checksums


def _migrate_issued_ids(path: Path) -> Table:
    """Return the ids of a format 2 package, which has them only in `targets` and `sites`."""
    sites, targets = read_layer(path, SITES), read_layer(path, "targets")
    frame = pd.DataFrame(
        {
            "id": [*targets.get_strings("target"), *sites.get_strings("site_id")],
            "target": [*targets.get_strings("target"), *sites.get_strings("target")],
            "kind": [*[TARGET_KIND] * len(targets), *sites.get_strings("kind")],
        }
    )
    xy = np.vstack([np.asarray(targets.xy), np.asarray(sites.xy)])
    return Table(frame, xy, sites.crs).take_rows(np.flatnonzero(has_position(xy) & (frame["target"] != "")))
