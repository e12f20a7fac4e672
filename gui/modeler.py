"""A Toolbox context menu entry that opens GeoHawk's models. QGIS provides one only for user models."""

from collections.abc import Callable
from typing import Any

from qgis import gui
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm

ACTION_TITLE = "Open a Copy in the Modeler…"
PROVIDER_ID = "geohawk"


def add_menu_entry() -> Callable[[], None]:
    """Register the menu entry, and return a function that removes it.

    QGIS 4.4 has a native class for such entries, and deprecates the Processing plugin's class.
    """
    base_class = getattr(gui, "QgsProcessingToolboxContextAction", None)
    return _add_to_registry(base_class) if base_class else _add_to_processing()


def _add_to_registry(base_class: Any) -> Callable[[], None]:
    """Register a subclass of `base_class` with QGIS's GUI registry, and return a function that removes it."""

    class OpenInModeler(base_class):
        def isCompatibleWithAlgorithm(self, provider: str, name: str) -> bool:
            return _find_model(provider, name) is not None

        def trigger(self, context: Any) -> None:
            _open_copy(_find_model(context.providerId(), context.algorithmName()))

    registry: Any = gui.QgsGui.processingGuiRegistry()
    registry.registerProviderToolboxContextAction(PROVIDER_ID, OpenInModeler(ACTION_TITLE))
    return lambda: registry.deregisterProviderToolboxContextActions(PROVIDER_ID)


def _add_to_processing() -> Callable[[], None]:
    """Register the entry with the Processing plugin, and return a function that removes it."""
    from processing.gui.ContextAction import ContextAction
    from processing.gui.ProviderActions import ProviderContextMenuActions

    class OpenInModeler(ContextAction):
        def isEnabled(self) -> bool:
            return (
                isinstance(self.itemData, QgsProcessingModelAlgorithm) and self.itemData.provider().id() == PROVIDER_ID
            )

        def execute(self) -> None:
            _open_copy(self.itemData)

    action = OpenInModeler()
    action.name = ACTION_TITLE
    ProviderContextMenuActions.registerProviderContextMenuActions([action])
    return lambda: ProviderContextMenuActions.deregisterProviderContextMenuActions([action])


def _find_model(provider: str, name: str) -> QgsProcessingModelAlgorithm | None:
    """Return the algorithm `provider`:`name` if it is one of GeoHawk's models, and otherwise None."""
    algorithm = QgsApplication.processingRegistry().algorithmById(f"{provider}:{name}")
    return algorithm if provider == PROVIDER_ID and isinstance(algorithm, QgsProcessingModelAlgorithm) else None


def _open_copy(model: Any) -> None:
    from processing.modeler.ModelerDialog import ModelerDialog

    model_copy = QgsProcessingModelAlgorithm()
    model_copy.loadVariant(model.toVariant())
    ModelerDialog.create(model_copy).show()
