"""The column plan: the role, element, unit and limits of each column of a table."""
