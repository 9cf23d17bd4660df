"""Agreement patterns: the states of a pair, one for each identifier.

States are held as an int8 matrix with a row for each identifier and a column for each pair.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

States = NDArray[np.int8]
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MISSING = -1
"""The state of an identifier that either record lacks. As an index, it picks a table's last row."""

_DENSE_CODES = 1 << 18


def possible_patterns(sizes: Sequence[int]) -> int:
    """How many patterns identifiers with these numbers of states can form, missing included."""
    return math.prod(size + 1 for size in sizes)


def pattern_codes(states: States, sizes: Sequence[int]) -> NDArray[np.int32]:
    """Each pair's position among all possible patterns, which must be under 2**31.

    >>> pattern_codes(np.int8([[-1, 0, 1], [-1, 1, 1]]), [2, 2]).tolist()
    [0, 5, 8]
    """
    codes = np.zeros(states.shape[1], np.int32)
    for row, size in zip(states, sizes, strict=True):
        codes *= size + 1
        codes += row + 1
    return codes


def distinct_patterns(states: States, sizes: Sequence[int]) -> tuple[States, Indices]:
    """The distinct patterns in ascending order, and the position among them of each pair's.

    >>> patterns, inverse = distinct_patterns(np.int8([[1, 0, 1], [-1, 1, -1]]), [2, 2])
    >>> patterns.T.tolist(), inverse.tolist()
    ([[0, 1], [1, -1]], [1, 0, 1])
    """
    codes, span = np.zeros(states.shape[1], np.intp), 1
    for row, size in zip(states, sizes, strict=True):
        if span * (size + 1) > _DENSE_CODES:
            codes, span = _renumber(codes, span)
        codes *= size + 1
        codes += row + 1
        span *= size + 1
    inverse, count = _renumber(codes, span)
    example = np.empty(count, np.intp)
    example[inverse] = np.arange(len(inverse))
    return states[:, example], inverse


def _renumber(codes: Indices, span: int) -> tuple[Indices, int]:
    """Close the gaps between codes below `span`, keeping their order, without sorting."""
    used = np.zeros(span, np.bool_)
    used[codes] = True
    present = np.flatnonzero(used)
    numbers = np.empty(span, np.intp)
    numbers[present] = np.arange(len(present))
    return numbers[codes], len(present)
