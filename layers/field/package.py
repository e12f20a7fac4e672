"""Export of a field package's QGIS project and PDF sheets from its GeoPackage."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeedback,
    QgsLayoutItemAttributeTable,
    QgsProject,
    QgsProviderRegistry,
)

from ...core.errors import GeoHawkError
from ...core.files.disk import get_write_error_hint
from ...core.files.field_package import GEOPACKAGE_FILE, HILLSHADE, PROJECT_FILE, SHEETS_FILE, SITES
from ...core.files.geopackages import count_rows_by_table
from ...core.formatting import format_list
from ...core.progress import Progress
from .project import LAYER_TITLES, PLANNED_FILTER, add_layers
from .sheets import LAYOUT_NAME, add_layout, export_pdf, list_assay_columns, set_table_columns


def write_project(directory: Path, transforms: QgsCoordinateTransformContext, feedback: QgsFeedback) -> None:
    """Write the default project and its sheets. GPS positions are converted with the map's datum `transforms`."""
    with _create_project() as project:
        project.setTransformContext(transforms)
        layout = add_layout(project, add_layers(project, directory / GEOPACKAGE_FILE))
        path = directory / PROJECT_FILE
        if not project.write(str(path)) or not _remove_absolute_paths(path):
            hint = get_write_error_hint(path, "check the directory and the temporary directory")
            raise GeoHawkError(f"{PROJECT_FILE} could not be written ({project.error() or 'it is truncated'}): {hint}.")
        export_pdf(layout, str(directory / SHEETS_FILE), feedback)


def export_modified_project(project_path: Path, directory: Path, feedback: QgsFeedback, progress: Progress) -> None:
    """Write the sheets from the user's layout and the GeoPackage in `directory`. The project file is only read."""
    with _create_project() as project:
        layout: Any = project.layoutManager().layoutByName(LAYOUT_NAME) if project.read(str(project_path)) else None
        if layout is None:
            raise GeoHawkError(
                f"{project_path} has no readable layout '{LAYOUT_NAME}': rename or delete the file, and run again."
            )
        layers = _redirect_layers(project, project_path.with_name(GEOPACKAGE_FILE), directory / GEOPACKAGE_FILE)
        for name, layer in layers:
            if name == SITES:
                _hide_unplanned_sites(layer)
            elif name == "assays":
                _update_assay_tables(layout, layer)
        row_counts = count_rows_by_table(directory / GEOPACKAGE_FILE)
        missing_tables = [
            name for name in (*LAYER_TITLES, HILLSHADE) if row_counts.get(name) and name not in dict(layers)
        ]
        progress.log_info(f"{PROJECT_FILE} is kept as you saved it, and {SHEETS_FILE} follows its layout.")
        if missing_tables:
            progress.warn(
                f"{PROJECT_FILE} does not show the layers {format_list(missing_tables)} of {GEOPACKAGE_FILE}: add "
                "them to it, or rename it and run again for a new project."
            )
        export_pdf(layout, str(directory / SHEETS_FILE), feedback)


@contextmanager
def _create_project() -> Iterator[QgsProject]:
    project = QgsProject()
    try:
        yield project
    finally:
        # Closes the GeoPackage, which is about to be moved.
        project.clear()


def _remove_absolute_paths(path: Path) -> bool:
    """Make the layout's layer references relative, which QGIS does not. Return False if the project is truncated."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile:
        return False
    name = path.with_suffix(".qgs").name
    absolute_path = rf'="(GPKG:)?[^"]*{re.escape(path.parent.name)}[/\\]'.encode()
    members[name] = re.sub(absolute_path, rb'="\1./', members.get(name, b""))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member_name, content in members.items():
            archive.writestr(member_name, content)
    return members[name].rstrip().endswith(b"</qgis>")


def _redirect_layers(project: QgsProject, old_path: Path, new_path: Path) -> list[tuple[str, Any]]:
    """Point the layers that read `old_path` at `new_path`, and return each with the name of its table."""
    registry: Any = QgsProviderRegistry.instance()
    layers = []
    for layer in project.mapLayers().values():
        uri_parts = registry.decodeUri(layer.providerType(), layer.source())
        if uri_parts.get("path") and Path(uri_parts["path"]).resolve() == old_path.resolve():
            uri = registry.encodeUri(layer.providerType(), uri_parts | {"path": str(new_path)})
            layer.setDataSource(uri, layer.name(), layer.providerType())
            layers.append((uri_parts.get("layerName") or HILLSHADE, layer))
    return layers


def _hide_unplanned_sites(sites: Any) -> None:
    """Filter `sites`, because a format 2 project has no style for unplanned sites."""
    conditions = [f"({sites.subsetString()})"] if sites.subsetString() else []
    sites.setSubsetString(" AND ".join([*conditions, PLANNED_FILTER]))


def _update_assay_tables(layout: Any, assays: Any) -> None:
    """Reset the columns of a layout table that shows a pathfinder which the current targets do not have."""
    for table in layout.multiFrames():
        shows_assays = isinstance(table, QgsLayoutItemAttributeTable) and table.vectorLayer() is assays
        if shows_assays and not {column.attribute() for column in table.columns()} <= set(assays.fields().names()):
            set_table_columns(table, list_assay_columns(assays))
