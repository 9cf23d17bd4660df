"""The odds of a match, as tables that a pair's states and value frequencies are looked up in."""

from itertools import combinations

import numpy as np
from pydantic import BaseModel, ConfigDict

from linkage_spark.maths.calibration.sample import Frequencies
from linkage_spark.maths.patterns import Flags, Floats, States, distinct_patterns


class Learned(BaseModel):
    """A value that goes into the model's JSON as it is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PatternOdds(Learned):
    """Natural log odds by pattern. Tables list the lowest state first and missing last."""

    intercept: float
    states: list[list[float]]
    pairs: list[list[list[float]]]
    """A table for each two identifiers: the first with the second, with the third, and so on."""
    exceptions: list[list[int]]
    """Patterns whose own counts overrule the tables..."""
    corrections: list[float]
    """...and what each adds."""

    @property
    def sizes(self) -> list[int]:
        """Each identifier's number of states."""
        return [len(table) - 1 for table in self.states]

    def log_odds(self, states: States) -> Floats:
        """One value for each column of `states`."""
        exceptions = np.array(self.exceptions, np.int8).reshape(-1, len(self.states)).T
        patterns, inverse = distinct_patterns(np.hstack([exceptions, states]), self.sizes)
        total = np.full(patterns.shape[1], self.intercept)
        for table, row in zip(self.states, patterns, strict=True):
            total += np.array(table)[row]
        for square, (first, second) in zip(self.pairs, combinations(patterns, 2), strict=True):
            total += np.array(square)[first, second]
        total[inverse[: len(self.exceptions)]] += self.corrections
        return total[inverse[len(self.exceptions) :]]


class FrequencyEffect(Learned):
    """What equality on one identifier gains for a rare value, and loses for a common one.

    It adds `scale - strength * log(frequency)`. Strength is 1 where only chance makes non-matches
    agree, and 0 where they agree because they are relatives or neighbours.
    """

    identifier: int
    typical: list[float]
    """Summed over a pair's equal identifiers: the mean log frequency of non-matches like it."""
    means: list[float]
    """Mean log frequencies, ascending, and the `strengths` and `scales` that go with them."""
    strengths: list[float]
    scales: list[float]
    rarest: float
    """The lowest log frequency that counts."""

    def log_factors(self, equal: Flags, frequencies: Frequencies | None) -> Floats:
        """The change in each pair's log odds; with no `frequencies`, the most that it can be."""
        factors = np.zeros(equal.shape[1])
        applies = equal[self.identifier]
        if frequencies is not None:
            applies = applies & (frequencies[self.identifier] > 0)
        mean = np.zeros(np.count_nonzero(applies))
        for typical, row in zip(self.typical, equal, strict=True):
            mean += typical * row[applies]
        logs = np.full(len(mean), self.rarest)
        if frequencies is not None:
            logs = np.maximum(logs, np.log(frequencies[self.identifier, applies], dtype=np.float64))
        strengths = np.interp(mean, self.means, self.strengths)
        factors[applies] = np.interp(mean, self.means, self.scales) - strengths * logs
        return np.maximum(factors, 0) if frequencies is None else factors


def is_equal(states: States, sizes: list[int]) -> Flags:
    """Where an identifier is in its top state."""
    return states == np.array(sizes, np.int8)[:, None] - 1
