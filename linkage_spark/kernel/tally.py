"""One task's counts of pairs by state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from linkage_spark.maths.bootstrap import replicate_counts
from linkage_spark.maths.counts import cross_tabulate, cross_tabulate_many
from linkage_spark.maths.patterns import (
    Floats,
    Indices,
    States,
    distinct_patterns,
    pattern_codes,
    possible_patterns,
)
from linkage_spark.maths.terms import Term

MAX_COUNTED_PATTERNS = 1 << 18
CELLS, PATTERNS, REPLICATES = "cells", "patterns", "replicates"


class Stratum(IntEnum):
    BLOCKED = 0
    RANDOM_UNBLOCKED = 1
    RANDOM_BLOCKED = 2

    def kind(self, counted: str) -> str:
        return f"{counted}{self:d}"


@dataclass(frozen=True)
class TallyPlan:
    sizes: Sequence[int]
    combined: Sequence[Term] = ()
    """Tabulated after the identifiers, as if they were more of them."""
    replicates: int = 0
    seed: int = 0

    @property
    def table_sizes(self) -> list[int]:
        return [*self.sizes, *(term.size for term in self.combined)]

    @property
    def counts_patterns(self) -> bool:
        return possible_patterns(self.sizes) <= MAX_COUNTED_PATTERNS

    def with_combined(self, patterns: States) -> States:
        return np.vstack([patterns, *(term.observed_cells(patterns) for term in self.combined)])


class Tally:
    def __init__(self, plan: TallyPlan) -> None:
        self._plan = plan
        self._counts: dict[str, Floats] = defaultdict(lambda: np.zeros(1))

    def add(self, stratum: Stratum, states: States, groups: Sequence[Indices] = ()) -> None:
        """A bootstrap needs the `groups` of each pair's two records."""
        plan = self._plan
        patterns, inverse = distinct_patterns(states, plan.sizes)
        counts, rows = np.bincount(inverse).astype(float), plan.with_combined(patterns)
        added = {CELLS: cross_tabulate(rows, counts, plan.table_sizes)}
        if plan.counts_patterns:
            codes = pattern_codes(patterns, plan.sizes)
            added[PATTERNS] = np.bincount(codes, counts, possible_patterns(plan.sizes)).astype(
                float
            )
        if plan.replicates:
            left, right = groups
            resampled = replicate_counts(inverse, left, right, plan.replicates, plan.seed)
            added[REPLICATES] = cross_tabulate_many(rows, resampled, plan.table_sizes)
        for counted, cells in added.items():
            self._counts[stratum.kind(counted)] = (
                self._counts[stratum.kind(counted)] + cells.ravel()
            )

    def cells(self) -> Iterator[tuple[str, Indices, Indices]]:
        """For each kind of count, the cells that are not zero and their counts."""
        for kind, counts in self._counts.items():
            cells = np.flatnonzero(counts)
            yield kind, cells, counts[cells].astype(np.intp)
