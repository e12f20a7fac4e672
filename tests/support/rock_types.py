"""Synthetic surveys with known rock types, shared by tests and benchmarks."""

import numpy as np
import pandas as pd
from synthetic import ORIGIN, compute_concentrations, create_table

from geohawk.core.importing.settings import ImportSettings
from geohawk.core.jobs.importing import read_assays
from geohawk.core.progress import Progress
from geohawk.core.table import Table

ROCK_ELEMENTS = "Al Ba Ca Co Cr Fe K La Mg Na Ni Sr Ti V Zr".split()
ORE_ELEMENTS = "As Au Cu Pb Zn".split()
SIDE_LENGTH = 20_000


def create_survey_from_logs(logs, xy):
    """Return a table of `logs` (samples x elements) as concentrations. `xy` is relative to `ORIGIN`, or None."""
    return create_table(
        compute_concentrations(logs - 1, ROCK_ELEMENTS + ORE_ELEMENTS), None if xy is None else xy + ORIGIN
    )


def generate_log_concentrations(seed, rows=800, shares=(1, 1, 1, 1), spreads=0.2, contrast=0.5, banded=True):
    """Return log concentrations, positions and true rock type indices.

    `shares` holds the relative frequency of each type, and `spreads` its standard deviation. Dilution, with a standard
    deviation of a factor of 2.2, exceeds the `contrast` between types. If `banded`, the types form east-west bands.
    """
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, SIDE_LENGTH, (rows, 2))
    quantiles = xy[:, 1] / SIDE_LENGTH if banded else rng.random(rows)
    types = np.searchsorted(np.cumsum(shares) / np.sum(shares), quantiles)
    logs = (
        rng.normal(size=(rows, len(ROCK_ELEMENTS + ORE_ELEMENTS))) * np.broadcast_to(spreads, len(shares))[types, None]
    )
    logs[:, : len(ROCK_ELEMENTS)] += contrast * rng.normal(size=(len(shares), len(ROCK_ELEMENTS)))[types]
    return logs + 0.8 * rng.normal(size=(rows, 1)), xy, types


def create_rock_type_survey(seed, **options):
    """Return a table and its true rock type indices. `options` are passed to `generate_log_concentrations`."""
    logs, xy, types = generate_log_concentrations(seed, **options)
    return create_survey_from_logs(logs, xy), types


def create_single_population_survey(seed, rows, habit):
    """Return a table of correlated elements from one population. `habit` is one of `DISTRIBUTION_CASES`."""
    rng = np.random.default_rng(seed)
    element_count = len(ROCK_ELEMENTS + ORE_ELEMENTS)
    xy = rng.uniform(0, SIDE_LENGTH, (rows, 2))
    draw_noise = (lambda size: rng.exponential(size=size) - 1) if habit == "skewed" else rng.standard_normal
    factors = draw_noise((rows, 2))
    if habit == "drifting":
        waves = np.cos(xy @ rng.normal(size=(2, 60)) / 1500 + rng.uniform(0, 7, 60))
        factors = waves.reshape(rows, 2, 30).sum(axis=2) / np.sqrt(15)
    logs = 0.25 * (draw_noise((rows, element_count)) + factors @ rng.normal(size=(2, element_count)))
    if habit == "heavy-tailed":
        logs = np.clip(logs / np.sqrt(rng.chisquare(3, (rows, 1)) / 3), -4, 3)
    logs += 0.3 * rng.normal(size=(rows, 1))
    if habit == "rounded":
        logs = np.round(logs / 0.7) * 0.7
    table = create_survey_from_logs(logs, xy)
    if habit == "censored":
        limits = table.frame.quantile(0.4)
        table.frame[:] = table.frame.mask(table.frame < limits, -limits, axis=1)
    return table


DISTRIBUTION_CASES = ("normal", "skewed", "heavy-tailed", "censored", "rounded", "drifting")
ROCK_TYPE_CASES = {
    "Equal": {},
    "Equal, scattered at random": {"banded": False},
    "120 samples": {"rows": 120},
    "Shares of 70, 15, 10 and 5%": {"shares": (70, 15, 10, 5), "banded": False},
    "Spreads of 0.1 to 0.35": {"spreads": (0.1, 0.15, 0.25, 0.35), "banded": False},
    "Half the contrast": {"contrast": 0.25},
    "Half the contrast, scattered": {"contrast": 0.25, "banded": False},
    "Two types": {"shares": (9, 1), "banded": False},
    "Seven types": {"shares": (1,) * 7, "banded": False},
}
MERGE_CASES = ("suite", "digestion", "limits", "apart", "no field", "no positions", "contacts", "media")


def create_merged_survey(seed, habit, rows=1000):
    """Return a table of four rock types in two surveys, and the true type indices.

    The second (eastern) survey lacks five elements. `habit`, one of `MERGE_CASES`, selects how else it differs.
    """
    logs, xy, types = generate_log_concentrations(seed, rows=rows)
    is_second_survey = types % 2 == 1 if habit == "contacts" else xy[:, 0] > 0.55 * SIDE_LENGTH
    if habit not in ("suite", "limits", "contacts"):
        logs[is_second_survey] += np.random.default_rng(seed).uniform(-1.5, 0, logs.shape[1])
    xy[is_second_survey, 0] += 2 * SIDE_LENGTH * (habit == "apart")
    table = create_survey_from_logs(logs, None if habit == "no positions" else xy)
    frame = table.frame
    if habit == "media":
        frame["Medium"] = np.where(is_second_survey, "rock", "soil")
        return table, types
    for name, censored_fraction in {"Cr_ppm": 0.7, "Ni_ppm": 0.4, "La_ppm": 0.15}.items() if habit == "limits" else ():
        limit = float(f"{frame[name].quantile(censored_fraction):.2g}")
        frame.loc[is_second_survey & (frame[name] < limit), name] = -limit
    frame.loc[is_second_survey, ["Al_ppm", "Na_ppm", "Ti_ppm", "Zr_ppm", "Au_ppm"]] = np.nan
    if habit != "no field":
        frame["layer"] = np.where(is_second_survey, "second", "first")
    return table, types


def load_tellus_surveys(shared):
    """Return the three Tellus surveys under the directory `shared`, imported and merged into one table."""
    names = ("tellus-north", "tellus-2013", "tellus-2016")
    paths = [shared / "deliveries" / "real" / f"{name}.csv" for name in names]
    surveys = [read_assays(path, ImportSettings(crs="EPSG:29902"), progress=Progress()).samples for path in paths]
    frame = pd.concat([survey.frame.assign(layer=name) for survey, name in zip(surveys, names, strict=True)])
    return Table(frame.reset_index(drop=True), np.vstack([survey.xy for survey in surveys]), surveys[0].crs)


def compute_antrim_agreement(xy, domains):
    """Return the modal domain in the core of the Antrim basalt plateau, and two fractions.

    These are the fraction of the core's samples in that domain, and of that domain's samples in north-east Ireland.
    """
    x, y = xy.T / 1000
    core_fractions = pd.Series(domains[(x > 285) & (x < 325) & (y > 392) & (y < 420)]).value_counts(normalize=True)
    is_basalt = domains == core_fractions.index[0]
    return core_fractions.index[0], core_fractions.iloc[0], np.mean((x[is_basalt] > 265) & (y[is_basalt] > 350))
