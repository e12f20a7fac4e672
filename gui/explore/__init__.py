"""The Explore panel: plots that are linked to the map."""
