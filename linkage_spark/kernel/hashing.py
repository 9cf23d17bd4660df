"""64-bit hashes that are the same on every machine. They route, sample and block records."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pandas.util import hash_array

from linkage_spark.kernel.arrays import encode, to_numpy
from linkage_spark.maths.patterns import Flags, Indices

Hashes = NDArray[np.uint64]

NO_KEY = np.uint64(0)
"""The hash of a missing value, and of nothing else."""
_ONE = np.uint64(1)


def hash_distinct(values: pa.Array) -> Hashes:
    """Hash values by their text, so that a CSV and a Parquet copy of a file hash alike."""
    text = values.cast(pa.string())
    hashes = hash_array(to_numpy(text.fill_null("")), categorize=False) | _ONE
    return hashes * to_numpy(values.is_valid())


def hash_column(column: pa.Array) -> Hashes:
    """As `hash_distinct`, for a column in which values repeat."""
    codes, values = encode(column)
    return np.append(hash_distinct(values), NO_KEY)[codes]


def mix(hashes: Hashes, salt: Hashes | Indices | int) -> Hashes:
    """New hashes, unrelated to the old ones and to those of any other salt."""
    return hash_array(hashes ^ hash_array(np.atleast_1d(salt).astype(np.uint64) + _ONE)) | _ONE


def spread(hashes: Hashes, parts: Indices | int) -> Indices:
    """Deal hashes evenly into parts numbered from 0."""
    return (hashes >> _ONE).view(np.intp) % parts


def in_sample(hashes: Hashes, rate: float) -> Flags:
    """A sample of about `rate`, which holds every smaller sample."""
    return (hashes >> np.uint64(11)) < np.uint64(min(rate, 1) * 2**53)
