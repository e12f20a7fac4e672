"""The colours of maps and charts."""

GREY = "#8a8a8a"
# The colour-blind-safe palette of Okabe and Ito comes first. Black and the selection yellow are excluded.
CATEGORY_COLOURS = """#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #882255 #999933 #7b5fd0 #8c564b
#44aa99 #ee8866 #117733 #aa4499 #b5bd61 #aec7e8 #f7b6d2 #c49c94 #98df8a #c5b0d5""".split()
DOT_PERCENTILES = (50, 75, 90, 95, 98)
# Light to dark, so that the order is visible with colour blindness and in greyscale. One more than DOT_PERCENTILES.
RAMP_COLOURS = ("#eeece1", "#fde49a", "#fdb462", "#ec7034", "#c22f48", "#55106b")
CLASS_COLOURS = ("#c9c9c9", RAMP_COLOURS[2], RAMP_COLOURS[4], RAMP_COLOURS[5])
TARGET_COLOUR = "#0a84c6"
# Targets are not blue here, because blue denotes water on a field map.
FIELD_COLOURS = {
    "target": "#d6278f",
    "sample": "#e31a1c",
    "site": "#1f5fbf",
    "occurrence": "#222222",
    "ground": "#e69f00",
}
