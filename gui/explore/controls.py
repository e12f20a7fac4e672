"""The panel's small widgets."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QSizePolicy, QToolButton

from ...core.symbology.colours import GREY


class FieldComboBox(QComboBox):
    """An editable combo box of names, which also accepts other text, such as a ratio.

    `name` is the committed text. `empty_label` is the item that represents the empty name.
    """

    name_changed = pyqtSignal()

    def __init__(self, tooltip: str, empty_label: str = "") -> None:
        super().__init__()
        self.name = ""
        self._empty_label = empty_label
        self.setToolTip(tooltip)
        self.setEditable(True)
        self.setMaxVisibleItems(25)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        # Autocompletion would change S to Sb.
        self.setCompleter(None)
        self.activated.connect(self._commit_text)
        self.lineEdit().editingFinished.connect(self._commit_text)

    def set_options(self, names: Sequence[str], current_name: str) -> None:
        """Set the items to `names` and select `current_name`, without emitting `name_changed`."""
        items = [self._empty_label] * bool(self._empty_label) + list(names)
        has_new_items = items != [self.itemText(index) for index in range(self.count())]
        if has_new_items:
            self.clear()
            self.addItems(items)
        # Preserve uncommitted text unless the options or the current name have changed.
        if has_new_items or current_name != self.name:
            self.setCurrentIndex(self.findText(current_name or self._empty_label))
            self.setEditText(current_name or self._empty_label)
        self.name = current_name

    def _commit_text(self) -> None:
        """Store the edited text in `name`, and emit `name_changed` if it differs."""
        name = self.currentText().strip()
        name = "" if name == self._empty_label else name
        if name != self.name:
            self.name = name
            self.name_changed.emit()


class ElidedLabel(QLabel):
    """One line of plain text that is elided to the available width. The tooltip has the full text."""

    def __init__(self) -> None:
        super().__init__()
        self._full_text = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_messages(self, *messages: str) -> None:
        """Show `messages` joined by spaces, and on separate lines in the tooltip."""
        self._full_text = " ".join(messages)
        self.setToolTip(format_tooltip(messages))
        self._update_elided_text()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._update_elided_text()

    def _update_elided_text(self) -> None:
        self.setText(self.fontMetrics().elidedText(self._full_text, Qt.TextElideMode.ElideRight, self.width()))


def format_tooltip(lines: Sequence[str]) -> str:
    """Return `lines` as rich text, escaped so that Qt does not interpret tags in a sample ID."""
    return f"<qt>{'<br>'.join(map(escape, lines))}</qt>" if lines else ""


def create_swatch_html(colour: str) -> str:
    """Return an HTML image of a legend dot in `colour`. Its outline keeps it visible on light and dark themes."""
    circle = f'<circle cx="6" cy="6" r="5" fill="{colour}" stroke="{GREY}"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="12" height="12">{circle}</svg>'
    return f'<img src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'


def create_tool_button(icon_name: str, tooltip: str, callback: Callable[[], Any]) -> QToolButton:
    """Return a button that calls `callback` without arguments. `icon_name` is a QGIS theme icon."""
    button = QToolButton()
    button.setIcon(QgsApplication.getThemeIcon(icon_name))
    button.setToolTip(tooltip)
    button.setAccessibleName(tooltip)
    button.setAutoRaise(True)
    button.clicked.connect(lambda: callback())
    return button
