"""The plugin object that QGIS loads."""

from collections.abc import Callable

from qgis.core import QgsApplication

from .algorithms.provider import Provider
from .core.dependencies import add_packages_to_path, get_package_directory


class Plugin:
    """The lifecycle of the Processing provider and the desktop GUI. `qgis_process` calls only `initProcessing`."""

    def __init__(self) -> None:
        self.provider: Provider | None = None
        self._cleanup_callbacks: list[Callable[[], None]] = []

    def initProcessing(self) -> None:
        if self.provider is None:
            add_packages_to_path(get_package_directory(QgsApplication.qgisSettingsDirPath()))
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.add_models()

    def initGui(self) -> None:
        from .gui.launcher import PanelLauncher
        from .gui.modeler import add_menu_entry

        self.initProcessing()
        self._cleanup_callbacks = [add_menu_entry(), PanelLauncher().unload_gui]

    def unload(self) -> None:
        for callback in self._cleanup_callbacks:
            callback()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider = None
        self._cleanup_callbacks = []
