"""The odds of a match, as tables that a pair's states and value frequencies are looked up in."""

from itertools import combinations

import numpy as np

from linkage_spark.maths.calibration.sample import Frequencies
from linkage_spark.maths.patterns import Flags, Floats, Indices, States, distinct_patterns
from linkage_spark.maths.value import Value


class StateTables(Value):
    """A sum of one term for each identifier. Tables list the lowest state first, missing last."""

    intercept: float
    states: list[list[float]]

    def total(self, patterns: States) -> Floats:
        """The sum for each pattern."""
        total = np.full(patterns.shape[1], self.intercept)
        for table, row in zip(self.states, patterns, strict=True):
            total += np.array(table)[row]
        return total


def log_inflation(lookalikes: list[StateTables], patterns: States) -> Floats:
    """The log of how many times these classes multiply the non-matches that chance gives."""
    total = np.zeros(patterns.shape[1])
    for lookalike in lookalikes:
        total = np.logaddexp(total, lookalike.total(patterns))
    return total


class PatternOdds(Value):
    """Natural log odds by agreement pattern."""

    singles: StateTables
    pairs: list[list[list[float]]]
    """A table for each two identifiers: the first with the second, with the third, and so on."""
    lookalikes: list[StateTables]
    exceptions: list[list[int]]
    """Patterns whose own counts overrule the tables..."""
    corrections: list[float]
    """...and what each adds."""

    @property
    def sizes(self) -> list[int]:
        """Each identifier's number of states."""
        return [len(table) - 1 for table in self.singles.states]

    def by_pattern(self, states: States) -> tuple[States, Floats, Indices]:
        """Distinct patterns that cover `states`, their log odds, and each pair's among them."""
        exceptions = np.array(self.exceptions, np.int8).reshape(-1, len(states)).T
        patterns, inverse = distinct_patterns(np.hstack([exceptions, states]), self.sizes)
        total = self.singles.total(patterns) - log_inflation(self.lookalikes, patterns)
        for table, (first, second) in zip(self.pairs, combinations(patterns, 2), strict=True):
            total += np.array(table)[first, second]
        total[inverse[: len(self.exceptions)]] += self.corrections
        return patterns, total, inverse[len(self.exceptions) :]


class FrequencyEffect(Value):
    """What one identifier's evidence gains for a rare value, and loses for a common one.

    Equality adds `scale - strength * log(frequency)`. Strength is 1 where only chance makes
    non-matches agree, and 0 where they agree because they are relatives or neighbours.
    """

    identifier: int
    typical: list[float]
    """Summed over a pair's equal identifiers: the mean log frequency of non-matches like it."""
    means: list[float]
    """Mean log frequencies, ascending, and the `strengths` and `scales` that go with them."""
    strengths: list[float]
    scales: list[float]
    rarest: float
    """The lowest log frequency, which the values too rare to tabulate share."""
    unequal: list[list[float]]
    """By unequal state, what a known value adds, and what a rarest one does: it may be a typo."""

    def log_factors(
        self, patterns: States, equal: Flags, of_pairs: Indices, frequencies: Frequencies
    ) -> Floats:
        """The change in each pair's log odds, given its position among `patterns`."""
        constants, strengths = self._terms(patterns, equal)
        known = frequencies > 0
        cells = of_pairs * 3
        cells += known.view(np.int8) + (known & is_rarest(frequencies, self.rarest))
        factors = constants.take(cells)
        applies = np.flatnonzero(equal[self.identifier].take(of_pairs) & known)
        logs = np.maximum(np.log(frequencies.take(applies), dtype=np.float64), self.rarest)
        factors[applies] -= strengths.take(of_pairs.take(applies)) * logs
        return factors

    def largest_log_factors(self, patterns: States, equal: Flags) -> Floats:
        """The most that `log_factors` can be for each pattern, whatever the frequencies."""
        constants, strengths = self._terms(patterns, equal)
        return np.maximum(constants[:, 1:].max(axis=1) - strengths * self.rarest, 0)

    def _terms(self, patterns: States, equal: Flags) -> tuple[Floats, Floats]:
        """By pattern: what an unknown, a known and a rarest value add, and the strength."""
        mean = np.zeros(equal.shape[1])
        for typical, row in zip(self.typical, equal, strict=True):
            mean += typical * row
        applies = equal[self.identifier]
        by_state = np.array([*self.unequal, [0, 0], [0, 0]], np.float64)  # then equal and missing
        constants = np.pad(by_state, ((0, 0), (1, 0))).take(patterns[self.identifier], axis=0)
        constants[applies, 1:] = np.interp(mean[applies], self.means, self.scales)[:, None]
        return constants, np.interp(mean, self.means, self.strengths) * applies


def is_equal(states: States, sizes: list[int]) -> Flags:
    """Where an identifier is in its top state."""
    return states == np.array(sizes, np.int8)[:, None] - 1


def is_rarest(frequencies: Frequencies, rarest: float) -> Flags:
    """Where a frequency is the one whose log is `rarest`, allowing for rounding."""
    return frequencies < np.exp(rarest + 0.001)
