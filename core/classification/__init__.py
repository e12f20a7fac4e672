"""Class labels, and a random forest tuned by Harris hawks optimisation."""
