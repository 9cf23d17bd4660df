"""A sample's design, and the variance that it gives a total."""

from dataclasses import dataclass, field

import numpy as np

from linkage_spark.errors import FitError
from linkage_spark.maths.patterns import Flags, Floats, Indices


@dataclass
class Design:
    """Clusters drawn within strata. In a sample of units, each unit is a cluster of its own."""

    weights: Floats
    cluster: Indices
    """Of each unit, numbered from 0 with no gaps."""
    stratum: Indices
    """Of each cluster, numbered likewise."""
    fraction: Floats
    """Of each stratum, the share of its clusters that were drawn: 0 for no correction."""
    population_size: float | None
    _drawn: Indices = field(init=False)
    _scale: Floats = field(init=False)

    @classmethod
    def simple(cls, size: int, population_size: int) -> "Design":
        """A simple random sample without replacement.

        >>> round(Design.simple(2, 10).variance(5 * np.array([1.0, 3.0])), 9)
        80.0
        """
        weights, fraction = np.full(size, population_size / size), size / population_size
        units = np.arange(size)
        return cls(weights, units, np.zeros_like(units), np.array([fraction]), population_size)

    def __post_init__(self) -> None:
        drawn = np.bincount(self.stratum, minlength=len(self.fraction))
        # A stratum that was taken whole has no variance to estimate.
        if short := np.count_nonzero(drawn < np.where(self.fraction < 1, 2, 1)):
            raise FitError(f"{short:,} of the strata have fewer than two units or clusters")
        correction = (1 - self.fraction) * drawn / np.maximum(drawn - 1, 1)
        self._drawn, self._scale = drawn, np.sqrt(correction)[self.stratum]

    @property
    def degrees_of_freedom(self) -> int:
        return max(len(self.stratum) - len(self.fraction), 1)

    def deviations(self, contributions: Floats) -> Floats:
        """One for each cluster. Their squares sum to the variance of `contributions.sum()`."""
        totals = np.bincount(self.cluster, contributions)
        means = np.bincount(self.stratum, totals) / self._drawn
        return (totals - means[self.stratum]) * self._scale

    def variance(self, contributions: Floats) -> float:
        deviations = self.deviations(contributions)
        return float(deviations @ deviations)

    def subsample(self, kept: Flags) -> "Design":
        """The kept units as if they were the sample, each stratum with its former weight."""
        strata = len(self.fraction)
        is_left = np.bincount(self.cluster, kept) > 0
        of_unit, stratum = self.stratum[self.cluster], self.stratum[is_left]
        before = np.bincount(of_unit, self.weights)[of_unit[kept]]
        after = np.bincount(of_unit, self.weights * kept)[of_unit[kept]]
        return Design(
            self.weights[kept] * before / after,
            (np.cumsum(is_left) - 1)[self.cluster[kept]],
            stratum,
            self.fraction * np.bincount(stratum, minlength=strata) / self._drawn,
            self.population_size,
        )
