"""N_jk and N_jklm: how many pairs have each state, and each two states together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_matrix

from linkage_spark.maths.patterns import Floats, States


def cross_tabulate(patterns: States, counts: Floats, sizes: Sequence[int]) -> Floats:
    """The table of `StateCounts` for patterns that occur `counts` times."""
    indicators = _indicators(patterns, sizes)
    return indicators.T @ (indicators * counts[:, None])


def cross_tabulate_many(patterns: States, counts: Floats, sizes: Sequence[int]) -> Floats:
    """A table for each column of `counts`, of which only the upper triangle is filled."""
    side = sum(sizes) + len(sizes)
    rows = np.nonzero(_indicators(patterns, sizes))[1].reshape(-1, len(sizes))
    first, second = np.triu_indices(len(sizes))
    cells = rows[:, first] * side + rows[:, second]
    members = csr_matrix(
        (np.ones(cells.size), cells.ravel(), np.arange(len(rows) + 1) * len(first)),
        shape=(len(rows), side**2),
    )
    return (members.T @ counts).T.reshape(-1, side, side)


def _indicators(patterns: States, sizes: Sequence[int]) -> Floats:
    return np.hstack(
        [np.eye(size + 1)[states] for states, size in zip(patterns, sizes, strict=True)]
    )


@dataclass(frozen=True)
class StateCounts:
    """Pairs by state and state. Each identifier has a row for each state, then one for missing."""

    table: Floats
    sizes: Sequence[int]

    @property
    def pairs(self) -> float:
        return float(np.trace(self.table)) / len(self.sizes)

    def select(self, identifiers: Sequence[int]) -> "StateCounts":
        parts = map(self._observed, identifiers)
        rows = np.concatenate([np.arange(part.start, part.stop + 1) for part in parts])
        return StateCounts(self.table[np.ix_(rows, rows)], [self.sizes[j] for j in identifiers])

    def between(self, first: int, second: int) -> Floats:
        """Counts of the pairs in which neither of two identifiers is missing."""
        return self.table[self._observed(first), self._observed(second)]

    def margins(self) -> list[Floats]:
        """N_jk over the pairs in which identifier j is not missing."""
        return [np.diag(self.between(j, j)) for j in range(len(self.sizes))]

    def completed(self) -> Floats:
        """The K x K matrix N, with missing states spread over each identifier's observed ones."""
        shares = [margin / (margin.sum() or 1) for margin in self.margins()]
        spread = block_diag(*(np.column_stack([np.eye(len(share)), share]) for share in shares))
        matrix = spread @ self.table @ spread.T
        # A pair has one state for an identifier, even if unknown, so own blocks stay diagonal.
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        matrix[owner[:, None] == owner] = 0
        return matrix + np.diag(np.concatenate(shares) * self.pairs)

    def _observed(self, identifier: int) -> slice:
        start = sum(self.sizes[:identifier]) + identifier
        return slice(start, start + self.sizes[identifier])
