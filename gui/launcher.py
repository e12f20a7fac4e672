"""The toolbar button and menu entry of the Explore panel, which is loaded only when it is opened."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis import utils
from qgis.core import QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from ..core.dependencies import REQUIRED_MODULES, validate_dependencies
from ..core.errors import GeoHawkError

if TYPE_CHECKING:
    from .explore.panel import ExplorePanel

iface: Any = utils.iface
MENU_TITLE = "&GeoHawk"
ICON_PATH = Path(__file__).parents[1] / "icons" / "explore.svg"
# The scope and keys of the entries that are stored in a project.
_PROJECT_SCOPE = "GeoHawk"
_PANEL_STATE_KEY = "explore/arrangement"
_IS_OPEN_KEY = "explore/open"


class PanelLauncher:
    """The owner of the Explore action and panel, which saves and restores the panel's state with the project."""

    def __init__(self) -> None:
        self._project: Any = QgsProject.instance()
        self._panel: ExplorePanel | None = None
        self._action = QAction(QIcon(str(ICON_PATH)), "Explore Samples", iface.mainWindow())
        self._action.setObjectName("GeoHawkExploreAction")
        self._action.setToolTip("GeoHawk: explore samples in plots that are linked to the map")
        self._action.setCheckable(True)
        self._action.triggered.connect(self._toggle_panel)
        iface.addToolBarIcon(self._action)
        iface.addPluginToMenu(MENU_TITLE, self._action)
        self._connections = [
            (self._project.readProject, self._restore_state),
            (self._project.writeProject, self._save_state),
            (self._project.cleared, self._reset_state),
        ]
        for signal, slot in self._connections:
            signal.connect(slot)
        if self._project.fileName():
            self._restore_state()

    def unload_gui(self) -> None:
        """Disconnect from the project, and delete the action and the panel."""
        for signal, slot in self._connections:
            signal.disconnect(slot)
        iface.removePluginMenu(MENU_TITLE, self._action)
        iface.removeToolBarIcon(self._action)
        if self._panel is not None:
            self._panel.release_resources()
            iface.removeDockWidget(self._panel)
            sip.delete(self._panel)
            self._panel = None
        sip.delete(self._action)

    def _toggle_panel(self) -> None:
        """Hide the panel if it is visible. Otherwise show it, raising it if it is tabbed behind another dock."""
        self._set_panel_visible(self._panel is None or not self._panel.isUserVisible())

    def _set_panel_visible(self, is_visible: bool) -> None:
        """Show or hide the panel. It is created when first shown, unless a required module is missing."""
        if self._panel is None and is_visible:
            try:
                validate_dependencies(*REQUIRED_MODULES)
            except GeoHawkError as error:
                self._action.setChecked(False)
                iface.messageBar().pushWarning("GeoHawk", str(error))
                return
            from .explore.panel import ExplorePanel

            self._panel = ExplorePanel()
            self._panel.restore_state(self._project.readEntry(_PROJECT_SCOPE, _PANEL_STATE_KEY)[0])
            self._panel.openedStateChanged.connect(self._action.setChecked)
            # As a tab, the panel has the full height. Stacked under the Results Viewer, its plots would be hidden.
            iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self._panel, raiseTab=True)
        if self._panel is not None:
            self._panel.setUserVisible(is_visible)
        self._action.setChecked(is_visible)

    def _save_state(self) -> None:
        if self._panel is not None:
            self._project.writeEntry(_PROJECT_SCOPE, _PANEL_STATE_KEY, self._panel.state.to_json())
            self._project.writeEntryBool(_PROJECT_SCOPE, _IS_OPEN_KEY, not self._panel.isHidden())

    def _restore_state(self) -> None:
        if self._panel is not None:
            self._panel.restore_state(self._project.readEntry(_PROJECT_SCOPE, _PANEL_STATE_KEY)[0])
        if self._project.readBoolEntry(_PROJECT_SCOPE, _IS_OPEN_KEY, False)[0]:
            self._set_panel_visible(True)

    def _reset_state(self) -> None:
        if self._panel is not None:
            self._panel.restore_state("")
