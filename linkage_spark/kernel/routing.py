"""Sends each record to its blocks, once for each pass. Pairs are never shuffled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from linkage_spark.kernel.arrays import take_lists
from linkage_spark.kernel.fields import value_column
from linkage_spark.kernel.frequencies import ValueFrequencies, frequency_columns
from linkage_spark.kernel.hashing import Hashes, mix, spread
from linkage_spark.kernel.keys import Keys, Pass, has_lists, pass_keys
from linkage_spark.kernel.parcels import Parcel, scatter
from linkage_spark.kernel.records import PRIMARY, SECONDARY, id_hashes, wanted_records
from linkage_spark.kernel.sought import only_sought
from linkage_spark.kernel.tiles import Tiling
from linkage_spark.maths.patterns import Indices
from linkage_spark.maths.ranges import batches

_COPIES_AT_ONCE = 400_000, 1_200_000
_COPIES_IN_PARCEL = 500
"""With fewer, a parcel's wrapping costs more than its rows."""
_RANDOM_SALT = 1 << 20


def earlier_column(number: int) -> str:
    return f"earlier{number}"


def random_block_keys(groups: Indices) -> Hashes:
    return mix(groups.astype(np.uint64), _RANDOM_SALT)


@dataclass(frozen=True)
class Router:
    """Each copy of a record has its `pass`, its `block`, and the keys that come before that block.

    A pair that shares an earlier key is made there instead, so each pair is made once.
    """

    passes: Sequence[Pass]
    frequencies: Sequence[ValueFrequencies | None]
    tiling: Tiling
    buckets: int
    thinning: int = 1
    """One secondary record in this many takes part in the random pass."""
    sought: pd.Index | None = None
    """If known, every key that a secondary record could be found by, in passes without lists."""

    def route_all(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for side, records, _ in parcels:
            records = wanted_records(records)
            shares = frequency_columns(records, self.frequencies) if side == PRIMARY else {}
            yield from self.route(side, records, {"id": records["id"], **shares})

    def route(
        self, kind: str, records: pa.Table, extra: dict[str, Any], random_blocks: int = 0
    ) -> Iterator[Parcel]:
        """With `random_blocks`, a last pass deals the records at random into that many blocks."""
        ids, is_left = id_hashes(records), kind != SECONDARY
        keys = [pass_keys(records, parts, number) for number, parts in enumerate(self.passes)]
        if self.sought is not None and not is_left:
            keys = [
                key if has_lists(records, parts) else only_sought(key, self.sought)
                for key, parts in zip(keys, self.passes, strict=True)
            ]
        if random_blocks:
            groups = spread(
                mix(ids, _RANDOM_SALT), random_blocks * (1 if is_left else self.thinning)
            )
            dealt = np.flatnonzero(groups < random_blocks)
            keys.append(Keys(dealt, random_block_keys(groups[dealt])))
        names = ["hash", *map(value_column, range(len(self.frequencies)))]
        carried = pa.table({name: records[name] for name in names} | extra)
        rows, hashes = map(np.concatenate, zip(*keys, strict=True))
        numbers = np.repeat(np.arange(len(keys), dtype=np.int8), [len(key.rows) for key in keys])
        at_once = int(np.clip(_COPIES_IN_PARCEL * self.buckets, *_COPIES_AT_ONCE))
        for batch in batches(self.tiling.count_copies(hashes, is_left), at_once):
            source, blocks = self.tiling.copies(hashes[batch], ids[rows[batch]], is_left)
            source += batch.start
            columns = {"pass": pa.array(numbers[source]), "block": pa.array(blocks)}
            for number, parts in enumerate(self.passes):
                if number + 1 == len(keys) and not has_lists(records, parts):
                    break  # no block comes after the last pass's
                earlier = _earlier_lists if has_lists(records, parts) else _earlier_keys
                before = source - np.searchsorted(numbers, number)
                columns[earlier_column(number)] = earlier(
                    keys[number], len(records), rows[source], before
                )
            yield from scatter(kind, carried, spread(blocks, self.buckets), rows[source], **columns)


def _earlier_keys(keys: Keys, records: int, rows: Indices, before: Indices) -> pa.Array:
    """Each copy's key in one pass, unless the copy was made for that pass or one before it."""
    by_row = np.zeros(records, np.uint64)
    by_row[keys.rows] = keys.hashes
    return pa.array(by_row[rows] * (before >= len(keys.rows)))


def _earlier_lists(keys: Keys, records: int, rows: Indices, before: Indices) -> pa.Array:
    """Each copy's keys in one pass, as far as they are among that pass's first `before` keys."""
    lengths = np.bincount(keys.rows, minlength=records)
    starts = (np.cumsum(lengths) - lengths)[rows]
    return take_lists(keys.hashes, starts, np.clip(before - starts, 0, lengths[rows]))
