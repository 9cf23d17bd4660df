"""Counts keys, values and ids before any pair is made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.hashing import NO_KEY, Hashes, spread
from linkage_spark.kernel.keys import Pass, pass_keys
from linkage_spark.kernel.parcels import Bucket, Parcel, scatter
from linkage_spark.kernel.records import PRIMARY, SIDES, hash_column_name, id_hashes
from linkage_spark.kernel.sought import sample_keys
from linkage_spark.kernel.tiles import needs_tiles
from linkage_spark.maths.patterns import Indices

LARGEST_BLOCKS = 3
COMMON_VALUES = 50_000
"""No identifier has more values than this that count as common."""

# What the census sends to the driver. Each is bounded by the limits above or the pair budget.
PASSES, BLOCKS, KEYED, VALUES, COMMON, REPEATED_IDS = (
    "passes", "blocks", "keyed", "values", "common", "repeated ids",
)  # fmt: skip


@dataclass(frozen=True)
class CensusTaker:
    passes: Sequence[Pass]
    fields: int
    records: int
    buckets: int
    sample_rates: Mapping[str, float]
    """The share of each side whose keys go to the driver. Empty for none."""

    def count(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Send each parcel's counts to the buckets that will total them."""
        for side, records, _ in parcels:
            yield from self._send("ids", side, {SIDES.index(side): id_hashes(records)})
            keys = [pass_keys(records, parts, number) for number, parts in enumerate(self.passes)]
            yield from self._send("keys", side, dict(enumerate(key.hashes for key in keys)))
            if self.sample_rates:
                yield Parcel(side, sample_keys(records, self.passes, keys, self.sample_rates[side]))
            keyed = [np.count_nonzero(np.diff(key.rows, prepend=-1)) for key in keys]
            yield Parcel(
                KEYED,
                pa.table({"side": [side] * len(keys), "set": range(len(keys)), "count": keyed}),
            )
            hashes = {
                j: to_numpy(records[hash_column_name(j)])
                for j in range(self.fields)
                if hash_column_name(j) in records.column_names
            }
            yield from self._send("hashes", side, hashes)

    def total(self, bucket: Bucket) -> Iterator[Parcel]:
        yield from (Parcel(kind, bucket[kind]) for kind in (KEYED, *SIDES) if kind in bucket)
        for side, _, a, b in _totals(bucket.get("ids")):
            yield _row(REPEATED_IDS, set=side, count=(a + b > 1).sum())
        for number, keys, a, b in _totals(bucket.get("keys")):
            pairs = a * b
            yield _row(PASSES, set=number, pairs=pairs.sum(), within=(b * (b - 1)).sum())
            notable = needs_tiles(a, b)
            sizes = pairs + a / (a.max() + 1)  # the fraction settles ties the same way every time
            notable[np.argpartition(sizes, -min(LARGEST_BLOCKS, len(a)))[-LARGEST_BLOCKS:]] = True
            blocks = {"set": np.full(len(keys), number), "key": keys, "left": a, "right": b}
            yield Parcel(BLOCKS, pa.table(blocks).filter(notable))
        for field, hashes, a, b in _totals(bucket.get("hashes")):
            counts = a + b
            common = counts >= max(2, self.records / COMMON_VALUES)
            rare = counts[~common]
            yield _row(
                VALUES, set=field, all=counts.sum(), rare=rare.sum(), squares=(rare**2).sum()
            )
            values = {"set": np.full(len(hashes), field), "key": hashes, "count": counts}
            yield Parcel(COMMON, pa.table(values).filter(common))

    def _send(self, kind: str, side: str, sets: dict[int, Hashes]) -> Iterator[Parcel]:
        tables = []
        for number, hashes in sets.items():
            keys, counts = np.unique(hashes[hashes != NO_KEY], return_counts=True)
            columns = {
                "set": np.full(len(keys), number, np.int8),
                "primary": np.full(len(keys), side == PRIMARY),
                "key": keys,
                "count": counts.astype(np.int32),
            }
            tables.append(pa.table(columns))
        if tables:
            table = pa.concat_tables(tables).combine_chunks()
            yield from scatter(kind, table, spread(to_numpy(table["key"]), self.buckets))


def _totals(table: pa.Table | None) -> Iterator[tuple[int, Hashes, Indices, Indices]]:
    """For each set: its distinct keys, and their counts in the primary and in the secondary."""
    if table is None:
        return
    sets, primary, keys, counts = map(to_numpy, table.columns)
    for number in np.flatnonzero(np.bincount(sets)).tolist():
        rows = np.flatnonzero(sets == number)
        distinct, codes = np.unique(keys[rows], return_inverse=True)
        both = np.bincount(codes * 2 + primary[rows], counts[rows], 2 * len(distinct))
        yield number, distinct, both[1::2].astype(np.intp), both[::2].astype(np.intp)


def _row(kind: str, **cells: int | np.integer) -> Parcel:
    return Parcel(kind, pa.table({name: [int(cell)] for name, cell in cells.items()}))
