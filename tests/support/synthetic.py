"""Synthetic surveys with known answers, shared by tests and benchmarks."""

import numpy as np
import pandas as pd

from geohawk.core.assays.elements import ELEMENTS
from geohawk.core.classification.settings import Hyperparameters, Tuning
from geohawk.core.table import Table

CRS = "EPSG:32640"
ORIGIN = np.array([640_000.0, 3_880_000.0])
ELEMENT_GROUPS = (("Pb", "Zn"), ("Ag", "Cd", "As", "Sb"))
SYMBOLS = """Pb Zn Ag Cd As Sb Al Ba Be Bi Ca Ce Co Cr Cs Cu Fe K La Li Mg Mn Mo Na Nb Ni P Rb Sc Sn Sr Th Ti U V W Y Zr
Au Hg""".split()


def create_table(columns, xy=None, crs=CRS):
    frame = pd.DataFrame(columns)
    return Table(frame.set_axis(range(1, len(frame) + 1)), xy, crs if xy is not None else "")


def append_rows(table, rows, **fields):
    """Return `table` followed by a copy of `rows`, with their positions, in which `fields` are replaced."""
    frame = pd.concat([table.frame, table.frame.iloc[rows].assign(**fields)])
    return create_table(frame, np.vstack([table.xy, table.xy[rows]]), table.crs)


def compute_concentrations(scores, symbols):
    return {f"{s}_ppm": ELEMENTS[s].typical_ppm * np.exp(column) for s, column in zip(symbols, scores.T, strict=True)}


def create_correlated_survey(seed, correlation=0.7, sample_count=868, width=38, groups=ELEMENT_GROUPS, nugget=False):
    """Return lognormal elements in shuffled columns, which are independent outside `groups`."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(sample_count, width))
    for group in groups:
        indices = [SYMBOLS.index(symbol) for symbol in group]
        scores[:, indices] = (
            np.sqrt(correlation) * rng.normal(size=(sample_count, 1)) + np.sqrt(1 - correlation) * scores[:, indices]
        )
    scores *= rng.uniform(0.4, 0.7, width)
    if nugget:
        scores[:, -1] = 2.5 * rng.normal(size=sample_count) + 5 * (rng.random(sample_count) < 0.05)
    order = rng.permutation(width)
    return create_table(compute_concentrations(scores[:, order], [SYMBOLS[i] for i in order]))


def create_deposit_survey(seed=0, sample_count=400, side=20_000.0, centre=(14_000, 6_000)):
    """Return a survey with one Cu-Mo-As deposit."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, side, (sample_count, 2))
    symbols = "Cu Mo As Al Ba Cr Fe La Mn Ni Sr V".split()
    scores = 0.35 * rng.normal(size=(sample_count, len(symbols))) + 0.2 * rng.normal(size=(sample_count, 1))
    scores[:, :3] += 3 * np.exp(-(((xy - centre) / 1600) ** 2).sum(axis=1, keepdims=True))
    columns = {name: values.round(3) for name, values in compute_concentrations(scores, symbols).items()}
    return create_table({"sample_id": [f"S{i:04}" for i in range(sample_count)]} | columns, xy + ORIGIN)


def create_zoned_survey(zone_count=1, side=3000.0, sample_count=900):
    """Return closely spaced samples over Cu-Mo-As zones that strike 045, and one Zn-Pb anomaly."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, side, (sample_count, 2))
    scores = 0.3 * rng.normal(size=(sample_count, 5))
    for centre in [(side / 2, side / 2), *rng.uniform(0, side, (zone_count - 1, 2))]:
        along, across = ((xy - centre) @ np.array([[1, 1], [1, -1]]) / np.sqrt(2)).T
        scores[:, :3] += 3 * np.exp(-((along / 1000) ** 4) - (across / 150) ** 2)[:, None]
    scores[:, 3:] += 3 * np.exp(-(((xy - (500, 2400)) / 250) ** 2).sum(axis=1, keepdims=True))
    columns = compute_concentrations(scores, ["Cu", "Mo", "As", "Zn", "Pb"])
    return create_table({"sample_id": [f"S{i:04}" for i in range(sample_count)]} | columns, xy + ORIGIN)


def create_barren_survey(seed, rows=400, correlation=0.0, censored=0.0, spread=(0.5, 0.9, 0.6, 0.4, 0.4)):
    """Return lognormal noise in the iocg pathfinders. The fraction `censored` of the gold is below detection."""
    rng = np.random.default_rng(seed)
    scores = np.sqrt(correlation) * rng.normal(size=(rows, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(rows, 5))
    values = np.exp(scores * spread) * [30, 3, 0.6, 60, 20]
    limit = np.quantile(values[:, 1], censored)
    values[values[:, 1] < limit, 1] = -limit
    columns = dict(zip("Cu_ppm Au_ppb Sb_ppm Zn_ppm Pb_ppm".split(), values.round(3).T, strict=True))
    return create_table(
        {"sample_id": [f"S{i:04}" for i in range(rows)]} | columns, ORIGIN + rng.uniform(0, 20_000, (rows, 2))
    )


def create_nuggety_survey(seed, rows=400, nugget_fraction=0.03):
    """Return a barren survey in which nuggets multiply the gold of random samples by 10 to 300."""
    table = create_barren_survey(seed, rows)
    rng = np.random.default_rng([seed, 1])
    table.frame["Au_ppb"] *= np.where(rng.random(rows) < nugget_fraction, 10 * 30 ** rng.random(rows), 1)
    return table


def create_stream_survey(rows, seed=0, with_text_values=True):
    """40 elements along meandering streams, with repeated sites, gaps, non-detects and, if asked, text values."""
    rng = np.random.default_rng(seed)
    side, count = 1000 * np.sqrt(rows), max(rows // 25, 1)
    heading = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.35, (count, 25)).cumsum(axis=1)
    indices = (rng.uniform(0, side, (count, 2)) @ np.array([1, 1j]))[:, None] + (400 * np.exp(1j * heading)).cumsum(
        axis=1
    )
    xy = np.resize(np.column_stack([indices.real.ravel(), indices.imag.ravel()]), (rows, 2)).round()
    repeats = np.flatnonzero(rng.random(rows) < 0.04)
    xy[repeats] = xy[repeats - 1]
    rock = np.resize(rng.integers(6, size=count).repeat(25), rows)
    ore = np.resize((rng.random(count) < 0.05).repeat(25), rows) * rng.exponential(1.2, rows)
    columns = {
        "sample_id": np.char.add("S", np.arange(rows).astype(str)).astype(object),
        "rock": np.array([*"abcdef"], object)[rock],
    }
    columns["survey"] = np.where(xy[:, 0] < side / 2, "west", "east").astype(object)
    for i, symbol in enumerate(SYMBOLS):
        typical = ELEMENTS[symbol].typical_ppm
        logs = rng.normal(0, 0.4, 6)[rock] + rng.normal(0, 0.4, rows) + ore * (i < 6)
        indices = 2 - int(np.floor(np.log10(typical)))
        values, limit = (typical * np.exp(logs)).round(indices), round(typical * 0.4, indices)
        values = np.where(rng.random(rows) < 0.02, np.nan, np.where(values < limit, -limit, values))
        if with_text_values and i % 8 == 2:
            distinct, which = np.unique(values, return_inverse=True)
            values = np.array(["n.a." if np.isnan(v) else f"<{-v:g}" if v < 0 else f"{v:g}" for v in distinct], object)[
                which
            ]
        columns[f"{symbol}_ppm"] = values
    return create_table(columns, xy + [500_000 - side / 2, 3_500_000]), xy[np.flatnonzero(ore > 1.5)[::12]] + [
        500_000 - side / 2,
        3_500_000,
    ]


# A small search, for tests that are not about the search.
QUICK_TUNING_PARAMETERS = {"MOST_TREES": 30, "FOLDS": 3, "ITERATIONS": 10}
QUICK_TUNING = Tuning(iterations=10, folds=3, largest=Hyperparameters(30, 8, 4))
