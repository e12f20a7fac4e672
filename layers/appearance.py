"""A layer's name and style, in the project and on disk. A re-run replaces them only if the user has not."""

import hashlib
from pathlib import Path
from typing import Any

from qgis.core import QgsRasterLayer

from ..core.files.geopackages import GEOHAWK_STYLE_NAME, has_user_style
from .styles import Style

_TITLE_PROPERTY = "geohawk/title"
_LEGEND_PROPERTY = "geohawk/legend"


def apply_style(layer: Any, style: Style) -> None:
    """Apply `style` to `layer`, and record a checksum of its legend, by which later changes are detected."""
    style(layer)
    layer.setCustomProperty(_LEGEND_PROPERTY, _compute_legend_checksum(layer))


def save_style(layer: Any, style: Style | None, destination: str) -> None:
    """Apply `style` to `layer` and save it as the default, in its GeoPackage or a .qml file.

    `destination` is the path of the layer's file after the commit. A style that the user saved is never replaced.
    """
    if style is None or not layer.isValid() or not layer.isSpatial():
        return
    apply_style(layer, style)
    path, _, table_name = layer.source().partition("|layername=")
    if path.lower().endswith(".gpkg"):
        # QGIS 3.44 renamed the method.
        save_to_database = getattr(layer, "saveStyleToDatabaseV2", layer.saveStyleToDatabase)
        save_to_database(GEOHAWK_STYLE_NAME, "", not has_user_style(Path(path), table_name), "")
    elif layer.providerType() in ("ogr", "gdal") and _can_overwrite_style(Path(destination).with_suffix(".qml"), layer):
        style_path = Path(path).with_suffix(".qml")
        layer.saveNamedStyle(str(style_path))
        content = style_path.read_bytes()
        style_path.write_bytes(content + _create_checksum_comment(content))


def record_title(layer: Any, title: str) -> None:
    """Store `title` as the name that a run assigned to `layer`, so that later renaming is detected."""
    layer.setCustomProperty(_TITLE_PROPERTY, title)


def get_recorded_title(layer: Any) -> str:
    """Return the name that a run assigned to `layer`, or an empty string if the user added it."""
    return layer.customProperty(_TITLE_PROPERTY) or ""


def has_recorded_style(layer: Any) -> bool:
    """Return whether `apply_style` has been called on `layer`."""
    return bool(layer.customProperty(_LEGEND_PROPERTY))


def is_restyled(layer: Any) -> bool:
    """Return whether the legend of `layer` has changed since `apply_style` was called on it."""
    return has_recorded_style(layer) and layer.customProperty(_LEGEND_PROPERTY) != _compute_legend_checksum(layer)


def _compute_legend_checksum(layer: Any) -> str:
    """Return the SHA-256 digest of the legend's labels and colours."""
    renderer = layer.renderer()
    if renderer is None:
        entries = []
    elif isinstance(layer, QgsRasterLayer):
        entries = [(label, colour.name()) for label, colour in renderer.legendSymbologyItems()]
    else:
        items = [item for item in renderer.legendSymbolItems() if item.symbol()]
        entries = [(item.label(), item.symbol().color().name()) for item in items]
    return hashlib.sha256(ascii(entries).encode()).hexdigest()


def _can_overwrite_style(style_path: Path, layer: Any) -> bool:
    """Return whether `style_path` is absent, or is an unmodified GeoHawk style for the same type of layer.

    The type matters because survey.tif and survey.shp share survey.qml.
    """
    if not style_path.exists():
        return True
    content = style_path.read_bytes()
    comment_length = len(_create_checksum_comment(b""))
    is_same_layer_type = (b"<rasterrenderer" in content) == (layer.providerType() == "gdal")
    return is_same_layer_type and content[-comment_length:] == _create_checksum_comment(content[:-comment_length])


def _create_checksum_comment(content: bytes) -> bytes:
    return f"<!-- GeoHawk {hashlib.sha256(content).hexdigest()} -->\n".encode()
