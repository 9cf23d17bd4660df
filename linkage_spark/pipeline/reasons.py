"""Words why a run did or did not link a pair."""

from math import log

from pyspark.sql import Row
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.config.job import Secondary
from linkage_spark.maths.assignment import ODDS_FLOOR
from linkage_spark.pipeline.results import Run
from linkage_spark.stages.prepare import Input


def candidate_verdict(run: Run, secondary: Secondary, pair: Row, ids: tuple[str, str]) -> str:
    if pair.overridden:
        return "Linked by a reviewer's decision."
    result = run.secondaries[secondary.name]
    by = secondary.decision.measure
    standing = f"its {by} is {pair[by]:.6g} and the threshold is {result.summary.threshold:g}"
    if pair.linked:
        return f"Linked: {standing}."
    lines = [f"A candidate, but not linked: {standing}."]
    if pair.rank > 1:
        lines.append(f"It is number {pair.rank} among the primary record's candidates.")
    if pair.tied:
        lines.append("It is tied with another pair, and a tie is never broken by chance.")
    if secondary.decision.assign == "one_to_one":
        holder = result.links.where(F.col("secondary_id").cast("string") == ids[1]).first()
        if holder:
            lines.append(f"The secondary record is linked to primary record {holder.primary_id}.")
    return "\n".join(lines)


def dropped_verdict(secondary: Secondary, score: float, log_odds: float | None) -> str:
    decision = secondary.decision
    least = decision.lower_threshold
    faults = {}
    if decision.by == "score":
        faults[f"its score is under {least:g}"] = round(score, 9) < least
    if log_odds is not None:
        faults[f"its odds are under {ODDS_FLOOR:g}"] = log_odds < log(ODDS_FLOOR)
    if all(faults.values()):
        return f"Not a candidate: it was compared, but {' and '.join(faults)}."
    causes = ["a reviewer's decision ruled it out"] * bool(secondary.overrides)
    causes += ["an earlier run had settled the primary record"] * secondary.incremental
    cause = " or ".join(causes) or "the run did not keep it. Run the job again with this version"
    return f"Not a candidate: it is alike enough, but {cause}."


def primary_outcome(run: Run, secondary: Secondary, primary_id: str) -> str:
    linked = Input(run.linked, "the linked table", run.manifest.config["primary"]["id"])
    record = linked.frame.where(linked.column(linked.id).cast("string") == primary_id)
    [(link, status)] = record.select(
        *(quote(f"{secondary.name}_{suffix}") for suffix in ("id", "status"))
    ).collect()
    if link is None:
        return f"The primary record has no link. Its status is {status}."
    return f"The primary record is linked to secondary record {link}."
