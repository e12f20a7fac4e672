"""How well domains recover planted rock types, and how they agree with mapped geology."""

import numpy as np
from files import SHARED_DIRECTORY
from rock_types import (
    DISTRIBUTION_CASES,
    MERGE_CASES,
    ROCK_TYPE_CASES,
    compute_antrim_agreement,
    create_merged_survey,
    create_rock_type_survey,
    create_single_population_survey,
    load_tellus_surveys,
)
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from geohawk.core.files.vectors import read_layer
from geohawk.core.jobs.domains import find_domains
from geohawk.core.progress import Progress
from geohawk.core.spatial.projection import reproject_positions

from .measurement import print_header, print_row

GEOLOGY_FIELDS = {"finland-till": ("ROCK_CLA_1", "GENERALI_1"), "bc-iskut": ("ROCK_CLASS", "STRAT_NAME")}


def _find_domains(table):
    return find_domains(table, progress=Progress())


def measure_planted_domains(directory):
    seeds = range(100, 120)
    print_header("Planted", "Right number, of 20", "Adjusted Rand index, median", "Worst")
    cases = {
        name: [create_rock_type_survey(seed, **options) for seed in seeds] for name, options in ROCK_TYPE_CASES.items()
    }
    cases |= {f"Merged: {case}": [create_merged_survey(seed, case) for seed in seeds] for case in MERGE_CASES}
    for name, surveys in cases.items():
        found = [(_find_domains(table).labels, types) for table, types in surveys]
        indices = [adjusted_rand_score(*pair) for pair in found]
        print_row(name, sum(a.max() == b.max() for a, b in found), f"{np.median(indices):.2f}", f"{min(indices):.2f}")
    print()
    runs = {100: 20, 1000: 20, 200_000: 1}
    print_header("One population", *(f"One domain in {rows:,} samples, of {count}" for rows, count in runs.items()))
    for case in DISTRIBUTION_CASES:
        counts = (
            [len(_find_domains(create_single_population_survey(s, rows, case)).names) for s in seeds[:n]]
            for rows, n in runs.items()
        )
        print_row(case, *(item.count(1) for item in counts))


def measure_real_domains(directory):
    if not (SHARED_DIRECTORY / "surveys").is_dir():
        print("Skipped: the real surveys are not in ../shared/surveys.")
        return
    print_header("Survey", "Mapped field", "Units", "Domains", "Adjusted Rand index", "Adjusted mutual information")
    for name, fields in GEOLOGY_FIELDS.items():
        samples = read_layer(SHARED_DIRECTORY / "surveys" / name / "samples.gpkg")
        geology = read_layer(SHARED_DIRECTORY / "surveys" / name / "geology.gpkg")
        result = _find_domains(samples)
        xy = reproject_positions(samples, geology.crs, "samples")
        polygon = np.full(len(xy), -1)
        for i, shape in enumerate(geology.shapes):
            polygon[shape.contains_points(xy)] = i
        both = (polygon >= 0) & (result.labels >= 0)
        for field in fields:
            pair = geology.get_strings(field)[polygon[both]], result.labels[both]
            scores = (f"{score(*pair):.2f}" for score in (adjusted_rand_score, adjusted_mutual_info_score))
            print_row(name, field, len(set(pair[0])), len(result.names), *scores)
    print()
    samples = load_tellus_surveys(SHARED_DIRECTORY)
    result = _find_domains(samples)
    name, core_fraction, inside = compute_antrim_agreement(samples.xy, result.sample_fields["domain"])
    print_header(
        "Tellus domains", "Antrim's", "Of the plateau's core", "Of it in the north-east", "Rand index with surveys"
    )
    by_survey = adjusted_rand_score(samples.get_strings("layer"), result.labels)
    print_row(", ".join(result.names), name, f"{core_fraction:.0%}", f"{inside:.0%}", f"{by_survey:.2f}")
