"""Runs kernel functions on Spark, and moves their parcels between tasks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from math import ceil

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from linkage_spark.kernel.parcels import (
    SPARK_SCHEMA,
    Bucket,
    Parcel,
    from_batches,
    gather,
    gather_buckets,
    to_batches,
    unpack,
)

BUCKET_BYTES = 24 << 20
"""A task works on one bucket at a time, which bounds its memory."""
_BUCKETS_PER_TASK = 3
# Spark 3.5 can hand a whole partition of parcels to Python as a single batch.
_PARTITION_BYTES = 192 << 20

Keep = Callable[[DataFrame], DataFrame]
"""Stores a DataFrame, so that using it again does not compute it again."""
Step = Callable[[Iterable[Parcel]], Iterable[Parcel]]


def map_parcels(parcels: DataFrame, step: Step) -> DataFrame:
    return parcels.mapInArrow(lambda batches: to_batches(step(from_batches(batches))), SPARK_SCHEMA)


def shuffle(parcels: DataFrame, buckets: int) -> DataFrame:
    """Bring each bucket's parcels together."""
    tasks = ceil(buckets / _BUCKETS_PER_TASK)
    return parcels.repartition(tasks, "bucket").sortWithinPartitions("bucket")


def each_bucket(work: Callable[[Bucket], Iterable[Parcel]]) -> Step:
    """A step for shuffled parcels."""
    return lambda parcels: (out for bucket in gather_buckets(parcels) for out in work(bucket))


def collect(parcels: DataFrame) -> Bucket:
    """Bring parcels to the driver. The caller must know that their size is bounded."""
    return gather(Parcel(row.kind, unpack(row.payload)) for row in parcels.collect())


def to_rows(parcels: DataFrame, schema: StructType, columns: list[str] | None = None) -> DataFrame:
    """An ordinary DataFrame of the parcels' rows: all their columns, or those named."""
    # Arrow batches are matched to columns by position, and not every name is safe in Spark's hands.
    plain = StructType()
    for position, field in enumerate(schema):
        plain.add(f"c{position}", field.dataType)
    names = plain.names

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for parcel in from_batches(batches):
            table = parcel.table.select(columns) if columns else parcel.table
            yield from table.rename_columns(names).combine_chunks().to_batches()

    return parcels.mapInArrow(rows, plain).toDF(*schema.names)


@dataclass(frozen=True)
class Held:
    """Parcels that have been computed and stored."""

    parcels: DataFrame
    rows: Counter[str]
    bytes: Counter[str]
    notes: Bucket

    def of(self, *kinds: str) -> DataFrame:
        return self.parcels.where(F.col("kind").isin(*kinds))


def hold(parcels: DataFrame, keep: Keep, notes: Collection[str] = ()) -> Held:
    """Compute and store parcels. The same job measures them, and fetches the kinds in `notes`."""
    parcels = keep(parcels)
    is_note = F.col("kind").isin(*notes) if notes else F.lit(False)
    summary = parcels.select(
        F.spark_partition_id().alias("task"),
        "kind",
        "rows",
        F.length("payload").alias("bytes"),
        F.when(is_note, F.col("payload")).alias("note"),
    ).collect()
    rows, sizes, tasks = Counter[str](), Counter[str](), Counter[int]()
    for parcel in summary:
        rows[parcel.kind] += parcel.rows
        sizes[parcel.kind] += parcel.bytes
        tasks[parcel.task] += parcel.bytes
    if max(tasks.values(), default=0) > _PARTITION_BYTES:
        parcels = keep(parcels.repartition(ceil(4 * sizes.total() / _PARTITION_BYTES)))
    found = gather(Parcel(row.kind, unpack(row.note)) for row in summary if row.note is not None)
    return Held(parcels, rows, sizes, found)
