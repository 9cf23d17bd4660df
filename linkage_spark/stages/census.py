"""Forecasts the pairs of each pass from key counts, and refuses what cannot be linked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from linkage_spark.errors import InputError
from linkage_spark.kernel import census as results
from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.census import LARGEST_BLOCKS, CensusTaker
from linkage_spark.kernel.frequencies import ValueFrequencies
from linkage_spark.kernel.hashing import Hashes
from linkage_spark.kernel.keys import Pass
from linkage_spark.kernel.parcels import Bucket
from linkage_spark.kernel.records import SECONDARY, SIDES
from linkage_spark.kernel.sought import KeySample, sample_rates
from linkage_spark.maths.patterns import Indices
from linkage_spark.stages.exchange import collect, count_buckets, map_buckets, map_parcels
from linkage_spark.stages.prepare import Input, Records

_BYTES_PER_COUNT = 10
_COMPARABLE_SIZE = 0.25
_TELLING = 10
"""The least count that shows how common a value is, in files far smaller than the model's."""


@dataclass(frozen=True)
class PassForecast:
    pairs: int
    """Including those that an earlier pass makes too."""
    within_secondary: int
    largest_blocks: list[tuple[int, int]]
    """The number of primary and of secondary records in each."""
    without_key: tuple[int, int]


@dataclass(frozen=True)
class Census:
    passes: Sequence[Pass]
    forecasts: list[PassForecast]
    blocks: tuple[Hashes, Indices, Indices]
    """The keys and sizes of the largest blocks, among them all that need tiles."""
    frequencies: list[ValueFrequencies | None]
    sample: KeySample

    @property
    def pairs(self) -> int:
        return sum(forecast.pairs for forecast in self.forecasts)


def take_census(
    records: Records, passes: Sequence[Pass], fields: int, fitted_on: int = 0
) -> Census:
    """`fitted_on` is the number of records behind a saved model, if one is to score these."""
    is_small = records.total < fitted_on * _COMPARABLE_SIZE
    size = records.total * (1 + len(passes) + fields) * _BYTES_PER_COUNT
    rates = sample_rates(records.wanted, records.size(SECONDARY))
    taker = CensusTaker(passes, fields, records.total, count_buckets(size), rates)
    counts = map_parcels(records.parcels, taker.count)
    found = collect(map_buckets(counts, taker.buckets, taker.total))
    for number, side in enumerate(SIDES):
        if records.blank_ids[side] or _column(found, results.REPEATED_IDS, "count", number).any():
            _check_ids(records.inputs[side])
    keys, left, right = (_column(found, results.BLOCKS, name) for name in ("key", "left", "right"))
    return Census(
        passes,
        [_forecast(found, number, records) for number in range(len(passes))],
        (keys.astype(np.uint64), left, right),
        [_frequencies(found, field, is_small) for field in range(fields)],
        KeySample(rates, {side: found[side] for side in rates if side in found}),
    )


def _check_ids(source: Input) -> None:
    """Hashes raised the suspicion. The ids themselves settle it."""
    ids = source.frame.groupBy(source.column(source.id).alias("id")).count()
    blank = F.col("id").isNull() | (F.col("id").cast("string") == "")
    repeated = ~blank & (F.col("count") > 1)
    [counts] = ids.agg(
        F.sum(F.when(blank, F.col("count"))).alias("blank"),
        F.count(F.when(repeated, 1)).alias("ids"),
        F.sum(F.when(repeated, F.col("count"))).alias("rows"),
    ).collect()
    faults = []
    if counts.blank:
        faults.append(f"is empty in {counts.blank:,} row(s)")
    if counts.ids:
        faults.append(f"has {counts.ids:,} repeated value(s), in {counts.rows:,} rows")
    if faults:
        raise InputError(
            f'{source.origin}: the id column "{source.id}" {" and ".join(faults)}. Give every '
            'record its own id, or name another column as "id".'
        )


def _forecast(found: Bucket, number: int, records: Records) -> PassForecast:
    left, right = (_column(found, results.BLOCKS, side, number) for side in ("left", "right"))
    largest = np.lexsort((-left, -left * right))[:LARGEST_BLOCKS]
    keyed, sides = (_column(found, results.KEYED, name, number) for name in ("count", "side"))
    primary, secondary = (records.size(side) - int(keyed[sides == side].sum()) for side in SIDES)
    return PassForecast(
        pairs=int(_column(found, results.PASSES, "pairs", number).sum()),
        within_secondary=int(_column(found, results.PASSES, "within", number).sum()),
        largest_blocks=[(int(left[i]), int(right[i])) for i in largest if left[i] * right[i]],
        without_key=(primary, secondary),
    )


def _frequencies(found: Bucket, field: int, is_small: bool) -> ValueFrequencies | None:
    values, rare, squares = (
        _column(found, results.VALUES, name, field).sum() for name in ("all", "rare", "squares")
    )
    if not values:
        return None
    keys, counts = (_column(found, results.COMMON, name, field) for name in ("key", "count"))
    shares = (counts / values).astype(np.float32)
    if is_small:  # two records in ten make any value look common, so such shares stay unknown
        return ValueFrequencies(keys[counts >= _TELLING], shares[counts >= _TELLING], np.nan)
    return ValueFrequencies(keys, shares, float(squares / max(rare, 1) / values))


def _column(found: Bucket, kind: str, name: str, number: int | None = None) -> np.ndarray:
    """A column of one kind of result, for one pass, field or side, or for all."""
    table: pa.Table | None = found.get(kind)
    if table is None:
        return np.zeros(0, np.intp)
    return to_numpy(
        (table if number is None else table.filter(pc.equal(table["set"], number)))[name]
    )
