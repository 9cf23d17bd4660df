"""From plausible pairs to links, candidates and each primary record's status."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import ceil

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from linkage_spark.config.settings import Decision
from linkage_spark.kernel import verdicts
from linkage_spark.kernel.contest import Contest, Round
from linkage_spark.kernel.parcels import Parcel, gather
from linkage_spark.kernel.records import SIDES
from linkage_spark.kernel.scoring import PAIRS, PRUNED
from linkage_spark.kernel.verdicts import Judge, Status
from linkage_spark.maths.model import Model
from linkage_spark.stages.exchange import (
    BUCKET_BYTES,
    Held,
    Keep,
    Step,
    collect,
    each_bucket,
    hold,
    map_parcels,
    shuffle,
    to_rows,
)
from linkage_spark.stages.prepare import Records


@dataclass(frozen=True)
class Decided:
    links: DataFrame
    candidates: DataFrame
    outcomes: DataFrame
    """A row for each primary record that had a pair: its status, and its link if it has one."""
    threshold: float
    """The one applied, which a target precision has been turned into."""


def decide(
    scored: DataFrame, records: Records, model: Model, decision: Decision, keep: Keep
) -> Decided:
    contest = Contest(decision.by == "score", decision.assign == "one_to_one")
    ranked = hold(_play(hold(scored, keep), contest.rounds()), keep)
    pairs = ranked.of(PAIRS)
    threshold = _threshold(pairs, decision)
    judge = Judge(
        contest.by_score,
        threshold,
        decision.review,
        len(model.identifiers),
        model.has_probabilities,
    )
    ids = [
        T.StructField(f"{side}_id", records.inputs[side].type_of(records.inputs[side].id))
        for side in SIDES
    ]
    evidence = [*ids, *_fields(T.DoubleType(), "score", "probability")]
    link = [
        *evidence,
        *_fields(T.ByteType(), *(f"{each.name}_state" for each in model.identifiers)),
        *_fields(T.BooleanType(), "contested"),
    ]
    candidate = [
        *link,
        *_fields(T.IntegerType(), "rank"),
        *_fields(T.ByteType(), "pass"),
        *_fields(T.BooleanType(), "tied", "linkable", "linked"),
    ]
    pruned = to_rows(ranked.of(PRUNED), T.StructType(ids[:1]), lambda table: table.select([0]))
    outcome = T.StructType([*evidence, *_fields(T.StringType(), "status")])
    return Decided(
        links=to_rows(pairs, T.StructType(link), judge.links),
        candidates=to_rows(pairs, T.StructType(candidate), judge.candidates),
        outcomes=to_rows(pairs, outcome, judge.outcomes).unionByName(
            pruned.withColumn("status", F.lit(Status.below_threshold.name)),
            allowMissingColumns=True,
        ),
        threshold=threshold,
    )


def _play(scored: Held, rounds: Sequence[Round]) -> DataFrame:
    buckets = ceil(scored.bytes.total() / BUCKET_BYTES)
    if buckets <= 1:  # every record's pairs are together already, so one task plays all rounds

        def play_all(parcels: Iterable[Parcel]) -> Iterable[Parcel]:
            for each in rounds:
                parcels = list(each(gather(parcels)))
            return parcels

        return map_parcels(scored.parcels.repartition(1), play_all)

    def play_and_deal(current: Round, following: Round | None) -> Step:
        play = each_bucket(current)
        return (lambda parcels: following.deal(play(parcels), buckets)) if following else play

    first = rounds[0]
    parcels = map_parcels(scored.parcels, lambda parcels: first.deal(parcels, buckets))
    for current, following in zip_longest(rounds, rounds[1:]):
        parcels = map_parcels(shuffle(parcels, buckets), play_and_deal(current, following))
    return parcels


def _threshold(pairs: DataFrame, decision: Decision) -> float:
    if decision.by != "precision":
        return decision.threshold

    def count(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        return (Parcel("bins", verdicts.probability_histogram(each.table)) for each in parcels)

    histogram = collect(map_parcels(pairs, count)).get("bins")
    return verdicts.threshold_for_precision(histogram, decision.threshold)


def _fields(kind: T.DataType, *names: str) -> list[T.StructField]:
    return [T.StructField(name, kind) for name in names]
