"""The QGIS project of a field package: its styled layers, and a form for new samples."""

from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtGui import QColor

from ...core.files.field_package import HILLSHADE, NEW_SAMPLES, PLAN_STATUS, PLANNED, STATUSES
from ...core.files.geopackages import count_rows_by_table
from ...core.symbology.colours import FIELD_COLOURS

# Layer titles by table name, from the top of the layer tree to the bottom.
LAYER_TITLES = {
    NEW_SAMPLES: "New samples",
    "sites": "Sites to sample",
    "targets": "Targets",
    "samples": "Samples",
    "occurrences": "Known occurrences",
    "outlines": "Target outlines",
    "tenement": "Tenement",
    "streams": "Streams",
    "ground": "Ground above",
    "pages": "Pages",
    "assays": "Assays on the sheets",
}
MEDIA = ("stream sediment", "soil", "rock", "pan concentrate", "till", "water")
# An atlas page shows only the sites, upstream areas and labels of its target.
_ON_ATLAS_PAGE_FILTER = """(@atlas_feature IS NULL OR "target" = attribute(@atlas_feature, 'target'))"""
PLANNED_FILTER = f"""coalesce("{PLAN_STATUS}", '') IN ('', '{PLANNED}')"""
_SITE_ON_ATLAS_PAGE_FILTER = f"""(@atlas_feature IS NULL OR ({_ON_ATLAS_PAGE_FILTER} AND {PLANNED_FILTER}))"""
# A new sample within this distance of a planned site, in metres, defaults to the site's id.
_MAX_SITE_DISTANCE = 50


def add_layers(project: core.QgsProject, path: Path) -> dict[str, Any]:
    """Add the tables of the GeoPackage at `path` to `project` as styled layers, and return them by table name.

    Paths are stored relative to the project, so that its directory can be moved.
    """
    project.setFilePathStorage(core.Qgis.FilePathType.Relative)
    row_counts = count_rows_by_table(path)
    layers: dict[str, Any] = {
        name: core.QgsVectorLayer(f"{path}|layername={name}", title, "ogr")
        for name, title in LAYER_TITLES.items()
        if row_counts.get(name) or name in (NEW_SAMPLES, "sites")
    }
    if row_counts.get(HILLSHADE):
        layers[HILLSHADE] = _create_hillshade_layer(path)
    for name, layer in layers.items():
        project.addMapLayer(layer, False)
        project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(name != "pages")
        if name != HILLSHADE:
            layer.setReadOnly(name not in (NEW_SAMPLES, "sites", "pages", "assays"))
    _apply_styles(layers)
    _add_form(layers[NEW_SAMPLES], layers["sites"])
    status_widget = core.QgsEditorWidgetSetup("ValueMap", {"map": [{status: status} for status in STATUSES]})
    layers["sites"].setEditorWidgetSetup(layers["sites"].fields().indexOf(PLAN_STATUS), status_widget)
    project.setCrs(layers["targets"].crs())
    project.viewSettings().setDefaultViewExtent(core.QgsReferencedRectangle(layers["pages"].extent(), project.crs()))
    labelling_settings = project.labelingEngineSettings()
    labelling_settings.setFlag(core.Qgis.LabelingFlag.UsePartialCandidates, False)
    project.setLabelingEngineSettings(labelling_settings)
    return layers


def create_text_format(
    size: float, is_bold: bool = False, colour: str = "#000000", has_buffer: bool = False
) -> core.QgsTextFormat:
    """Return a text format of `size` points, with a 0.6 mm buffer if `has_buffer`."""
    text_format = core.QgsTextFormat()
    text_format.setSize(size)
    text_format.setForcedBold(is_bold)
    text_format.setColor(QColor(colour))
    buffer = core.QgsTextBufferSettings()
    buffer.setEnabled(has_buffer)
    buffer.setSize(0.6)
    text_format.setBuffer(buffer)
    return text_format


def _create_hillshade_layer(path: Path) -> core.QgsRasterLayer:
    layer: Any = core.QgsRasterLayer(f"GPKG:{path}:{HILLSHADE}", "Hillshade", "gdal")
    layer.setRenderer(core.QgsSingleBandGrayRenderer(layer.dataProvider(), 1))
    layer.resampleFilter().setZoomedInResampler(core.QgsBilinearRasterResampler())
    return layer


def _create_marker_symbol(
    shape: str, size: float, fill_colour: str, outline_colour: str = "#222222", outline_width: float = 0.2
) -> Any:
    properties = {
        "name": shape,
        "size": size,
        "color": fill_colour,
        "outline_color": outline_colour,
        "outline_width": outline_width,
    }
    return core.QgsMarkerSymbol.createSimple({name: str(value) for name, value in properties.items()})


def _create_categorised_renderer(expression: str, *entries: tuple[Any, Any, str]) -> Any:
    """Return a renderer categorised by `expression`. Each of `entries` is (value, symbol, label)."""
    return core.QgsCategorizedSymbolRenderer(expression, [core.QgsRendererCategory(*entry) for entry in entries])


def _apply_styles(layers: dict[str, Any]) -> None:
    """Set the renderers, labels and display expressions of `layers`, which are keyed by table name."""
    colours = FIELD_COLOURS
    stream_symbol = core.QgsLineSymbol.createSimple({"color": "#3f8fd2", "capstyle": "round", "joinstyle": "round"})
    stream_width = core.QgsProperty.fromExpression('clamp(0.15, 0.3 + 0.2 * log10("upstream_km2"), 0.8)')
    stream_symbol.symbolLayer(0).setDataDefinedProperty(core.QgsSymbolLayer.Property.StrokeWidth, stream_width)
    symbols = {
        NEW_SAMPLES: _create_marker_symbol("diamond", 3, "#2ca02c"),
        "targets": _create_marker_symbol("circle", 3, colours["target"]),
        "occurrences": _create_marker_symbol("triangle", 2.6, colours["occurrence"], "#ffffff"),
        "outlines": core.QgsFillSymbol.createSimple(
            {"style": "no", "outline_color": colours["target"], "outline_width": "0.5"}
        ),
        "tenement": core.QgsFillSymbol.createSimple(
            {"style": "no", "outline_color": "#222222", "outline_width": "0.5", "outline_style": "dash dot"}
        ),
        "streams": stream_symbol,
        "ground": core.QgsFillSymbol.createSimple(
            {"color": f"#30{colours['ground'][1:]}", "outline_color": colours["ground"], "outline_width": "0.3"}
        ),
        "pages": core.QgsFillSymbol.createSimple({"style": "no"}),
    }
    for name in symbols.keys() & layers.keys():
        layers[name].setRenderer(core.QgsSingleSymbolRenderer(symbols[name]))
    site_categories = [
        (0, _create_marker_symbol("square", 2, colours["site"]), "Site to sample"),
        (1, _create_marker_symbol("square", 4, "0,0,0,0", colours["site"], 0.5), "Repeat"),
        (2, _create_marker_symbol("cross2", 1.6, "#777777", "#777777"), "Site not planned"),
    ]
    site_class = f"""if({PLANNED_FILTER}, "kind" IS 'repeat', 2)"""
    layers["sites"].setRenderer(_create_categorised_renderer(site_class, *site_categories))
    layers["samples"].setRenderer(
        _create_categorised_renderer(
            "anomalous",
            (1, _create_marker_symbol("circle", 2.4, colours["sample"]), "Anomalous sample"),
            (0, _create_marker_symbol("circle", 1.2, "#ffffff", "#555555"), "Other sample"),
        )
    )
    _set_visibility_expression(layers["sites"].renderer(), _SITE_ON_ATLAS_PAGE_FILTER)
    if "ground" in layers:
        _set_visibility_expression(layers["ground"].renderer(), _ON_ATLAS_PAGE_FILTER)
    site_label = 'if(@atlas_feature IS NULL, "site_id", substr("site_id", length("target") + 2))'
    _add_labels(
        layers["sites"],
        f"if({_SITE_ON_ATLAS_PAGE_FILTER}, {site_label}, NULL)",
        create_text_format(7, True, "#08457e", True),
        6,
    )
    _add_labels(
        layers["samples"],
        f'if({_ON_ATLAS_PAGE_FILTER}, "label", NULL)',
        create_text_format(7.5, False, "#7a0019", True),
        9,
    )
    _add_labels(layers["targets"], '"target"', create_text_format(9, True, has_buffer=True), 10)
    for name, field in (("sites", "site_id"), ("samples", "sample_id"), ("targets", "target")):
        layers[name].setDisplayExpression(f'"{field}"')


def _set_visibility_expression(renderer: Any, expression: str) -> None:
    for symbol in renderer.symbols(core.QgsRenderContext()):
        is_visible = core.QgsProperty.fromExpression(expression)
        symbol.symbolLayer(0).setDataDefinedProperty(core.QgsSymbolLayer.Property.LayerEnabled, is_visible)


def _add_labels(layer: Any, expression: str, text_format: core.QgsTextFormat, priority: int) -> None:
    """Label the points of `layer` with `expression`. `priority` ranges from 0 to 10."""
    label_settings = core.QgsPalLayerSettings()
    label_settings.fieldName = expression
    label_settings.isExpression = True
    label_settings.priority = priority
    label_settings.placement = core.Qgis.LabelPlacement.OrderedPositionsAroundPoint
    label_settings.offsetType = core.Qgis.LabelOffsetType.FromSymbolBounds
    label_settings.dist = 0.4
    label_settings.setFormat(text_format)
    label_settings.obstacleSettings().setFactor(2)
    # A high-priority label may be displaced to avoid overlaps, with a callout line to its point.
    label_settings.pointSettings().setMaximumDistance(20 if priority > 6 else 0)
    callout = core.QgsSimpleLineCallout()
    callout.setEnabled(True)
    callout.setMinimumLength(3)
    callout.lineSymbol().setWidth(0.15)
    label_settings.setCallout(callout)
    layer.setLabeling(core.QgsVectorLayerSimpleLabeling(label_settings))
    layer.setLabelsEnabled(True)


def _add_form(layer: Any, sites: Any) -> None:
    """Configure the attribute form of the new-samples `layer`. The default id is that of the nearest of `sites`."""
    get_field_index = layer.fields().indexOf
    nearest_site_expression = f"""overlay_nearest('{sites.id()}', "site_id", max_distance:={_MAX_SITE_DISTANCE})[0]"""
    layer.setDefaultValueDefinition(get_field_index("sample_id"), core.QgsDefaultValue(nearest_site_expression))
    layer.setDefaultValueDefinition(get_field_index("collected"), core.QgsDefaultValue("now()"))
    constraints = core.QgsFieldConstraints.Constraint
    for constraint in (constraints.ConstraintNotNull, constraints.ConstraintUnique):
        layer.setFieldConstraint(get_field_index("sample_id"), constraint)
    widgets: dict[str, tuple[str, dict]] = {
        "fid": ("Hidden", {}),
        "medium": ("ValueMap", {"map": [{medium: medium} for medium in MEDIA]}),
        "notes": ("TextEdit", {"IsMultiline": True}),
        "photo": ("ExternalResource", {"RelativeStorage": 1, "DocumentViewer": 1}),
    }
    for name, widget in widgets.items():
        layer.setEditorWidgetSetup(get_field_index(name), core.QgsEditorWidgetSetup(*widget))
    layer.setFieldAlias(get_field_index("sample_id"), "Id on the bag")
    layer.setDisplayExpression('"sample_id"')
