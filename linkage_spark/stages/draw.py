"""The paper's treatment of missing values: a random draw for each, from its own file."""

from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from linkage_spark.config.settings import Fit
from linkage_spark.kernel.parcels import SPARK_SCHEMA, tables_of, to_batches
from linkage_spark.kernel.records import SIDES, add_hashes, record_parcels
from linkage_spark.stages.exchange import Keep
from linkage_spark.stages.listed import cleaned_rows
from linkage_spark.stages.prepare import Records, hold_records

_RECORDS_PER_POOL = 100_000


def draw_missing(records: Records, fit: Fit, keep: Keep) -> Records:
    """Records for counting only: a drawn value is never evidence for a link."""

    def parcels(side: str) -> DataFrame:
        return _draw(records, side, fit).mapInArrow(
            lambda batches: to_batches(
                parcel
                for table in tables_of(batches)
                for parcel in record_parcels(side, add_hashes(side, table))
            ),
            SPARK_SCHEMA,
        )

    primary, secondary = map(parcels, SIDES)
    return replace(records, held=hold_records(primary.union(secondary), keep))


def _draw(records: Records, side: str, fit: Fit) -> DataFrame:
    """A record takes the value of the one before it, in a random order of its pool."""
    rows, source = cleaned_rows(records, side), records.inputs[side]
    key, *values = rows.columns
    text, size = F.col(key).cast("string"), records.size(side)
    if fit.draw_given:
        given = F.struct(
            *(source.column(name).alias(f"c{n}") for n, name in enumerate(fit.draw_given))
        )
        groups = source.frame.select(source.column(source.id).alias(key), given.alias("group"))
        rows = rows.join(pools_within_groups(groups, key, size, fit.seed), key, "inner")
    else:
        rows = rows.withColumn("pool", _random_pool(key, F.lit(size), fit.seed))
    order = Window.partitionBy("pool").orderBy(F.xxhash64(text, F.lit(fit.seed), F.lit(side)), text)
    before = order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    anywhere = order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    drawn = []
    for name, column in zip(values, records.findings[side], strict=True):
        known = F.when(F.size(name) > 0, F.col(name)) if column.cleaner.as_list else F.col(name)
        donors = (F.last(known, ignorenulls=True).over(window) for window in (before, anywhere))
        drawn.append(F.coalesce(*donors, name).alias(name))
    return rows.select(key, *drawn)


def pools_within_groups(groups: DataFrame, key: str, size: int, seed: int) -> DataFrame:
    """Each `key` and its `pool`: its `group`, or a random part of a large one."""
    if size < _RECORDS_PER_POOL:
        return groups.select(key, F.col("group").alias("pool"))
    large = groups.groupBy("group").count().where(F.col("count") >= _RECORDS_PER_POOL)
    part = _random_pool(key, F.coalesce("count", F.lit(0)), seed).alias("part")
    sized = groups.join(F.broadcast(large), "group", "left")
    return sized.select(key, F.struct("group", part).alias("pool"))


def _random_pool(key: str, size: Column, seed: int) -> Column:
    """Splits `size` records, so that no task sorts them all."""
    lot = F.xxhash64(F.col(key).cast("string"), F.lit(seed))
    return F.pmod(lot, 1 + F.floor(size / _RECORDS_PER_POOL))
