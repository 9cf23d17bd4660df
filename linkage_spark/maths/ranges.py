"""Index arithmetic for ragged data, in place of loops."""

from collections.abc import Iterator

import numpy as np

from linkage_spark.maths.patterns import Indices

PAIRS_AT_ONCE = 100_000
"""Enough to hide Python's overhead, and few enough to stay in the processor's cache."""


def expand_ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges laid end to end.

    >>> expand_ranges(np.array([5, 0, 2]), np.array([2, 0, 3])).tolist()
    [5, 6, 2, 3, 4]
    """
    expanded = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    expanded += np.arange(len(expanded))
    return expanded


def batches(lengths: Indices, size: int = PAIRS_AT_ONCE) -> Iterator[slice]:
    """Runs of neighbouring items whose lengths sum to about `size`.

    >>> [(run.start, run.stop) for run in batches(np.array([3, 3, 9, 1]), 5)]
    [(0, 2), (2, 3), (3, 4)]
    """
    batch = (np.cumsum(lengths) - lengths) // size
    edges = [*np.flatnonzero(np.diff(batch, prepend=-1)).tolist(), len(lengths)]
    return map(slice, edges, edges[1:])
