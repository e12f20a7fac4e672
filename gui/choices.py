"""A combo box that shows descriptive labels for a parameter whose values are the short keys used in scripts."""

from functools import partial
from typing import Any

from processing.gui.wrappers import dialogTypes
from qgis.gui import QgsGui, QgsProcessingGui
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QComboBox


class WordedChoice:
    """A factory that returns QGIS's standard widget wrapper, and relabels its options once the dialog is built.

    A wrapper written in Python cannot be created through QGIS's registry, which discards the Python subclass.
    """

    def __new__(cls, parameter: Any, dialog: Any, row: int = 0, column: int = 0) -> Any:
        label_by_option = dict(zip(parameter.options(), parameter.metadata()["words"], strict=True))
        QTimer.singleShot(0, partial(_relabel_options, dialog, label_by_option))
        registry = QgsGui.processingGuiRegistry()
        dialog_class_name = type(dialog).__name__
        wrapper: Any
        if dialog_class_name == "ModelerParametersDialog":
            wrapper = registry.createModelerParameterWidget(dialog.model, dialog.childId, parameter, dialog.context)
        else:
            default_type = QgsProcessingGui.WidgetType.Standard
            wrapper = registry.createParameterWidgetWrapper(parameter, dialogTypes.get(dialog_class_name, default_type))
        wrapper.setDialog(dialog)
        return wrapper


def _relabel_options(dialog: Any, label_by_option: dict[str, str]) -> None:
    """Set the item texts of each combo box in `dialog` that contains every option in `label_by_option`."""
    for combo in [] if sip.isdeleted(dialog) else dialog.findChildren(QComboBox):
        indices = [combo.findData(option) for option in label_by_option]
        if min(indices) >= 0:
            for index, label in zip(indices, label_by_option.values(), strict=True):
                combo.setItemText(index, label)
