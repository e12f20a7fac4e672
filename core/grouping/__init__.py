"""Stepwise selection of the elements that predict a pioneer."""
