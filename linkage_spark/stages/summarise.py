"""Counts how a linkage came out, from its tables."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from linkage_spark.kernel.verdicts import Status
from linkage_spark.maths.summary import Summary
from linkage_spark.stages.assemble import link_status


def summarise(
    unlinked: DataFrame, candidates: DataFrame, records: int, threshold: float, calibrated: bool
) -> Summary:
    status = F.when(F.col("linked"), link_status()).otherwise("passed over").alias("status")
    rows = candidates.select(status, "probability").unionByName(
        unlinked.select("status"), allowMissingColumns=True
    )
    # Whole billionths add up the same in any order.
    mass = F.sum((F.col("probability") * 1e9).cast("long")) / 1e9
    totals = rows.groupBy("status").agg(F.count("*").alias("rows"), mass.alias("mass")).collect()
    counts = {row.status: row.rows for row in totals}
    masses = {row.status: row.mass or 0.0 for row in totals}
    statuses = {status.name: counts.get(status.name, 0) for status in Status}
    statuses[Status.no_candidate.name] += records - sum(statuses.values())
    correct = masses.get(Status.linked.name, 0.0)
    return Summary(
        statuses=statuses,
        candidates=sum(counts.get(name, 0) for name in ("linked", "override", "passed over")),
        threshold=threshold,
        expected_false_links=statuses[Status.linked.name] - correct if calibrated else None,
        expected_missed_links=masses.get("passed over", 0.0) if calibrated else None,
    )
