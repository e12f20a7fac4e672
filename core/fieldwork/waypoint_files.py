"""GPX for a GPS, and KMZ for Google Earth. Positions are longitude and latitude."""

import html
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Only written here, never parsed.
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405

from ..records import deduplicate_names
from ..spatial.geometry import Geometry
from ..symbology.colours import FIELD_COLOURS

# Symbol names of Garmin receivers.
_GARMIN_SYMBOLS = {"target": "Flag, Red", "sample": "Pin, Red", "site": "Flag, Blue", "occurrence": "Mine"}
_ICON_PATH = "files/marker.png"
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Waypoint:
    """A named position in WGS 84."""

    name: str
    description: str
    kind: str  # A key of `FIELD_COLOURS`.
    longitude: float
    latitude: float


def write_gpx(path: str | Path, waypoints: Sequence[Waypoint]) -> None:
    """Write `waypoints` as GPX 1.1, with a numeric suffix on any duplicate name."""
    root = Element("gpx", version="1.1", creator="GeoHawk", xmlns="http://www.topografix.com/GPX/1/1")
    # A receiver keeps only one waypoint of each name.
    for point, name in zip(waypoints, deduplicate_names([point.name for point in waypoints]), strict=True):
        node = SubElement(root, "wpt", lat=f"{point.latitude:.7f}", lon=f"{point.longitude:.7f}")
        texts = {"name": name, "cmt": point.description, "desc": point.description}
        _add_text_elements(node, texts | {"sym": _GARMIN_SYMBOLS[point.kind], "type": point.kind})
    Path(path).write_bytes(_serialise_xml(root))


def write_kmz(
    path: str | Path,
    points: Mapping[str, Sequence[Waypoint]],
    areas: Mapping[str, tuple[str, Sequence[tuple[str, Geometry]]]],
) -> None:
    """Write a KMZ file with a KML folder for each key of `points` and `areas`.

    Each value of `areas` is a waypoint kind, which selects the style, and a sequence of named polygons.
    """
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add_text_elements(SubElement(root, "Document"), {"name": "Targets and follow-up sites"})
    for kind, colour in FIELD_COLOURS.items():
        _add_style(document, kind, colour)
    for title, waypoints in points.items():
        container = _add_text_elements(SubElement(document, "Folder"), {"name": title})
        for point in waypoints:
            # Google Earth renders a description as HTML.
            placemark = _add_placemark(container, point.name, html.escape(point.description, quote=False), point.kind)
            _add_text_elements(
                SubElement(placemark, "Point"),
                {"coordinates": _format_coordinates([(point.longitude, point.latitude)])},
            )
    for title, (kind, shapes) in areas.items():
        container = _add_text_elements(SubElement(document, "Folder"), {"name": title})
        for name, shape in shapes:
            _add_polygons(_add_placemark(container, name, title, kind), shape)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", _serialise_xml(root))
        archive.writestr(_ICON_PATH, _draw_icon())


def _draw_icon() -> bytes:
    """Return a white disc as a PNG. KML multiplies the icon's colour by the style's."""
    from PIL import Image, ImageDraw

    image = Image.new("RGBA", (64, 64))
    ImageDraw.Draw(image).ellipse((8, 8, 56, 56), fill="white", outline="black", width=4)
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def _add_text_elements(parent: Element, children: Mapping[str, str]) -> Element:
    for tag, text in children.items():
        SubElement(parent, tag).text = _INVALID_XML_CHARACTERS.sub(" ", text)
    return parent


def _add_style(document: Element, kind: str, colour: str) -> None:
    """Append the style `kind` to `document`. KML orders a colour as opacity, blue, green and red."""
    bgr = colour[5:7] + colour[3:5] + colour[1:3]
    scale = "1.2" if kind == "target" else "0.7"
    style = SubElement(document, "Style", id=kind)
    icon_style = _add_text_elements(SubElement(style, "IconStyle"), {"color": f"ff{bgr}", "scale": scale})
    _add_text_elements(SubElement(icon_style, "Icon"), {"href": _ICON_PATH})
    _add_text_elements(SubElement(style, "LabelStyle"), {"scale": scale})
    _add_text_elements(SubElement(style, "LineStyle"), {"color": f"ff{bgr}", "width": "2"})
    _add_text_elements(SubElement(style, "PolyStyle"), {"color": f"30{bgr}", "fill": str(int(kind != "occurrence"))})


def _add_placemark(container: Element, name: str, description: str, kind: str) -> Element:
    return _add_text_elements(
        SubElement(container, "Placemark"), {"name": name, "description": description, "styleUrl": f"#{kind}"}
    )


def _add_polygons(placemark: Element, shape: Geometry) -> None:
    parts = SubElement(placemark, "MultiGeometry")
    for rings in shape.polygons:
        polygon = SubElement(parts, "Polygon")
        for i, ring in enumerate(rings):
            boundary = SubElement(polygon, "innerBoundaryIs" if i else "outerBoundaryIs")
            _add_text_elements(SubElement(boundary, "LinearRing"), {"coordinates": _format_coordinates(ring)})


def _format_coordinates(points: Iterable) -> str:
    return " ".join(f"{longitude:.7f},{latitude:.7f}" for longitude, latitude in points)


def _serialise_xml(root: Element) -> bytes:
    return tostring(root, encoding="utf-8", xml_declaration=True)
