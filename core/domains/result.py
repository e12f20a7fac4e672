"""The settings and result of `find_domains`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..assays.censoring import Assay
from ..progress import Remark
from ..spatial.sampling import Sampling
from ..survey.populations import DOMAIN_FIELD
from ..symbology.colours import CATEGORY_COLOURS


@dataclass(frozen=True)
class DomainSettings:
    """The arguments that were passed to `find_domains`."""

    elements: tuple[str, ...]
    domains: int  # 0 to select the number automatically.


@dataclass(frozen=True, kw_only=True)
class Domains:
    """The result of `find_domains`. Domains are indexed from 0, in descending order of sample count."""

    settings: DomainSettings
    names: list[str]
    labels: np.ndarray  # Each sample's domain, or -1.
    membership: np.ndarray  # The posterior probability of each sample's domain, from 0 to 1.
    gradational_pairs: list[tuple[int, int]]  # Pairs of domains with no density dip between them.
    suite: list[Assay]  # As read, not levelled.
    enrichment: np.ndarray  # Domains x elements, in natural logs.
    loadings: np.ndarray  # Elements x components.
    scores: np.ndarray  # Samples x components.
    survey_names: np.ndarray
    sampling: Sampling | None
    crs: str
    remarks: list[Remark]

    @property
    def symbols(self) -> list[str]:
        return [assay.symbol for assay in self.suite]

    @property
    def colours(self) -> dict[str, str]:
        """The hex colour of each domain, by name."""
        return dict(zip(self.names, CATEGORY_COLOURS, strict=False))

    @property
    def sample_fields(self) -> dict[str, np.ndarray]:
        """The output fields `domain` (None if unassigned) and `membership`, with a value for each sample."""
        return {DOMAIN_FIELD: np.array([*self.names, None], dtype=object)[self.labels], "membership": self.membership}

    @property
    def table(self) -> pd.DataFrame:
        """The name, sample count and percentage of assigned samples of each domain."""
        counts = np.bincount(self.labels[self.labels >= 0])
        return pd.DataFrame({DOMAIN_FIELD: self.names, "samples": counts, "percent": 100 * counts / counts.sum()})
