"""Atomic writing of a run's outputs: either all are written completely, or none is."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsWkbTypes,
)

from ...core.files.geopackages import copy_table
from ...core.files.staging import Staging, validate_file_closed
from ...layers.appearance import apply_style, save_style
from ...layers.format_table import Content, get_extension, validate_format
from ...layers.loading import LayerPostProcessor
from ...layers.open_layers import WrittenOutput, find_user_title, validate_not_being_edited
from ...layers.styles import Style
from .destinations import DestinationResolver, find_geopackage_table, is_file_path
from .geopackage_lock import lock_geopackage
from .layer_writer import LayerWriter

if TYPE_CHECKING:
    from ...layers.writing import Features

# Called with a written layer and its destination path.
MetadataWriter = Callable[[Any, str], None]
# A layer with a higher key is drawn on top. Rasters have the key 0.
_LAYER_SORT_KEYS = {Qgis.GeometryType.Point: 1, Qgis.GeometryType.Polygon: 2, Qgis.GeometryType.Line: 3}


class Outputs:
    """A context manager that stages files beside their destinations, and commits them if no exception is raised.

    In its methods, `name` is the name of a destination parameter.

    Attributes
    ----------
    results : dict
        The values that the algorithm returns to QGIS, by output name.
    written_outputs : list of WrittenOutput
        The files and tables whose open layers must be reloaded after the run.
    """

    def __init__(self, algorithm: QgsProcessingAlgorithm, parameters: Any, context: QgsProcessingContext) -> None:
        self._algorithm = algorithm
        self._parameters = parameters
        self._context = context
        self._staging = Staging()
        self._commit_callbacks: list[Callable[[], None]] = []
        self._geopackage_paths: set[Path] = set()
        self._loaded_sort_keys: dict[str, int] = {}
        self._directory_files: list[tuple[str, Path]] = []
        self.results: dict[str, Any] = {}
        self.written_outputs: list[WrittenOutput] = []
        self._destinations = DestinationResolver(algorithm, parameters, context).resolve_all()
        self._geopackage_tables = {
            name: table for name, uri in self._destinations.items() if (table := find_geopackage_table(uri))
        }

    def __enter__(self) -> None:
        self._validate_not_being_edited()
        with ExitStack() as rollback:
            rollback.callback(self._staging.discard_files)
            # Reserve the paths now, so that an unwritable directory is reported before the computation.
            self._staged_paths = {
                name: self._staging.reserve_temporary_file(path) for name, (path, _) in self._geopackage_tables.items()
            }
            for name, uri in self._destinations.items():
                if self._algorithm.parameterDefinition(name).type() == "folderDestination":
                    self._staged_paths[name] = self._staging.reserve_directory(Path(uri))
                elif is_file_path(uri) and name not in self._geopackage_tables:
                    self._staged_paths[name] = self._staging.reserve_file(Path(uri))
            rollback.pop_all()

    def __exit__(self, exception_type: type | None, *_: object) -> None:
        try:
            if exception_type is None:
                with ExitStack() as locks:
                    # A fixed order prevents deadlock between runs that share several files.
                    for path in sorted(self._geopackage_paths):
                        locks.enter_context(lock_geopackage(path))
                    # The user may have started editing during the run.
                    self._validate_not_being_edited()
                    # Commit tables before files: they fail more often, and no file has been replaced at that point.
                    for callback in self._commit_callbacks:
                        callback()
                    self._staging.commit_files()
        finally:
            self._commit_callbacks.clear()
            self._staging.discard_files()

    def _validate_not_being_edited(self) -> None:
        for name, destination in self._destinations.items():
            if table := find_geopackage_table(destination):
                validate_not_being_edited(name, *table)
            elif is_file_path(destination):
                validate_not_being_edited(name, Path(destination))
        for name, path in self._directory_files:
            validate_not_being_edited(name, path)

    def is_requested(self, name: str) -> bool:
        """Return whether the output `name` has a destination."""
        return name in self._destinations

    def get_staging_path(self, name: str) -> str:
        """Return the path to write the output `name` to, and record its result. Empty if it is not requested."""
        if name not in self._staged_paths:
            return ""
        self.results[name] = self._destinations[name]
        return str(self._staged_paths[name])

    def reserve_directory(self, name: str, file_names: Sequence[str]) -> Path:
        """Return the staging directory for `file_names` of the output `name`. Other existing files are kept."""
        for path in (self.get_destination_path(name) / file_name for file_name in file_names):
            validate_file_closed(path)
            validate_not_being_edited(name, path)
            self._directory_files.append((name, path))
            self.written_outputs.append(WrittenOutput(path))
        return Path(self.get_staging_path(name))

    def get_destination_path(self, name: str) -> Path:
        """Return the path that the output `name` has after the commit."""
        return Path(self._destinations[name])

    def style_raster(self, name: str, title: str, style: Style, is_visible: bool = True) -> None:
        """Save `style` with the staged raster `name`, and schedule its loading as the layer `title`."""
        layer = QgsRasterLayer(self.get_staging_path(name), title, "gdal", QgsRasterLayer.LayerOptions(False))
        save_style(layer, style, self._destinations[name])
        self._schedule_layer_loading(name, title, style, 0 if is_visible else -1, is_visible)

    def write_layer(
        self,
        name: str,
        title: str,
        features: "Features",
        style: Style | None = None,
        save_metadata: MetadataWriter | None = None,
    ) -> None:
        """Write `features` to the vector output `name`, if it is requested.

        Parameters
        ----------
        name : str
            The name of the sink parameter.
        title : str
            The name of the layer in the project.
        features : Features
            The rows. They are generated lazily, so an output that is not requested has no cost.
        style : callable or None
            Applied to the written layer, and saved as its default style.
        save_metadata : callable or None
            Called with the written layer and its destination.
        """
        if not self.is_requested(name):
            return
        sort_key = _LAYER_SORT_KEYS.get(QgsWkbTypes.geometryType(features.wkb_type), -1)
        uri = self._destinations[name]

        def finalise_layer(layer: Any) -> None:
            if save_metadata and layer is not None and layer.isValid():
                save_metadata(layer, uri)

        if name in self._geopackage_tables:
            self._create_writer(name).write_file(self.get_staging_path(name), features)
            self._geopackage_paths.add(self._geopackage_tables[name][0].resolve())
            self._commit_callbacks.append(partial(self._add_to_geopackage, name, title, style, finalise_layer))
        elif name in self._staged_paths:
            if features.wkb_type == Qgis.WkbType.NoGeometry:
                # Import assays has no geometry if it finds no coordinates, which is not known before the run.
                validate_format(name, uri, Content.TABLE)
            written_layer = self._create_writer(name).write_file(self.get_staging_path(name), features)
            style = None if written_layer is None else style
            save_style(written_layer, style, uri)
            finalise_layer(written_layer)
            if get_extension(uri) == "gpkg":
                self._geopackage_paths.add(Path(uri).resolve())
                self._commit_callbacks.append(
                    partial(self._add_to_geopackage_if_shared, name, title, style, finalise_layer)
                )
        elif uri.startswith("memory:"):
            self._write_unstaged_layer(name, features, style, finalise_layer)
        else:
            # A database table cannot be staged, so it is written during the commit, which cannot be cancelled.
            features = replace(features, batches=iter(list(features.batches)))
            self._commit_callbacks.append(partial(self._write_unstaged_layer, name, features, style, finalise_layer))
        self._commit_callbacks.append(partial(self._schedule_layer_loading, name, title, style, sort_key))

    def _create_writer(self, name: str) -> LayerWriter:
        create_options = getattr(self._parameters.get(name), "createOptions", {})
        return LayerWriter(self._algorithm, self._context, name, create_options)

    def _add_to_geopackage_if_shared(self, name: str, title: str, style: Style | None, finalise_layer: Style) -> None:
        """Add a table instead of replacing the file, if another run has written to it since this run started."""
        if table := find_geopackage_table(self._destinations[name]):
            self._geopackage_tables[name] = table
            self._add_to_geopackage(name, title, style, finalise_layer)
            for staged_file in list(self._staged_paths[name].parent.iterdir()):
                staged_file.unlink()

    def _add_to_geopackage(self, name: str, title: str, style: Style | None, finalise_layer: Style) -> None:
        """Copy the staged table of the output `name` into its GeoPackage, and save its style and metadata."""
        path, table = self._geopackage_tables[name]
        copy_table(self._staged_paths[name], path, table)
        self.results[name] = f"{path}|layername={table}"
        layer = QgsVectorLayer(self.results[name], title, "ogr", QgsVectorLayer.LayerOptions(False))
        save_style(layer, style, str(path))
        finalise_layer(layer)

    def _write_unstaged_layer(
        self, name: str, features: "Features", style: Style | None, finalise_layer: Style
    ) -> None:
        """Write `features` directly to a memory layer or a database table."""
        self.results[name] = self._create_writer(name).write_sink(self._destinations[name], features)[0]
        if style and (layer := QgsProcessingUtils.mapLayerFromString(self.results[name], self._context)):
            apply_style(layer, style)
            finalise_layer(layer)

    def _schedule_layer_loading(
        self, name: str, title: str, style: Style | None, sort_key: int, is_visible: bool = True
    ) -> None:
        """Record the output `name`, and have QGIS load it after the run if it has a destination project."""
        path, table_name = self._geopackage_tables.get(name) or (Path(self._destinations[name]), "")
        output = WrittenOutput(path, table_name, title, style)
        self.written_outputs.append(output)
        parameter_value = self._parameters.get(name)
        if (
            isinstance(parameter_value, QgsProcessingOutputLayerDefinition)
            and parameter_value.destinationProject is not None
        ):
            title = parameter_value.destinationName or title
            details = QgsProcessingContext.LayerDetails(
                find_user_title(output) or title, parameter_value.destinationProject, name
            )
            details.layerSortKey = sort_key
            details.forceName = True
            self._context.addLayerToLoadOnCompletion(self.results[name], details)
            post_processor = LayerPostProcessor(title, style, sort_key, is_visible, self._loaded_sort_keys)
            self._context.layerToLoadOnCompletionDetails(self.results[name]).setPostProcessor(post_processor)
