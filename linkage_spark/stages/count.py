"""Runs the kernel for the fit, and sums its counts in one aggregation."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from linkage_spark.config.settings import Fit, Method
from linkage_spark.errors import FitError
from linkage_spark.kernel import fitting
from linkage_spark.kernel.arrays import to_numpy, whole
from linkage_spark.kernel.fields import Field
from linkage_spark.kernel.fitting import DECOY, FITTED, Fitter
from linkage_spark.kernel.frequencies import frequency_matrix
from linkage_spark.kernel.parcels import Bucket, Parcel, from_batches, gather, unpack
from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.kernel.tally import CELLS, PATTERNS, REPLICATES, Stratum, TallyPlan
from linkage_spark.maths.calibration import PairSample
from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.patterns import Floats, distinct_patterns
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import map_parcels, shuffle
from linkage_spark.stages.fields import scaling_terms
from linkage_spark.stages.pair_counts import PairCounts
from linkage_spark.stages.prepare import Records
from linkage_spark.stages.routes import plan_routes
from linkage_spark.stages.transport import to_arrow

# What the driver takes for calibration, for candidates and for decoys each. The usual number of
# pairs may be exceeded to reach the least records, but never the most states.
_USUAL_PAIRS = 1_500_000
_LEAST_RECORDS, _MOST_RECORDS = 4_000, 100_000
_MOST_STATES = 30_000_000
_RANDOM_RECORDS = 200_000
"""The random pairs need no more secondary records than this."""


def count_pairs(
    records: Records, census: Census, fields: Sequence[Field], method: Method
) -> PairCounts:
    check_pairs_exist(records, census)
    plan = tally_plan(method, fields)
    fitter = _plan(records, census, fields, plan, method.fit)
    routed = shuffle(map_parcels(records.parcels, fitter.route), fitter.router.buckets)
    partial = routed.mapInArrow(
        lambda batches: fitter.count(gather(from_batches(batches))), fitting.SPARK_SCHEMA
    )
    totals = partial.groupBy("kind", "cell").agg(
        F.sum("count").alias("total"), F.collect_list("payload").alias("payloads")
    )
    cells = to_arrow(totals)
    samples, side = _samples(cells), sum(plan.table_sizes) + len(plan.table_sizes)

    def dense(counted: str, *shape: int) -> dict[Stratum, Floats]:
        tables = {stratum: np.zeros(shape) for stratum in Stratum}
        for stratum, table in tables.items():
            found = cells.select(["cell", "total"]).filter(
                pc.equal(cells["kind"], stratum.kind(counted))
            )
            table.put(to_numpy(found["cell"]), to_numpy(found["total"]))
        return tables

    resampled = dense(REPLICATES, plan.replicates, side, side)
    return PairCounts(
        primary=records.size(PRIMARY),
        secondary=records.size(SECONDARY),
        fitted_records=int(to_numpy(samples[FITTED]["count"]).sum()),
        tables={
            stratum: StateCounts(table, plan.table_sizes)
            for stratum, table in dense(CELLS, side, side).items()
        },
        patterns=dense(PATTERNS, *(size + 1 for size in plan.sizes))
        if plan.counts_patterns
        else None,
        resampled={
            stratum: upper + np.triu(upper, 1).swapaxes(1, 2)
            for stratum, upper in resampled.items()
        },
        candidates=_pair_sample(samples, PRIMARY, plan.sizes),
        decoys=_pair_sample(samples, DECOY, plan.sizes),
    )


def tally_plan(method: Method, fields: Sequence[Field]) -> TallyPlan:
    combined = [term for term in scaling_terms(method, fields) if term.members[1:]]
    return TallyPlan(
        [field.size for field in fields], combined, method.fit.bootstrap, method.fit.seed
    )


def check_pairs_exist(records: Records, census: Census) -> None:
    for side in (PRIMARY, SECONDARY):
        if not records.size(side):
            origin = records.inputs[side].origin
            raise FitError(f"{origin} has no records, so nothing can be fitted.")
    if not census.pairs:
        raise FitError(
            "No primary record shares a blocking key with a secondary record, so there are no "
            'pairs to fit. Check that both files code the keys alike, or loosen "blocking".'
        )


def _plan(
    records: Records, census: Census, fields: Sequence[Field], plan: TallyPlan, fit: Fit
) -> Fitter:
    primary, secondary = records.size(PRIMARY), records.size(SECONDARY)
    rate = min(1, (fit.primary_records or primary) / primary)
    sparsity = primary * rate * secondary / fit.sample_pairs
    thinning = max(1, int(min(sparsity, secondary / _RANDOM_RECORDS)))
    random_blocks = ceil(sparsity / thinning)

    def sample_rate(size: int, pairs: int) -> float:
        wanted = max(_USUAL_PAIRS / max(pairs, 1), _LEAST_RECORDS / size)
        return min(1, wanted, _MOST_RECORDS / size, _MOST_STATES / len(fields) / max(pairs, 1))

    within = sum(forecast.within_secondary for forecast in census.forecasts)
    sample_rates = {
        PRIMARY: min(rate, sample_rate(primary, census.pairs)),
        DECOY: sample_rate(secondary, within),
    }
    router = plan_routes(records, census, rate, sample_rates[DECOY], random_blocks, thinning)
    return Fitter(fields, plan, router, random_blocks, rate, sample_rates)


def _samples(cells: pa.Table) -> Bucket:
    """The parcels that came through the aggregation beside the counts."""
    rows = np.flatnonzero(to_numpy(pc.list_value_length(cells["payloads"])))
    return gather(
        Parcel(cells["kind"][row].as_py(), unpack(payload.as_buffer()))
        for row in rows.tolist()
        for payload in cells["payloads"][row].values
    )


def _pair_sample(samples: Bucket, kind: str, sizes: Sequence[int]) -> PairSample:
    """The sampled pairs by owner and pattern, an order that partitioning cannot change."""
    owners = samples[fitting.owners_kind(kind)].sort_by("owner")
    pairs: pa.Table | None = samples.get(kind)
    states, owner = np.zeros((len(sizes), 0), np.int8), np.zeros(0, np.intp)
    if pairs is not None and len(pairs):
        states = np.stack([to_numpy(pairs[fitting.state_column(j)]) for j in range(len(sizes))])
        patterns, pattern = distinct_patterns(states, sizes)
        owner = to_numpy(pc.index_in(pairs["owner"], whole(owners["owner"]))).astype(np.intp)
        owner, pattern = np.divmod(np.sort(owner * patterns.shape[1] + pattern), patterns.shape[1])
        states = patterns.take(pattern, axis=1)
    shares = frequency_matrix(owners, len(sizes)).take(owner, axis=1)
    return PairSample(len(owners), owner, states, shares)
