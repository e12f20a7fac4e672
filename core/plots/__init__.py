"""Matplotlib charts for reports and the Explore panel, drawn on axes or figures that the caller supplies."""
