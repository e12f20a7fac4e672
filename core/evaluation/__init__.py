"""Evaluation of maps and target lists against known occurrences."""
