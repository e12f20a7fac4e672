"""The Processing provider, which registers the algorithms and the bundled models."""

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..layers.format_table import Content, list_extensions
from .catchments import Catchments
from .checkinstallation import CheckInstallation
from .checkquality import CheckQuality
from .classifysamples import ClassifySamples
from .components import Components
from .demosurvey import DemoSurvey
from .fieldpackage import FieldPackage
from .finddomains import FindDomains
from .findoutliers import FindOutliers
from .groupelements import GroupElements
from .idw import Idw
from .importassays import ImportAssays
from .krige import Krige
from .labelsamples import LabelSamples
from .learnoccurrences import LearnOccurrences
from .levelassays import LevelAssays
from .mapanomalies import MapAnomalies
from .mapelement import MapElement
from .ranktargets import RankTargets
from .successrate import SuccessRate
from .summarise import Summarise
from .support.algorithm import ICON_PATH, PLUGIN_DIRECTORY
from .transform import Transform

ALGORITHMS = (
    *(ImportAssays, MapElement, MapAnomalies, FieldPackage),
    *(CheckQuality, LevelAssays),
    *(Summarise, FindDomains, GroupElements, Components, FindOutliers),
    *(Krige, Idw, Catchments, LearnOccurrences),
    *(RankTargets, SuccessRate),
    *(Transform, LabelSamples, ClassifySamples),
    *(CheckInstallation, DemoSurvey),
)


class BundledModel(QgsProcessingModelAlgorithm):
    """A model whose id is its file's stem. The default id is the title, whose spaces need quoting in a shell."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.fromFile(str(path))

    def name(self) -> str:
        return self._path.stem

    def createInstance(self) -> "BundledModel":
        return BundledModel(self._path)


class Provider(QgsProcessingProvider):
    """GeoHawk's entry in the Processing Toolbox."""

    _is_registered = False

    def id(self) -> str:
        return "geohawk"

    def name(self) -> str:
        return "GeoHawk"

    def icon(self) -> QIcon:
        return QIcon(ICON_PATH)

    def svgIconPath(self) -> str:
        return ICON_PATH

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return list_extensions()

    def supportedOutputTableExtensions(self) -> list[str]:
        return list_extensions(Content.TABLE)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """Return (driver, extension) pairs. QGIS 4 calls this instead of `supportedOutputRasterLayerExtensions`."""
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]

    def loadAlgorithms(self) -> None:
        for algorithm_class in ALGORITHMS:
            self.addAlgorithm(algorithm_class())
        if self._is_registered:
            self.add_models()

    def add_models(self) -> None:
        """Add the bundled models. Register the provider first: a model resolves its steps in the registry."""
        self._is_registered = True
        for path in sorted((PLUGIN_DIRECTORY / "models").glob("*.model3")):
            self.addAlgorithm(BundledModel(path))
        self.algorithmsLoaded.emit()
