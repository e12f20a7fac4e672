"""GeoHawk: geochemical anomaly maps and ranked targets. `geohawk.core` does not require QGIS."""

from typing import Any


def classFactory(iface: object) -> Any:
    """Return the plugin. The import is deferred, so that this package can be imported without QGIS."""
    from .plugin import Plugin

    return Plugin()
