"""The Explore panel's settings. The field names are JSON keys in users' projects, so they must not change."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

MAX_PLOTS = 6


@dataclass(frozen=True)
class PlotSettings:
    """The settings of one plot. Variables that `kind` does not use are kept, in case `kind` is changed back."""

    kind: str  # The key of a plot type.
    variables: tuple[str, ...] = ("", "", "")
    logs: tuple[bool | None, ...] = (None, None)  # None for the plot type's default.
    group: str = ""  # For plot types with a group field; empty to use the colour groups.


@dataclass(frozen=True)
class PanelState:
    """The panel's layer, colour variable and plots."""

    layer: str = ""  # The layer's ID.
    colour: str = ""  # A field or a variable; empty for the layer's symbology.
    views: tuple[PlotSettings, ...] = ()  # Empty for the default plots.

    def to_json(self) -> str:
        """Return the state as the JSON text that is stored in a project."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str, plot_keys: Sequence[str]) -> "PanelState":
        """Parse `text`, omitting plots whose kind is not in `plot_keys`.

        Invalid `text` returns the default state, so that it cannot stop a project from opening.

        >>> PanelState.from_json(PanelState("soils").to_json(), []) == PanelState("soils")
        True
        """
        try:
            stored = json.loads(text)
            views = tuple(_parse_plot_settings(entry) for entry in stored["views"] if entry["kind"] in plot_keys)
            return cls(str(stored["layer"]), str(stored["colour"]), views[:MAX_PLOTS])
        except (ValueError, KeyError, TypeError, AttributeError):
            return cls()


def _parse_plot_settings(stored: dict) -> PlotSettings:
    first, second, third = map(str, stored["variables"])
    is_x_log, is_y_log = stored["logs"]
    return PlotSettings(stored["kind"], (first, second, third), (is_x_log, is_y_log), str(stored["group"]))
