"""Draws candidates for clerical review, and fetches both records' identifiers for them."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.config.identifier import Identifier
from linkage_spark.kernel.fields import value_column
from linkage_spark.kernel.records import PRIMARY, SIDES
from linkage_spark.maths.review import Stratum
from linkage_spark.stages.listed import ID_COLUMNS
from linkage_spark.stages.prepare import Input, select_identifiers

_EDGES: dict[str, list[float]] = {
    "probability": [0, 0.01, 0.1, 0.5, 0.9, 0.99, 1],
    "score": [0, 50, 60, 70, 80, 90, 100],
}


def stratify(candidates: DataFrame, by: str) -> tuple[DataFrame, list[Stratum]]:
    """The candidates with a `stratum`, by link and band of `by`, and the strata that have any."""
    band = F.lit(f"no {by}")
    for lower, upper in pairwise(_EDGES[by]):
        band = F.when(F.col(by) >= lower, f"{by} {lower:g} to {upper:g}").otherwise(band)
    kind = F.when(F.col("linked"), "linked, ").otherwise("not linked, ")
    stratified = candidates.withColumn("stratum", F.concat(kind, band))
    counts = stratified.groupBy("stratum", "linked").agg(F.count("*"), F.min(by)).collect()
    counts.sort(key=lambda row: (not row.linked, -(row[3] or 0)))
    return stratified, [Stratum(*row[:3]) for row in counts]


def draw(stratified: DataFrame, sizes: dict[Stratum, int], seed: int) -> DataFrame:
    """A simple random sample of each stratum. It depends on the ids and the seed alone."""

    def of_stratum(values: dict[Stratum, float]) -> Column:
        pairs = (F.lit(part) for stratum, value in values.items() for part in (stratum.name, value))
        return F.create_map(*pairs)[F.col("stratum")]

    # The cut keeps the sort small. The chance that too few pairs pass it is under 1e-15.
    cuts = {each: (size + 10 * sqrt(size) + 40) / each.pairs for each, size in sizes.items()}
    lots = stratified.withColumn("lot", _lot(seed, "draw")).where(F.col("lot") < of_stratum(cuts))
    place = F.row_number().over(Window.partitionBy("stratum").orderBy("lot", *ID_COLUMNS))
    drawn = lots.withColumn("place", place).where(F.col("place") <= of_stratum(dict(sizes)))
    return drawn.withColumn("lot", _lot(seed, "order")).drop("place")


def side_by_side(
    sample: DataFrame, inputs: dict[str, Input], identifiers: Sequence[Identifier]
) -> list[Row]:
    """The sample in random order, with text ids and each side's values as the files have them."""
    states = F.array(*(quote(f"{each.name}_state") for each in identifiers)).alias("states")
    pairs = sample.select(*ID_COLUMNS, "stratum", "score", "probability", "lot", states)
    for side in SIDES:
        records = select_identifiers(inputs[side], identifiers, side == PRIMARY)
        values = [F.concat_ws("; ", value_column(j)) for j in range(len(identifiers))]
        records = records.select(F.col("id").alias(f"{side}_id"), F.array(*values).alias(side))
        pairs = records.join(F.broadcast(pairs), f"{side}_id", "inner")
    rows = pairs.withColumns({name: F.col(name).cast("string") for name in ID_COLUMNS}).collect()
    return sorted(rows, key=lambda row: (row.lot, row.primary_id, row.secondary_id))


def _lot(seed: int, purpose: str) -> Column:
    """A number from 0 to 1 for each pair."""
    ids = (F.col(name).cast("string") for name in ID_COLUMNS)
    return F.xxhash64(F.lit(f"{purpose} {seed}"), *ids) / 2.0**64 + 0.5
