"""The Processing algorithms, one per module. Heavy imports are deferred to `execute`, to keep QGIS's startup fast."""
