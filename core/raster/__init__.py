"""Grids, and surfaces that are read in strips of rows."""
