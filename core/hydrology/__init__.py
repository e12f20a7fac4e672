"""Drainage networks and catchments."""
