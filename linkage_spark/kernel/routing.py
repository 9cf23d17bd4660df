"""Sends each record to its blocks, once for each pass. Pairs are never shuffled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.arrays import take_lists
from linkage_spark.kernel.fields import value_column
from linkage_spark.kernel.frequencies import ValueFrequencies, frequency_columns
from linkage_spark.kernel.hashing import Hashes, mix, spread
from linkage_spark.kernel.keys import Keys, Pass, has_lists, pass_keys
from linkage_spark.kernel.parcels import Parcel, scatter
from linkage_spark.kernel.records import PRIMARY, SECONDARY, WANTED, id_hashes
from linkage_spark.kernel.tiles import Tiling
from linkage_spark.maths.patterns import Indices
from linkage_spark.maths.ranges import batches

_COPIES_AT_ONCE = 400_000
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

    def route_all(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for side, records, _ in parcels:
            if WANTED in records.column_names:
                records = records.filter(records[WANTED])
            shares = frequency_columns(records, self.frequencies) if side == PRIMARY else {}
            yield from self.route(side, records, shares)

    def route(
        self, kind: str, records: pa.Table, extra: dict[str, np.ndarray], random_blocks: int = 0
    ) -> Iterator[Parcel]:
        """With `random_blocks`, a last pass deals the records at random into that many blocks."""
        ids, is_left = id_hashes(records), kind != SECONDARY
        keys = [pass_keys(records, parts, number) for number, parts in enumerate(self.passes)]
        if random_blocks:
            groups = spread(
                mix(ids, _RANDOM_SALT), random_blocks * (1 if is_left else self.thinning)
            )
            dealt = np.flatnonzero(groups < random_blocks)
            keys.append(Keys(dealt, random_block_keys(groups[dealt])))
        names = ["id", "hash", *map(value_column, range(len(self.frequencies)))]
        carried = pa.table({name: records[name] for name in names} | extra)
        rows, hashes = map(np.concatenate, zip(*keys, strict=True))
        numbers = np.repeat(np.arange(len(keys), dtype=np.int8), [len(key.rows) for key in keys])
        for batch in batches(self.tiling.count_copies(hashes, is_left), _COPIES_AT_ONCE):
            source, blocks = self.tiling.copies(hashes[batch], ids[rows[batch]], is_left)
            source += batch.start
            columns = {"pass": pa.array(numbers[source]), "block": pa.array(blocks)}
            for number, parts in enumerate(self.passes):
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
