"""Geometry, projections, sites and sample spacing, independent of geochemistry."""
