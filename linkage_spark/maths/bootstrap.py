"""A bootstrap of records, from one pass over the pairs.

A replicate takes each record a Poisson number of times, so it takes a pair the product of its two
records' numbers. Records are dealt into random groups that share their draws, which keeps the
draws in the processor's cache and leaves the variance as it is.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.patterns import Floats, Indices

GROUPS = 2048


@lru_cache(maxsize=1)
def _draws(replicates: int, seed: int) -> NDArray[np.float32]:
    """For each side, group and replicate. NumPy never changes this generator's stream."""
    return np.random.RandomState(seed).poisson(1, (2, GROUPS, replicates)).astype(np.float32)


def replicate_counts(
    patterns: Indices, left: Indices, right: Indices, replicates: int, seed: int
) -> Floats:
    """Pairs by pattern and replicate, from each pair's pattern and its records' groups."""
    left_draws, right_draws = _draws(replicates, seed)
    # Pairs with one pattern and one left group share a factor, so their right draws add up first.
    runs, run = np.unique(patterns * GROUPS + left, return_inverse=True)
    members = csr_matrix((np.ones(len(run), np.float32), (run, right)), shape=(len(runs), GROUPS))
    taken = (members @ right_draws) * left_draws[runs % GROUPS]
    starts = np.flatnonzero(np.diff(runs // GROUPS, prepend=-1))
    return np.add.reduceat(taken, starts, dtype=float) if len(runs) else np.zeros((0, replicates))


def weight_intervals(
    replicates: Sequence[StateCounts], fit: Callable[[StateCounts], list[Floats]]
) -> list[Floats]:
    """For each identifier, the ends of each state's 95% percentile interval."""
    fitted = zip(*map(fit, replicates), strict=True)
    return [np.percentile(weights, [2.5, 97.5], axis=0).T for weights in fitted]
