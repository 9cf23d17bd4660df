"""The few counts that the report needs beyond the manifest. Each takes one aggregation."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.maths.tallies import BINS, CandidateCount, GroupCount

MOST_LEVELS = 30


def count_candidates(candidates: DataFrame) -> list[CandidateCount]:
    # As text, the query reaches Spark in one call instead of one for each operator.
    cells = candidates.selectExpr(
        "pass", "linked", f"{_bin('score', 100)} AS score", f"{_bin('probability', 1)} AS chance"
    )
    return [CandidateCount(*row) for row in cells.groupBy(*cells.columns).count().collect()]


def count_groups(
    linked: DataFrame, columns: Sequence[str], secondaries: Sequence[str]
) -> dict[str, list[list[GroupCount]]]:
    """For each column of `linked`, each secondary's counts in the column's largest levels."""
    flags = [f"linked{number}" for number in range(len(secondaries))]
    records = linked.select(
        F.posexplode(F.array(*map(_level, columns))).alias("position", "level"),
        *(F.col(quote(f"{n}_id")).alias(flag) for n, flag in zip(secondaries, flags, strict=True)),
    )
    levels = records.groupBy("position", "level").agg(
        F.count("*").alias("records"), *(F.count(flag).alias(flag) for flag in flags)
    )
    place = F.row_number().over(Window.partitionBy("position").orderBy(F.desc("records"), "level"))
    rows = levels.withColumn("place", place).where(F.col("place") <= MOST_LEVELS).collect()
    return {
        column: [
            [GroupCount(row.level, row[flag], row.records - row[flag]) for row in own]
            for flag in flags
        ]
        for position, column in enumerate(columns)
        for own in [[row for row in rows if row.position == position]]
    }


def _bin(column: str, top: int) -> str:
    return f"IF({column} >= {top}, {BINS - 1}, FLOOR({column} * {BINS} / {top}))"


def _level(column: str) -> Column:
    text = F.trim(F.col(quote(column)).cast("string"))
    return F.when(text != "", text)
