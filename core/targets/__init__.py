"""Exploration targets: their locations, outlines, strengths and cautions."""
