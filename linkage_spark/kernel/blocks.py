"""Expands the routed records of one bucket into pairs of row numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.arrays import encode, is_list, to_numpy, whole
from linkage_spark.kernel.comparators.base import Exact
from linkage_spark.kernel.comparators.variants import bind_lists
from linkage_spark.kernel.hashing import NO_KEY
from linkage_spark.kernel.routing import earlier_column
from linkage_spark.maths.patterns import Flags, Indices
from linkage_spark.maths.ranges import batches, expand_ranges


class Pairs(NamedTuple):
    number: int
    """The pass that made them."""
    left: Indices
    right: Indices
    repeated: Flags
    """True for the pairs that an earlier block makes too."""

    def fresh(self) -> tuple[Indices, Indices]:
        if not self.repeated.any():
            return self.left, self.right
        fresh = ~self.repeated
        return self.left[fresh], self.right[fresh]


class Blocks:
    """`left` and `right` keep only the records whose block has someone on the other side."""

    def __init__(self, left: pa.Table, right: pa.Table, passes: int) -> None:
        codes, blocks = encode(pa.concat_arrays([whole(left["block"]), whole(right["block"])]))
        left_codes, right_codes = codes[: len(left)], codes[len(left) :]
        left_sizes, right_sizes = (
            np.bincount(side, minlength=len(blocks)) for side in (left_codes, right_codes)
        )
        right_sizes[left_sizes == 0] = 0
        left_rows = np.flatnonzero(right_sizes[left_codes])
        left_rows = left_rows[np.argsort(left_codes[left_rows])]
        right_rows = np.flatnonzero(right_sizes[right_codes])
        self.left = left.drop_columns("block").take(left_rows)
        right_rows = right_rows[np.argsort(right_codes[right_rows])]
        self.right = right.drop_columns(["block", "pass"]).take(right_rows)
        self._starts = (np.cumsum(right_sizes) - right_sizes)[left_codes[left_rows]]
        self._partners = right_sizes[left_codes[left_rows]]
        self._share_key = [
            _bind_keys(whole(self.left[name]), whole(self.right[name]))
            for name in map(earlier_column, range(passes))
            if name in left.column_names
        ]

    def pairs(self) -> Iterator[Pairs]:
        numbers = to_numpy(self.left["pass"])
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            members = np.flatnonzero(numbers == number)
            # Only a pass on lists can find a pair twice by itself.
            checks = [
                share_key
                for earlier, share_key in enumerate(self._share_key[: number + 1])
                if earlier < number or is_list(self.left[earlier_column(earlier)])
            ]
            for batch in batches(self._partners[members]):
                rows = members[batch]
                left = np.repeat(rows, self._partners[rows])
                right = expand_ranges(self._starts[rows], self._partners[rows])
                repeated = np.zeros(len(left), np.bool_)
                for share_key in checks:
                    repeated |= share_key(left, right)
                yield Pairs(number, left, right, repeated)


def _bind_keys(left: pa.Array, right: pa.Array) -> Callable[[Indices, Indices], Flags]:
    if is_list(left):
        compare = bind_lists(Exact().bind, pa.concat_arrays([left, right]))
        return lambda a, b: compare(a, b + len(left)) > 0
    left_keys, right_keys = to_numpy(left), to_numpy(right)
    right_keys = np.where(right_keys == NO_KEY, np.uint64(2), right_keys)  # real keys are odd
    return lambda a, b: left_keys.take(a) == right_keys.take(b)
