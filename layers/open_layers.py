"""Project layers whose files an output replaces.

On Linux and macOS, an open layer keeps reading a replaced file, and saves its edits to that deleted file.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsProviderRegistry, QgsVectorLayer

from ..core.errors import GeoHawkError
from ..core.files.staging import is_same_file, is_wal_database_open
from .appearance import apply_style, get_recorded_title, has_recorded_style, is_restyled, record_title
from .styles import Style


@dataclass(frozen=True)
class WrittenOutput:
    """A file, or one table of it, that a run has replaced. A layer output also has a title, and may have a style."""

    path: Path
    table_name: str = ""
    title: str = ""
    style: Style | None = None


def find_open_layers(path: Path, table_name: str = "") -> list[Any]:
    """Return the current project's layers that read the file `path`, or only its table `table_name`."""
    layers = []
    for layer in QgsProject.instance().mapLayers().values():
        uri_parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
        is_other_table = table_name and (uri_parts.get("layerName") or table_name).lower() != table_name.lower()
        if uri_parts.get("path") and not is_other_table and is_same_file(uri_parts["path"], str(path)):
            layers.append(layer)
    return layers


def validate_not_being_edited(parameter_name: str, path: Path, table_name: str = "") -> None:
    """Raise if replacing the file `path`, or its table `table_name`, could lose unsaved edits."""
    layers = find_open_layers(path, table_name)
    for layer in layers:
        if isinstance(layer, QgsVectorLayer) and layer.isEditable():
            raise GeoHawkError(
                f"{parameter_name} would replace {path.name}, whose layer '{layer.name()}' is being edited: save your "
                "edits and toggle editing off, or choose another name."
            )
    # QGIS switches a GeoPackage to WAL mode to edit it, which also reveals the editing to other processes.
    if not layers and not table_name and is_wal_database_open(path):
        raise GeoHawkError(
            f"{parameter_name} would replace {path.name}, which is open for editing in QGIS or another program: save "
            "and close it there, or choose another name."
        )


def find_user_title(output: WrittenOutput) -> str:
    """Return the name that the user has given to an unfiltered layer of `output`, or an empty string."""
    layers = (layer for layer in find_open_layers(output.path, output.table_name) if "|subset=" not in layer.source())
    return next((layer.name() for layer in layers if get_recorded_title(layer) not in ("", layer.name())), "")


def reload_open_layers(outputs: Iterable[WrittenOutput], log_warning: Callable[[str], None]) -> None:
    """Make the layers that read `outputs` show the new contents, name and legend. Call this on the main thread."""
    for output in outputs:
        for layer in find_open_layers(output.path, output.table_name):
            if layer.isEditable():
                continue
            has_user_style = is_restyled(layer) or not has_recorded_style(layer)
            # reload() closes the pooled connections, and setDataSource() reads the fields, extent and CRS again.
            layer.reload()
            layer.setDataSource(layer.source(), layer.name(), layer.providerType())
            if output.title and layer.name() == get_recorded_title(layer):
                layer.setName(output.title)
                record_title(layer, output.title)
            if output.style and has_user_style:
                log_warning(f"The layer '{layer.name()}' shows the new result in your own style: check its legend.")
            elif output.style:
                apply_style(layer, output.style)
            layer.triggerRepaint()
