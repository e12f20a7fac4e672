"""A synthetic stream-sediment survey, modelled on the survey in the hawk paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .assays.elements import ELEMENTS
from .progress import Progress
from .settings import DEFAULT_SEED
from .statistics import round_to_figures
from .table import Table

CRS = "EPSG:32640"
SOUTH_WEST = np.array([637_000.0, 3_874_000.0])
EXTENT_METRES = np.array([44_000.0, 54_000.0])
SYMBOLS = "Ag Al As Au Ba Be Bi Ca Cd Co Cr Cu Fe K La Mg Mn Mo Ni Pb Sb Sn Sr Ti V W Zn".split()
UNITS = {"Au": ("ppb", 1e-3)} | dict.fromkeys(["Al", "Ca", "Fe", "K", "Mg"], ("pct", 1e4))
DETECTION_LIMITS_PPM = {"Au": 0.002, "Ag": 0.1, "Bi": 0.2, "Cd": 0.15, "Sb": 0.3, "W": 1.0, "Mo": 0.5}
# Natural logarithms of each rock's enrichment factors. Basalt and shale cause false copper and zinc anomalies.
ROCK_LOG_ENRICHMENTS = {
    "andesite": {},
    "granodiorite": {
        "K": 0.6,
        "Be": 0.6,
        "La": 0.5,
        "Sn": 0.6,
        "Pb": 0.4,
        "W": 0.4,
        "Cr": -0.6,
        "Ni": -0.6,
        "Mg": -0.5,
    },
    "basalt": {"Cu": 0.9, "Ni": 1.1, "Cr": 1.2, "Co": 0.8, "V": 0.8, "Fe": 0.5, "Mg": 0.9, "Ti": 0.6, "K": -0.5},
    "limestone": {"Ca": 1.6, "Sr": 1.0, "Al": -0.7, "Fe": -0.5, "Cu": -0.5, "Ti": -0.6, "Zn": -0.3},
    "shale": {"Zn": 0.7, "Mo": 0.9, "As": 0.7, "Sb": 0.6, "V": 0.6, "Ba": 0.6, "Cd": 0.7, "Al": 0.3},
}
# Multiples of background added at a deposit of median size.
ORE_ENRICHMENTS = {"Cu": 3.0, "Au": 7.0, "Sb": 3.0, "Zn": 1.2, "Pb": 1.8, "As": 2.0, "Bi": 2.5, "Ag": 2.0, "Mo": 1.2}
SCAVENGING_LOADINGS = {"Mn": 0.55, "Fe": 0.2, "Co": 0.3, "Zn": 0.25, "As": 0.25, "Cu": 0.12}
DISTRICT_COUNT = 16
DEPOSIT_COUNT = 44
UNDISCOVERED_DEPOSIT_COUNT = 12
BLIND_OCCURRENCE_COUNT = 12


@dataclass(frozen=True)
class DemoSurvey:
    """The sample and occurrence tables of the synthetic survey."""

    samples: Table
    occurrences: Table


def demo_survey(seed: int = DEFAULT_SEED, count: int = 1033, progress: Progress | None = None) -> DemoSurvey:
    """Create a synthetic stream-sediment survey over copper-gold deposits.

    As in real surveys, some deposits are not listed as occurrences, and some occurrences have no geochemical signal.

    Parameters
    ----------
    seed : int
        The random seed. Equal seeds give identical surveys.
    count : int
        The number of samples in the 44 x 54 km survey area.
    progress : Progress or None
        Receives progress updates.

    Returns
    -------
    demo : DemoSurvey
        The tables `samples` and `occurrences`.

    Examples
    --------
    >>> demo_survey(seed=1).samples.frame.shape
    (1033, 30)
    """
    rng = np.random.default_rng(seed)
    column_count = int(np.ceil(np.sqrt(count * EXTENT_METRES[0] / EXTENT_METRES[1])))
    grid_shape = np.array([column_count, int(np.ceil(count / column_count))])
    cells = np.argwhere(np.ones(grid_shape))
    xy = (
        (cells[np.sort(rng.choice(len(cells), count, replace=False))] + rng.uniform(0.1, 0.9, (count, 2)))
        / grid_shape
        * EXTENT_METRES
    )
    district_xy = rng.uniform(0.05, 0.95, (DISTRICT_COUNT, 2)) * EXTENT_METRES
    deposit_xy = np.clip(
        district_xy[rng.integers(DISTRICT_COUNT, size=DEPOSIT_COUNT)] + rng.normal(0, 2500, (DEPOSIT_COUNT, 2)),
        0,
        EXTENT_METRES,
    )

    rock_centres = rng.uniform(0, 1, (30, 2)) * EXTENT_METRES
    rock_indices = (np.arange(len(rock_centres)) % len(ROCK_LOG_ENRICHMENTS))[
        KDTree(rock_centres).query(xy + 1500 * np.sin(xy[:, ::-1] / 2500))[1]
    ]
    log_enrichments = np.array([_to_element_array(enrichment) for enrichment in ROCK_LOG_ENRICHMENTS.values()])[
        rock_indices
    ]
    log_enrichments += rng.normal(size=(count, 1)) * _to_element_array(SCAVENGING_LOADINGS) + rng.normal(
        0, 0.25, (count, 1)
    )
    enrichments = np.exp(log_enrichments) + _compute_dispersion(xy, deposit_xy, rng, progress or Progress())
    noise = rng.normal(size=enrichments.shape) * (0.28 + _to_element_array({"Au": 0.5, "Sb": 0.15, "W": 0.15}))
    ppm = enrichments * np.exp(noise) * [ELEMENTS[symbol].typical_ppm for symbol in SYMBOLS]

    fields = {
        "sample_id": [f"SYN{i + 1:05}" for i in range(count)],
        "origin": "synthetic",
        "rock_type": np.array(list(ROCK_LOG_ENRICHMENTS))[rock_indices],
    }
    for symbol, values in zip(SYMBOLS, ppm.T, strict=True):
        (unit, ppm_per_unit) = UNITS.get(symbol, ("ppm", 1))
        detection_limit = DETECTION_LIMITS_PPM.get(symbol, 0)
        reported_values = np.where(
            values < detection_limit, -detection_limit / ppm_per_unit, round_to_figures(values / ppm_per_unit, 3)
        )
        fields[f"{symbol}_{unit}"] = np.where(rng.random(count) < 0.002, np.nan, reported_values)
    occurrence_xy = np.vstack(
        [deposit_xy[UNDISCOVERED_DEPOSIT_COUNT:], rng.uniform(0, 1, (BLIND_OCCURRENCE_COUNT, 2)) * EXTENT_METRES]
    )
    occurrences = pd.DataFrame(
        {"name": [f"Synthetic occurrence {i + 1}" for i in range(len(occurrence_xy))], "origin": "synthetic"}
    )
    samples = pd.DataFrame(fields, index=pd.RangeIndex(1, count + 1))
    return DemoSurvey(
        Table(samples, (xy + SOUTH_WEST).round(), CRS), Table(occurrences, (occurrence_xy + SOUTH_WEST).round(), CRS)
    )


def _to_element_array(value_by_symbol: dict[str, float]) -> np.ndarray:
    """Return the values in the order of `SYMBOLS`, with 0 for missing symbols."""
    return np.array([value_by_symbol.get(symbol, 0.0) for symbol in SYMBOLS])


def _compute_dispersion(
    xy: np.ndarray, deposit_xy: np.ndarray, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """Return the enrichment from all deposits, as samples x elements, in multiples of background.

    Each dispersion train decays slowly in a random downstream direction, and quickly upstream and laterally.
    """
    enrichments = np.zeros((len(xy), len(SYMBOLS)))
    for deposit in progress.track_items(list(deposit_xy)):
        rotated_offsets = ((xy - deposit) @ np.array([1, 1j])) * np.exp(1j * rng.uniform(0, 2 * np.pi))
        downstream_offsets = rotated_offsets.real
        lateral_offsets = rotated_offsets.imag
        decay = np.exp(
            -np.hypot(downstream_offsets / np.where(downstream_offsets > 0, 2200, 600), lateral_offsets / 700)
        )
        enrichments += (
            decay[:, None]
            * rng.lognormal(0.3, 0.7)
            * _to_element_array(ORE_ENRICHMENTS)
            * rng.lognormal(0, 0.6, len(SYMBOLS))
        )
    return enrichments
