"""Blocking keys. Two records are a pair of a pass if they share a key of that pass."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.kernel.arrays import is_list, list_ranges, map_distinct, to_numpy, whole
from linkage_spark.kernel.comparators.strings import phonetic_codes
from linkage_spark.kernel.fields import value_column
from linkage_spark.kernel.hashing import NO_KEY, Hashes, hash_column, mix
from linkage_spark.kernel.records import hash_column_name
from linkage_spark.maths.patterns import Indices
from linkage_spark.maths.ranges import expand_ranges

DERIVATIONS = "prefixN, suffixN, phonetic, year"


def find_derivation(name: str) -> Callable[[pa.Array], pa.Array] | None:
    """The function for a name such as `prefix3`, or None if there is no such derivation."""
    if name == "phonetic":
        return phonetic_codes
    found = re.fullmatch(r"(prefix|suffix)([1-9]\d?)", "prefix4" if name == "year" else name)
    if not found:
        return None
    length = int(found[2])
    start, stop = (0, length) if found[1] == "prefix" else (-length, 1 << 20)
    return partial(pc.utf8_slice_codeunits, start=start, stop=stop)


@dataclass(frozen=True)
class KeyPart:
    field: int
    derivation: str | None = None


Pass = tuple[KeyPart, ...]
"""With no parts, every record has the same key."""


class Keys(NamedTuple):
    """A record appears once for each key that it has: never if a part is missing."""

    rows: Indices
    hashes: Hashes


def pass_keys(records: pa.Table, parts: Pass, number: int) -> Keys:
    """The keys of a pass, ordered by row and then by hash. No two passes share a hash."""
    rows = np.arange(len(records))
    keys = np.repeat(mix(np.ones(1, np.uint64), number), len(records))
    for part in parts:
        column = whole(records[value_column(part.field)])
        hashes = part_hashes(records, part)
        if is_list(column):
            starts, lengths = (ranges[rows] for ranges in list_ranges(column))
            hashes = hashes[expand_ranges(starts, lengths)]
            rows, keys = np.repeat(rows, lengths), np.repeat(keys, lengths)
        else:
            present = hashes[rows] != NO_KEY
            rows, keys = rows[present], keys[present]
            hashes = hashes[rows]
        keys = mix(keys, hashes)
    if has_lists(records, parts):
        order = np.lexsort((keys, rows))
        rows, keys = rows[order], keys[order]
        new = (np.diff(rows, prepend=-1) != 0) | (np.diff(keys, prepend=NO_KEY) != 0)
        rows, keys = rows[new], keys[new]
    return Keys(rows, keys)


def has_lists(records: pa.Table, parts: Pass) -> bool:
    return any(is_list(records[value_column(part.field)]) for part in parts)


def part_hashes(records: pa.Table, part: KeyPart) -> Hashes:
    """One hash for each record or, for a list, each element."""
    values = whole(records[value_column(part.field)])
    if is_list(values):
        values = values.flatten()
    elif not part.derivation:
        return to_numpy(records[hash_column_name(part.field)])
    derive = find_derivation(part.derivation or "")
    return hash_column(map_distinct(values, derive) if derive else values)


def first_hashes(records: pa.Table, part: KeyPart) -> Hashes:
    """One hash for each record, with a list's first element standing for the list."""
    column, hashes = whole(records[value_column(part.field)]), part_hashes(records, part)
    if not is_list(column):
        return hashes
    starts, lengths = list_ranges(column)
    return np.append(hashes, NO_KEY)[np.where(lengths > 0, starts, -1)]
