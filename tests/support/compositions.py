"""Constructors of `Composition` for the log-ratio tests."""

import numpy as np
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.composition.logratio import Composition
from geohawk.core.progress import Progress

BASE_METALS = ("Cu", "Zn", "Pb", "Ni", "Co")


def read_composition(table):
    """Return the composition of every element in `table`."""
    return Composition.from_assays(AssayReader(table, Progress()).read_assays(), Progress())


def create_composition(logs, symbols=BASE_METALS):
    """Return the composition with `logs`, natural logs of ppm, in one column for each of `symbols`."""
    columns = {f"{symbol}_ppm": np.exp(column) for symbol, column in zip(symbols, logs.T, strict=True)}
    return read_composition(create_table(columns))


def generate_base_metal_logs(seed):
    """Return 150 rows of independent logs of `BASE_METALS`, in which Pb has the lowest variance."""
    return np.random.default_rng(seed).normal(3, [0.9, 0.7, 0.05, 0.5, 0.6], (150, 5))
