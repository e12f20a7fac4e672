"""Deposit models, pathfinder scores, and the recipes that map them."""
