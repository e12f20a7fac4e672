"""Log-ratios, and robust statistics on them."""
