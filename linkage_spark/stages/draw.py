"""The paper's treatment of missing values: a random draw for each, from its own file."""

from dataclasses import replace

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from linkage_spark.config.settings import Fit
from linkage_spark.kernel.parcels import SPARK_SCHEMA, Parcel, tables_of, to_batches
from linkage_spark.kernel.records import SIDES, add_hashes
from linkage_spark.stages.exchange import Keep
from linkage_spark.stages.listed import cleaned_rows
from linkage_spark.stages.prepare import Records, hold_records

_RECORDS_PER_POOL = 100_000


def draw_missing(records: Records, fit: Fit, keep: Keep) -> Records:
    """Records for counting only: a drawn value is never evidence for a link."""

    def parcels(side: str) -> DataFrame:
        return _draw(records, side, fit).mapInArrow(
            lambda batches: to_batches(
                Parcel(side, add_hashes(side, table)) for table in tables_of(batches)
            ),
            SPARK_SCHEMA,
        )

    primary, secondary = map(parcels, SIDES)
    return replace(records, held=hold_records(primary.union(secondary), keep))


def _draw(records: Records, side: str, fit: Fit) -> DataFrame:
    """A record takes the value of the one before it, in a random order of its pool."""
    rows, source = cleaned_rows(records, side), records.inputs[side]
    key, *values = rows.columns
    text = F.col(key).cast("string")
    if fit.draw_given:
        given = F.struct(
            *(source.column(name).alias(f"c{n}") for n, name in enumerate(fit.draw_given))
        )
        pools = source.frame.select(source.column(source.id).alias(key), given.alias("pool"))
        rows = rows.join(pools, key, "inner")
    else:  # random pools, so that no task sorts the whole file
        count = 1 + records.size(side) // _RECORDS_PER_POOL
        rows = rows.withColumn("pool", F.pmod(F.xxhash64(text, F.lit(fit.seed)), F.lit(count)))
    order = Window.partitionBy("pool").orderBy(F.xxhash64(text, F.lit(fit.seed), F.lit(side)), text)
    before = order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    anywhere = order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    drawn = []
    for name, column in zip(values, records.findings[side], strict=True):
        known = F.when(F.size(name) > 0, F.col(name)) if column.cleaner.as_list else F.col(name)
        donors = (F.last(known, ignorenulls=True).over(window) for window in (before, anywhere))
        drawn.append(F.coalesce(*donors, name).alias(name))
    return rows.select(key, *drawn)
