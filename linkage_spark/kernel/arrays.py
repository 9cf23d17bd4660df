"""Moving between Arrow columns and NumPy arrays."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from linkage_spark.maths.patterns import Flags, Indices
from linkage_spark.maths.ranges import expand_ranges

NO_VALUE = -1


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which copies


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray:
    return whole(column).to_numpy(zero_copy_only=False)


def flags(column: pa.Array) -> Flags:
    """A boolean column, with null as false."""
    return to_numpy(column.fill_null(False))


def encode(column: pa.Array | pa.ChunkedArray) -> tuple[Indices, pa.Array]:
    """Each row's position among the distinct values (`NO_VALUE` for null), and those values."""
    encoded = whole(column).dictionary_encode()
    return to_numpy(encoded.indices.fill_null(NO_VALUE)).astype(np.intp), encoded.dictionary


def map_distinct(column: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply a costly function once to each distinct value. Nulls stay null."""
    encoded = column.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def update_where(
    values: pa.Array, mask: pa.Array, function: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    """Apply a costly function only to the values that need it."""
    mask = mask.fill_null(False)
    if not pc.any(mask).as_py():
        return values
    return pc.replace_with_mask(values, mask, function(values.filter(mask)))


def null_where(values: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, values.type), values)


def list_ranges(lists: pa.Array) -> tuple[Indices, Indices]:
    """Where each list starts in `lists.flatten()`, and its length."""
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0)).astype(np.intp)
    return np.cumsum(lengths) - lengths, lengths


def make_lists(elements: pa.Array, lengths: Indices) -> pa.Array:
    return pa.ListArray.from_arrays(
        pa.array(np.append(0, np.cumsum(lengths)), pa.int32()), elements
    )


def is_list(column: pa.Array | pa.ChunkedArray) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def take_lists(elements: NDArray, starts: Indices, lengths: Indices) -> pa.Array:
    """Lists made of ranges of `elements`."""
    return make_lists(pa.array(elements[expand_ranges(starts, lengths)]), lengths)
