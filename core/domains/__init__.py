"""Rock types inferred from the log-ratios of rock-forming elements."""
