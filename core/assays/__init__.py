"""Parsing of table fields and cells as element concentrations."""
