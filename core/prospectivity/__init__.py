"""Prospectivity models trained on known occurrences: features, evidence layers and spatial cross-validation."""
