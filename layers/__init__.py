"""Reading, writing and styling of QGIS layers, shared by the algorithms and the GUI."""
