"""Styles for output layers. A style is a function that sets the renderer and labels of a layer."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qgis import core
from qgis.PyQt.QtGui import QColor

from ..core.classification.settings import CLASS_NAMES
from ..core.symbology.colours import CATEGORY_COLOURS, CLASS_COLOURS, RAMP_COLOURS, TARGET_COLOUR
from ..core.targets.settings import STRENGTHS

if TYPE_CHECKING:
    from ..core.symbology.dots import DotClass

Style = Callable[[Any], None]
MAP_OPACITY = 0.65
# The ramp for error rasters, which distinguishes them from grade rasters.
GREYS = ("#ffffff", "#dedede", "#b5b5b5", "#888888", "#555555", "#222222")


def create_raster_style(
    legend_classes: Sequence[tuple[float, int, str]], colours: Sequence[str] = RAMP_COLOURS
) -> Style:
    """Return a semi-transparent style for a raster's first band, with the same colours as the reports.

    Each of `legend_classes` is an upper limit, an index into `colours`, and a label.
    """

    def apply_style(layer: Any) -> None:
        ramp = core.QgsColorRampShader(type=core.Qgis.ShaderInterpolationMethod.Discrete)
        ramp.setColorRampItemList(
            [ramp.ColorRampItem(limit, QColor(colours[index]), label) for limit, index, label in legend_classes]
        )
        shader = core.QgsRasterShader()
        shader.setRasterShaderFunction(ramp)
        renderer = core.QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
        renderer.setOpacity(MAP_OPACITY)
        layer.setRenderer(renderer)

    return apply_style


def _create_marker_symbol(colour: str, size: float, shape: str = "circle") -> Any:
    return core.QgsMarkerSymbol.createSimple(
        {"name": shape, "color": colour, "size": str(size), "outline_color": "#333333", "outline_width": "0.12"}
    )


def create_marker_style(colour: str, size: float, shape: str = "circle") -> Style:
    """Return a style that draws every point with one marker of `size` millimetres."""
    return lambda layer: layer.setRenderer(core.QgsSingleSymbolRenderer(_create_marker_symbol(colour, size, shape)))


def _create_point_style(create_renderer: Callable[[], Any]) -> Style:
    """Return a style that applies the result of `create_renderer` to point layers, and ignores other layers."""

    def apply_style(layer: Any) -> None:
        if layer.geometryType() == core.Qgis.GeometryType.Point:
            renderer = create_renderer()
            # Draw in ascending order, so that high values are on top.
            renderer.setOrderBy(
                core.QgsFeatureRequest.OrderBy([core.QgsFeatureRequest.OrderByClause(renderer.classAttribute(), True)])
            )
            renderer.setOrderByEnabled(True)
            layer.setRenderer(renderer)

    return apply_style


def create_category_style(field_name: str, entries: Sequence[tuple[object, str, float, str]]) -> Style:
    """Return a point style categorised by `field_name`. Each of `entries` is (value, colour, size, label)."""
    return _create_point_style(
        lambda: core.QgsCategorizedSymbolRenderer(
            field_name,
            [
                core.QgsRendererCategory(value, _create_marker_symbol(colour, size), label)
                for value, colour, size, label in entries
            ],
        )
    )


def create_class_style(field_name: str, values: Sequence[object] = (1, 2, 3, 4)) -> Style:
    """Return a point style for the four anomaly classes, or a categorical one if `values` has other labels."""
    if set(values) <= {1, 2, 3, 4}:
        return create_category_style(
            field_name,
            [
                (index + 1, CLASS_COLOURS[index], (0.8, 1.1, 1.6, 2.2)[index], name)
                for index, name in enumerate(CLASS_NAMES)
            ],
        )
    return create_category_style(
        field_name,
        [
            (value, CATEGORY_COLOURS[index % len(CATEGORY_COLOURS)], 1.8, str(value))
            for index, value in enumerate(values)
        ],
    )


def create_dot_style(expression: str, classes: Sequence["DotClass"], non_detect_value: float | None) -> Style:
    """Return a graduated point style. Points with `non_detect_value`, unless it is None, are drawn hollow."""

    def create_renderer() -> Any:
        ranges = [
            core.QgsRendererRange(low, high, _create_marker_symbol(colour, size), label)
            for low, high, colour, size, label in classes
        ]
        if non_detect_value is not None:
            hollow_symbol = _create_marker_symbol(
                "0,0,0,0", min((dot_class.size for dot_class in classes), default=1.2)
            )
            ranges.insert(0, core.QgsRendererRange(non_detect_value, non_detect_value, hollow_symbol, "not detected"))
        return core.QgsGraduatedSymbolRenderer(expression, ranges)

    return _create_point_style(create_renderer)


def create_polygon_style(field_name: str, colours: Mapping[str, str]) -> Style:
    """Return a semi-transparent fill style. `colours` maps each value of `field_name` to a colour."""

    def apply_style(layer: Any) -> None:
        categories = [
            core.QgsRendererCategory(
                value, core.QgsFillSymbol.createSimple({"color": colour, "outline_style": "no"}), value
            )
            for value, colour in colours.items()
        ]
        layer.setRenderer(core.QgsCategorizedSymbolRenderer(field_name, categories))
        layer.setOpacity(MAP_OPACITY)

    return apply_style


def _create_outline_symbol(colour: str, width: float, line_style: str = "solid") -> Any:
    return core.QgsFillSymbol.createSimple(
        {"style": "no", "outline_color": colour, "outline_width": str(width), "outline_style": line_style}
    )


def apply_catchment_style(layer: Any) -> None:
    """Draw `layer` as outlines, which are dashed for flagged catchments."""
    categories = [
        core.QgsRendererCategory(1, _create_outline_symbol("#0072b2", 0.35, "dash"), "flagged"),
        core.QgsRendererCategory(0, _create_outline_symbol("#555555", 0.15), "catchment"),
    ]
    layer.setRenderer(core.QgsCategorizedSymbolRenderer('if(length("flag") > 0, 1, 0)', categories))


def apply_target_style(layer: Any) -> None:
    """Draw `layer` as outlines whose width increases with strength, and label the top 20 ranks.

    Targets at a known occurrence are dark grey.
    """
    has_status = layer.fields().lookupField("status") >= 0
    colours = {", new": TARGET_COLOUR, ", known": "#222222"} if has_status else {"": TARGET_COLOUR}
    categories = [
        core.QgsRendererCategory(strength + status, _create_outline_symbol(colour, width), strength + status)
        for status, colour in colours.items()
        for strength, width in zip(STRENGTHS, (0.8, 0.45, 0.15), strict=True)
    ]
    expression = "strength || ', ' || status" if has_status else "strength"
    layer.setRenderer(core.QgsCategorizedSymbolRenderer(expression, categories))
    text_buffer = core.QgsTextBufferSettings()
    text_format = core.QgsTextFormat()
    label_settings = core.QgsPalLayerSettings()
    text_buffer.setEnabled(True)
    text_format.setBuffer(text_buffer)
    text_format.setForcedBold(True)
    label_settings.setFormat(text_format)
    label_settings.fieldName = 'if("rank" <= 20, "rank", NULL)'
    label_settings.isExpression = True
    layer.setLabeling(core.QgsVectorLayerSimpleLabeling(label_settings))
    layer.setLabelsEnabled(True)
