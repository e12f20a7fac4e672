"""GeoHawk's additions to the QGIS desktop. Never loaded by qgis_process."""
