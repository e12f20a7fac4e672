"""Names of domains."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rock_types import (
    ROCK_ELEMENTS,
    create_survey_from_logs,
    generate_log_concentrations,
)

from geohawk.core.domains.profiles import create_domain_names
from geohawk.core.jobs.domains import find_domains


def test_names_list_enriched_elements():
    logs, xy, rock_types = generate_log_concentrations(0, shares=(3, 2), contrast=0)
    for type_index, symbols in enumerate((["K", "La", "Zr"], ["Cr", "Ni", "Mg"])):
        logs[np.ix_(rock_types == type_index, [ROCK_ELEMENTS.index(symbol) for symbol in symbols])] += [2, 1.6, 1.2]
    assert find_domains(create_survey_from_logs(logs, xy)).names == ["K-La-Zr", "Cr-Ni-Mg"]


@given(st.lists(st.lists(st.integers(-2, 2), min_size=4, max_size=4), min_size=1, max_size=12))
def test_names_are_unique(enrichment):
    names = create_domain_names(np.array(enrichment, float), ["Ca", "Cr", "K", "Ni"])
    assert len({name.casefold() for name in names}) == len(enrichment)
