"""Moves tables of bounded size between Spark and the driver, as Arrow."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from linkage_spark.errors import LimitError
from linkage_spark.kernel.parcels import SPARK_SCHEMA, Parcel, to_batches
from linkage_spark.stages.exchange import collect, to_rows

_BROADCAST_ROWS = 1_000_000


def fetch(frame: DataFrame, limit: int, beyond: str) -> pa.Table:
    """All the rows, or a `LimitError` that says `beyond`."""
    table = to_arrow(frame.limit(limit + 1))
    if len(table) > limit:
        raise LimitError(beyond)
    return table


def to_arrow(frame: DataFrame) -> pa.Table:
    """The caller must know that the frame's size is bounded."""
    table = frame.toArrow() if hasattr(type(frame), "toArrow") else by_parcels(frame)
    return table.combine_chunks()


def by_parcels(frame: DataFrame) -> pa.Table:
    """What Spark 3.5 has in place of `toArrow`."""

    def wrap(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return to_batches(Parcel("rows", pa.Table.from_batches([batch])) for batch in batches)

    # One blank row brings the columns' types even from an empty frame.
    blank = frame.sparkSession.range(1).select(F.lit(True).alias("is_blank"))
    padded = frame.withColumn("is_blank", F.lit(False)).unionByName(blank, allowMissingColumns=True)
    table = collect(padded.mapInArrow(wrap, SPARK_SCHEMA))["rows"]
    return table.filter(pc.invert(table["is_blank"])).select(frame.columns)


def send(spark: SparkSession, table: pa.Table, schema: T.StructType) -> DataFrame:
    batches = to_batches([Parcel("rows", table)])
    parcels = [tuple(row.values()) for batch in batches for row in batch.to_pylist()]
    return to_rows(spark.createDataFrame(parcels, SPARK_SCHEMA), schema)


def small(frame: DataFrame, rows: int) -> DataFrame:
    """Spares the other side of a join its shuffle, if these rows fit in every executor."""
    return F.broadcast(frame) if rows <= _BROADCAST_ROWS else frame
