"""N_jk and N_jklm: how many pairs have each state, and each two states together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from linkage_spark.maths.patterns import Floats, States


def cross_tabulate(patterns: States, counts: Floats, sizes: Sequence[int]) -> Floats:
    """The table of `StateCounts` for patterns that occur `counts` times."""
    indicators = np.hstack(
        [np.eye(size + 1)[states] for states, size in zip(patterns, sizes, strict=True)]
    )
    return indicators.T @ (indicators * counts[:, None])


@dataclass(frozen=True)
class StateCounts:
    """Pairs by state and state. Each identifier has a row for each state, then one for missing."""

    table: Floats
    sizes: Sequence[int]

    @property
    def pairs(self) -> float:
        return float(np.trace(self.table)) / len(self.sizes)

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
