"""Settings of the log-ratio methods."""

TRANSFORMS = ("clr", "ilr", "alr", "log")
DEFAULT_CONFIDENCE = 0.975
