"""Ridge regression on agreement patterns, with a term for each state and each pair of states."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from linkage_spark.maths.patterns import Floats, States

_SOLVER_STEPS = 20
_LONGEST_STEP = 2.0


class Regression:
    """Coefficients that are improved one Newton step at a time, as the data are re-estimated.

    Each identifier's `baseline` state has no term, and the intercept stands for all of them.
    `penalties` has one for single states and, if there are to be terms for them, one for pairs.
    """

    def __init__(
        self,
        patterns: States,
        sizes: Sequence[int],
        baseline: Sequence[int],
        penalties: Sequence[float],
    ) -> None:
        self._levels = [size + 1 for size in sizes]
        self._count = patterns.shape[1]
        codes = patterns.astype(np.intp) % np.array(self._levels)[:, None]
        active = patterns != np.array(baseline)[:, None]
        rows, columns = [np.arange(self._count)], [np.zeros(self._count, np.intp)]
        ridge = [penalties[0]]
        self._starts = {}
        for order, penalty in enumerate(penalties, 1):
            for term in combinations(range(len(sizes)), order):
                used = np.flatnonzero(active[list(term)].all(axis=0))
                shape = [self._levels[j] for j in term]
                self._starts[term] = len(ridge)
                rows.append(used)
                cells = np.ravel_multi_index([codes[j, used] for j in term], shape)
                columns.append(len(ridge) + cells)
                ridge += [penalty] * math.prod(shape)
        self._rows, self._columns = np.concatenate(rows), np.concatenate(columns)
        self._penalties = np.array(ridge, np.float64)
        self.coefficients = np.zeros(len(ridge))
        self.fitted = np.zeros(self._count)

    def table(self, term: tuple[int, ...]) -> Floats:
        """A term's coefficients, with an axis for each of its identifiers and missing last."""
        shape = [self._levels[j] for j in term]
        if term not in self._starts:
            return np.zeros(shape)
        return self.coefficients[self._starts[term] :][: math.prod(shape)].reshape(shape)

    def step_counts(self, counts: Floats, rates: Floats, seen: Floats, trust: float) -> None:
        """A step for negative binomial counts whose patterns had the chance `seen` to be seen.

        Only seen patterns are fitted, since one that blocking excludes looks like an empty one.
        """
        expected = rates / seen
        weights = trust / (trust + rates)
        variances = np.maximum(expected * (1 + rates - expected), 0)
        surprise = np.maximum(1, (trust + counts) / (trust + expected))
        self._step(weights * (counts - expected), weights * variances * surprise)

    def step_shares(self, parts: Floats, wholes: Floats, shares: Floats, trust: float) -> None:
        """A step for overdispersed proportions."""
        variances = wholes * shares * (1 - shares)
        weights = trust / (trust + 2 * variances)
        self._step(weights * (parts - wholes * shares), weights * variances)

    def _step(self, residuals: Floats, curvatures: Floats) -> None:
        """Climb a log likelihood with these first and negated second derivatives in `fitted`."""
        # Far from the optimum, a plain Newton step overshoots.
        curvatures = np.maximum(curvatures, np.abs(residuals) / _LONGEST_STEP)
        gradient = self._by_coefficient(residuals) - self._penalties * self.coefficients
        self.coefficients += self._solve(curvatures, gradient)
        self.fitted = self._by_pattern(self.coefficients)

    def _solve(self, curvatures: Floats, gradient: Floats) -> Floats:
        """Conjugate gradients: twenty identifiers have too many terms for a dense Hessian."""
        diagonal = self._by_coefficient(curvatures) + self._penalties
        solution, direction = np.zeros_like(gradient), gradient / diagonal
        size = (gradient * direction).sum()
        for _ in range(_SOLVER_STEPS):
            if size < 1e-8:
                break
            bent = self._by_coefficient(curvatures * self._by_pattern(direction))
            bent += self._penalties * direction
            length = size / (direction * bent).sum()
            solution += length * direction
            gradient = gradient - length * bent
            size, previous = (gradient**2 / diagonal).sum(), size
            direction = gradient / diagonal + size / previous * direction
        return solution

    def _by_pattern(self, coefficients: Floats) -> Floats:
        return np.bincount(self._rows, coefficients[self._columns], self._count).astype(np.float64)

    def _by_coefficient(self, values: Floats) -> Floats:
        return np.bincount(self._columns, values[self._rows], len(self._penalties)).astype(
            np.float64
        )
