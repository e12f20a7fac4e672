"""Geometric anisotropy: a longer correlation range along a strike than across it."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Anisotropy:
    """A `strike` in degrees clockwise from grid north, and the `ratio` by which distances across it are scaled."""

    strike: float = 0.0
    ratio: float = 1.0

    def __str__(self) -> str:
        return f"a strike of {self.bearing} and a ratio of {self.ratio:g}"

    @property
    def bearing(self) -> str:
        """The strike as a three-digit bearing from 000° to 180°.

        >>> Anisotropy(225).bearing
        '045°'
        """
        return f"{self.strike % 180:05.1f}".removesuffix(".0") + "°"

    @property
    def is_isotropic(self) -> bool:
        return self.ratio == 1

    def rotate_to_strike(self, xy: np.ndarray) -> np.ndarray:
        """Return `xy` rotated so that its last axis holds the coordinates along and across strike."""
        angle = math.radians(self.strike % 180)
        return xy @ np.array([[math.sin(angle), math.cos(angle)], [math.cos(angle), -math.sin(angle)]])

    def transform_coordinates(self, xy: np.ndarray) -> np.ndarray:
        """Return positions or offsets `xy` transformed so that Euclidean distance equals anisotropic distance.

        >>> Anisotropy(90, 4).transform_coordinates(np.array([10.0, -10.0])).round().tolist()
        [10.0, 40.0]
        """
        return xy if self.is_isotropic else self.rotate_to_strike(xy) * (1, self.ratio)


ISOTROPIC = Anisotropy()
