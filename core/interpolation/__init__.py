"""Inverse distance weighting, variograms and kriging."""
