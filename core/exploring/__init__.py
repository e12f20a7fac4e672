"""The data behind the Explore panel: variables, colour groups, plot coordinates and sample picking."""
