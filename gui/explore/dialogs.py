"""The dialogs that save a plot and a group of samples."""

import re
from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLabel,
    QLineEdit,
    QWidget,
)

from ...core.errors import GeoHawkError
from ...core.formatting import format_count
from ...layers.groups import save_group

SUFFIX_BY_FILTER = {"PNG (*.png)": "png", "SVG (*.svg)": "svg", "PDF (*.pdf)": "pdf"}


def prompt_for_image_path(parent: QWidget, name_parts: Sequence[str]) -> str:
    """Return the path chosen in a save dialog, or "" if cancelled. `name_parts` form the default file name."""
    directory = Path(QgsProject.instance().absolutePath() or Path.home())
    file_name = re.sub(r"\W+", "-", " ".join(name_parts))
    dialog = QFileDialog(parent, "Save the Plot", str(directory / file_name), ";;".join(SUFFIX_BY_FILTER))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("png")
    dialog.filterSelected.connect(lambda name_filter: dialog.setDefaultSuffix(SUFFIX_BY_FILTER[name_filter]))
    path = dialog.selectedFiles()[0] if dialog.exec() else ""
    dialog.deleteLater()
    return path


class GroupDialog(QDialog):
    """A dialog that saves the selection of `layer` as a named group. It stays open if saving fails."""

    def __init__(self, parent: QWidget, layer: QgsVectorLayer, field_names: Sequence[str]) -> None:
        super().__init__(parent)
        self.saved_field_name = ""
        self._layer = layer
        self.setWindowTitle(f"Save {format_count(layer.selectedFeatureCount(), 'Sample')} as a Group")
        self.name_edit = QLineEdit()
        self.field_combo = QComboBox()
        self.field_combo.setEditable(True)
        self.field_combo.addItems(field_names)
        self.message_label = QLabel("This is an ordinary edit: undo it, or keep it with Save Layer Edits.")
        self.message_label.setTextFormat(Qt.TextFormat.PlainText)
        self.message_label.setWordWrap(True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self._save_group)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Name", self.name_edit)
        form.addRow("In the field", self.field_combo)
        form.addRow(self.message_label)
        form.addRow(buttons)

    def _save_group(self) -> None:
        try:
            self.saved_field_name = save_group(self._layer, self.field_combo.currentText(), self.name_edit.text())
        except GeoHawkError as error:
            self.message_label.setText(str(error))
        else:
            self.accept()
