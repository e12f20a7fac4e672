"""The registry of the Explore panel's plot types: every `Plot` subclass that a module of this package defines."""

import inspect
import pkgutil
from functools import cache

from ...exploring.panel_state import PlotSettings
from ..base import Plot


@cache
def get_plot_types() -> dict[str, type[Plot]]:
    """Import this package's modules, and return their plot types by `key`, sorted by `order`."""
    plot_types: dict[str, type[Plot]] = {}
    for module_info in pkgutil.iter_modules(__path__, f"{__name__}."):
        # QGIS unloads a plugin's modules only if they were loaded through __import__, which importlib bypasses.
        module = __import__(module_info.name, fromlist=["__name__"])
        for _, member in inspect.getmembers(module, inspect.isclass):
            if member.__module__ == module_info.name and issubclass(member, Plot):
                registered = plot_types.setdefault(member.key, member)
                if registered is not member:
                    raise ValueError(f"Plot type key {member.key!r} is used by both {registered} and {member}.")
    return dict(sorted(plot_types.items(), key=lambda item: item[1].order))


def create_default_settings() -> tuple[PlotSettings, ...]:
    """Return the settings of the plots in a new panel."""
    return tuple(PlotSettings(key) for key, plot_type in get_plot_types().items() if plot_type.is_default)
