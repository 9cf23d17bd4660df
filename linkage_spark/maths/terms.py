"""The terms of a scaling score: single identifiers, or several crossed into one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkage_spark.maths.patterns import MISSING, Floats, States

MAX_CELLS = 64


@dataclass(frozen=True)
class Term:
    members: tuple[int, ...]
    shape: tuple[int, ...]
    """Each member's number of states. The term's states are their combinations, in row order."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cells(self, states: States) -> States:
        """Each pair's state, with a missing member taken as its lowest state."""
        cells = np.zeros(states.shape[1], np.int8)
        for member, size in zip(self.members, self.shape, strict=True):
            cells = cells * np.int8(size) + np.maximum(states[member], 0)
        return cells

    def observed_cells(self, states: States) -> States:
        """Each pair's state, missing if any member is."""
        incomplete = (states[list(self.members)] == MISSING).any(axis=0)
        return np.where(incomplete, np.int8(MISSING), self.cells(states))


def make_terms(sizes: Sequence[int], combined: Sequence[Sequence[int]] = ()) -> list[Term]:
    """The identifiers that stand alone, then the combined ones."""
    alone = [[j] for j in range(len(sizes)) if not any(j in group for group in combined)]
    return [Term(tuple(group), tuple(sizes[j] for j in group)) for group in [*alone, *combined]]


def scaling_scores(terms: Sequence[Term], weights: Sequence[Floats], states: States) -> Floats:
    """The sum of each pair's state weights. A missing state adds nothing.

    >>> weights = [np.array([0, 70.0]), np.array([0, 30.0])]
    >>> scaling_scores(make_terms([2, 2]), weights, np.int8([[1, 1], [1, -1]]))
    array([100.,  70.])
    """
    total = sum(table.take(term.cells(states)) for term, table in zip(terms, weights, strict=True))
    return np.round(total, 9)  # so that full agreement is 100, and equal sums tie
