"""Works out which primary records need linking again, and what changed as a result."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.config.identifier import Identifier
from linkage_spark.kernel.contest import reserve
from linkage_spark.kernel.parcels import SPARK_SCHEMA, to_batches
from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.kernel.verdicts import Status
from linkage_spark.stages.listed import ID_COLUMNS
from linkage_spark.stages.prepare import Input, select_identifiers


def digests(source: Input, identifiers: Sequence[Identifier], side: str) -> DataFrame:
    """Each record's id, and a hash that changes when its identifiers do."""
    records = select_identifiers(source, identifiers, side == PRIMARY)
    digest = F.xxhash64(F.to_json(F.struct(*records.columns)))
    return records.select(F.col("id").alias(f"{side}_id"), digest.alias(f"{side}_digest"))


def remember(primaries: DataFrame, secondaries: DataFrame, links: DataFrame) -> DataFrame:
    """What the next run needs: each primary record's digest, and that of its linked record."""
    linked = links.select("primary_id", "secondary_id").join(secondaries, "secondary_id", "inner")
    return primaries.join(linked, "primary_id", "left")


def settled_records(
    remembered: DataFrame,
    unlinked: DataFrame,
    primaries: DataFrame,
    secondaries: DataFrame,
    secondary_changed: bool,
) -> DataFrame:
    """The unchanged primary records whose outcome stands, with `secondary_id` if linked.

    If the secondary changed, only links to its unchanged records stand: the rest may now match.
    """
    same = remembered.join(primaries, ["primary_id", "primary_digest"], "left_semi")
    # These lost to or tied with others, so they must compete again with whoever is there now.
    open_contests = unlinked.where(F.col("status").isin(Status.tied.name, Status.taken.name))
    same = same.join(open_contests, "primary_id", "left_anti")
    if secondary_changed:
        same = same.join(secondaries, ["secondary_id", f"{SECONDARY}_digest"], "left_semi")
    return same.select("primary_id", "secondary_id")


def still_listed(pairs: DataFrame, listed: DataFrame) -> DataFrame:
    return pairs.join(listed, ID_COLUMNS, "left_semi")


def without_overruled(settled: DataFrame, forced: DataFrame, one_to_one: bool) -> DataFrame:
    """A clerk's match waits for both its records, so it can arrive after they were settled."""
    for name in ID_COLUMNS if one_to_one else ["primary_id"]:
        settled = settled.join(forced.select(name), name, "left_anti")
    return settled


def mark_wanted(primary: Input, settled: DataFrame) -> Input:
    marker = "settled_" + "_" * max(map(len, primary.frame.columns))  # longer than any real name
    ids = settled.select(F.col("primary_id").alias(marker))
    frame = primary.frame.join(ids, primary.column(primary.id) == F.col(marker), "left")
    return Input(frame, primary.origin, primary.id, primary.spelling, F.isnull(quote(marker)))


def reservations(settled: DataFrame) -> DataFrame:
    """Parcels of the secondary records that settled links hold."""
    return (
        settled.select("secondary_id")
        .dropna()
        .mapInArrow(lambda batches: to_batches(reserve(b.column(0)) for b in batches), SPARK_SCHEMA)
    )


def carry_over(new: DataFrame, old: DataFrame, settled: DataFrame) -> DataFrame:
    return new.unionByName(old.join(settled, "primary_id", "left_semi"))


def changes(old_links: DataFrame, new_links: DataFrame) -> DataFrame:
    old = old_links.select("primary_id", F.col("secondary_id").alias("previous_secondary_id"))
    both = old.join(new_links.select("primary_id", "secondary_id"), "primary_id", "full")
    change: Column = (
        F.when(F.isnull("previous_secondary_id"), "added")
        .when(F.isnull("secondary_id"), "removed")
        .when(F.col("previous_secondary_id") != F.col("secondary_id"), "changed")
    )
    return both.withColumn("change", change).dropna(subset="change")
