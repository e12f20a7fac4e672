"""Percentiles, anomaly thresholds and variography of each element."""
