"""Target and site ids that keep their positions across runs into one field package."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
import pandas as pd

from ..table import Table

TARGET_KIND = "target"
REPEAT_KIND = "repeat"
# Positions this close, in metres, are one site. Target coordinates are rounded to about a metre.
POSITION_TOLERANCE = 2.0
_PREFIX_LETTERS = "TUVWXYZABCDEFGH"
_SITE_ID_PATTERN = re.compile(r"([A-Za-z]+)\d+-(?:\d+|R)")


@dataclass(frozen=True)
class IssuedId:
    """A target id or site id, with the position that it was issued for."""

    id: str
    target: str
    kind: str
    x: float
    y: float

    def is_at_position(self, xy: np.ndarray) -> bool:
        return bool(np.hypot(self.x - xy[0], self.y - xy[1]) <= POSITION_TOLERANCE)


def format_target_id(rank: str, prefix: str = "T") -> str:
    """Return an id such as "T01"."""
    return prefix + rank.zfill(2)


def format_repeat_id(target_id: str) -> str:
    """Return the id of a target's repeat sample, such as "T01-R"."""
    return f"{target_id}-R"


class IdRegistry:
    """All ids that a package has issued. An id is returned again only for its original position.

    Parameters
    ----------
    issued_ids : Table or None
        The result of `to_table` in the previous run, or None for a new package.
    sample_ids : iterable of str
        Ids of the assayed samples. If T01-01 is among them, no id with the prefix T is returned.
    reserved_ids : collection of str
        Ids that the user has given to sites. None of them is issued anew.
    """

    def __init__(self, issued_ids: Table | None, sample_ids: Iterable[str], reserved_ids: Collection[str] = ()) -> None:
        self._reserved_ids = set(reserved_ids)
        self._ids_by_target: dict[str, list[IssuedId]] = {}
        if issued_ids is not None:
            texts = (issued_ids.get_strings(name) for name in ("id", "target", "kind"))
            for row in zip(*texts, np.asarray(issued_ids.xy), strict=True):
                self._register_id(*row)
        matches = map(_SITE_ID_PATTERN.fullmatch, sample_ids)
        self._assayed_prefixes = {match[1].upper() for match in matches if match}
        self._assigned_targets: set[str] = set()

    def assign_target_id(self, rank: str, xy: np.ndarray, repeat_xy: np.ndarray) -> str:
        """Return the id of the target at `xy` whose best sample is at `repeat_xy`. A new id contains `rank`."""
        positions = {TARGET_KIND: xy, REPEAT_KIND: repeat_xy}
        target_id = self._find_target(positions)
        if target_id is None:
            prefixes = (letter * length for length in count(1) for letter in _PREFIX_LETTERS)
            candidates = (format_target_id(rank, prefix) for prefix in prefixes if prefix not in self._assayed_prefixes)
            target_id = next(
                candidate
                for candidate in candidates
                if candidate not in self._ids_by_target and format_repeat_id(candidate) not in self._reserved_ids
            )
            self._register_id(target_id, target_id, TARGET_KIND, xy)
            self._register_id(format_repeat_id(target_id), target_id, REPEAT_KIND, repeat_xy)
        self._assigned_targets.add(target_id)
        return target_id

    def assign_site_id(self, target_id: str, kind: str, xy: np.ndarray) -> str:
        """Return the id of the target's site of this `kind` at `xy`. A new site takes the next unused number."""
        issued = self._ids_by_target[target_id]
        for site in issued:
            if site.kind == kind and site.is_at_position(xy):
                return site.id
        numbers = (int(suffix) for site in issued if (suffix := site.id.removeprefix(f"{target_id}-")).isdecimal())
        candidates = (f"{target_id}-{number:02}" for number in count(max(numbers, default=0) + 1))
        site_id = next(candidate for candidate in candidates if candidate not in self._reserved_ids)
        self._register_id(site_id, target_id, kind, xy)
        return site_id

    def to_table(self, crs: str) -> Table:
        """Return every issued id as a point in `crs`, for the next run."""
        frame = pd.DataFrame(list(chain.from_iterable(self._ids_by_target.values())))
        return Table(frame[["id", "target", "kind"]], frame[["x", "y"]].to_numpy(), crs)

    def _find_target(self, positions: dict[str, np.ndarray]) -> str | None:
        for target_id, issued in self._ids_by_target.items():
            if target_id in self._assigned_targets or target_id.rstrip("0123456789") in self._assayed_prefixes:
                continue
            if sum(site.kind in positions and site.is_at_position(positions[site.kind]) for site in issued) == len(
                positions
            ):
                return target_id
        return None

    def _register_id(self, issued_id: str, target_id: str, kind: str, xy: np.ndarray) -> None:
        self._ids_by_target.setdefault(target_id, []).append(IssuedId(issued_id, target_id, kind, *xy.tolist()))
