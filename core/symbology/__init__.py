"""Colours, legend classes and contours."""
