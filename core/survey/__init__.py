"""Sample layers prepared for analysis: positions, assays, backgrounds and known occurrences."""
