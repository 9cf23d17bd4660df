"""Runs the kernel for the fit, and sums its counts in one aggregation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from linkage_spark.config.settings import Fit
from linkage_spark.kernel import fitting
from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.fields import Field
from linkage_spark.kernel.fitting import DECOY, FITTED, Fitter, Stratum
from linkage_spark.kernel.frequencies import frequency_matrix
from linkage_spark.kernel.parcels import Bucket, Parcel, from_batches, gather, unpack
from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.maths.calibration import PairSample
from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.patterns import Floats, distinct_patterns, possible_patterns
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import map_parcels, shuffle
from linkage_spark.stages.prepare import Records
from linkage_spark.stages.routes import plan_routes

# What the driver takes for calibration, for candidates and for decoys each. The usual number of
# pairs may be exceeded to reach the least records, but never the most states.
_USUAL_PAIRS = 1_500_000
_LEAST_RECORDS, _MOST_RECORDS = 4_000, 100_000
_MOST_STATES = 30_000_000


@dataclass(frozen=True)
class PairCounts:
    """Whole numbers of the pairs that were compared, by stratum."""

    fitted_records: int
    tables: dict[Stratum, StateCounts]
    patterns: dict[Stratum, Floats] | None
    candidates: PairSample
    decoys: PairSample


def count_pairs(records: Records, census: Census, fields: Sequence[Field], fit: Fit) -> PairCounts:
    fitter = _plan(records, census, fields, fit)
    routed = shuffle(map_parcels(records.parcels, fitter.route), fitter.router.buckets)
    partial = routed.mapInArrow(
        lambda batches: fitter.count(from_batches(batches)), fitting.SPARK_SCHEMA
    )
    totals = partial.groupBy("kind", "cell").agg(
        F.sum("count").alias("total"), F.collect_list("payload").alias("payloads")
    )
    cells: dict[str, dict[int, int]] = defaultdict(dict)
    parcels: list[Parcel] = []
    for row in totals.collect():
        cells[row.kind][row.cell] = row.total
        parcels += [Parcel(row.kind, unpack(payload)) for payload in row.payloads]
    samples, sizes = gather(parcels), [field.size for field in fields]

    def dense(kind: str, length: int) -> Floats:
        counts = np.zeros(length)
        counts[list(cells[kind])] = list(cells[kind].values())
        return counts

    side, possible = sum(sizes) + len(sizes), possible_patterns(sizes)
    return PairCounts(
        fitted_records=int(to_numpy(samples[FITTED]["count"]).sum()),
        tables={
            stratum: StateCounts(
                dense(fitting.cells_kind(stratum), side**2).reshape(side, -1), sizes
            )
            for stratum in Stratum
        },
        patterns={stratum: dense(fitting.patterns_kind(stratum), possible) for stratum in Stratum}
        if possible <= fitting.MAX_COUNTED_PATTERNS
        else None,
        candidates=_pair_sample(samples, PRIMARY, sizes),
        decoys=_pair_sample(samples, DECOY, sizes),
    )


def _plan(records: Records, census: Census, fields: Sequence[Field], fit: Fit) -> Fitter:
    primary, secondary = records.size(PRIMARY), records.size(SECONDARY)
    rate = min(1, (fit.primary_records or primary) / primary)
    random_blocks = ceil(primary * rate * secondary / fit.sample_pairs)

    def sample_rate(size: int, pairs: int) -> float:
        wanted = max(_USUAL_PAIRS / max(pairs, 1), _LEAST_RECORDS / size)
        return min(1, wanted, _MOST_RECORDS / size, _MOST_STATES / len(fields) / max(pairs, 1))

    within = sum(forecast.within_secondary for forecast in census.forecasts)
    sample_rates = {
        PRIMARY: min(rate, sample_rate(primary, census.pairs)),
        DECOY: sample_rate(secondary, within),
    }
    router = plan_routes(records, census, rate, random_blocks)
    return Fitter(fields, router, random_blocks, rate, sample_rates)


def _pair_sample(samples: Bucket, kind: str, sizes: list[int]) -> PairSample:
    """The sampled pairs by owner and pattern, an order that partitioning cannot change."""
    owners = samples[fitting.owners_kind(kind)].sort_by("owner")
    pairs: pa.Table | None = samples.get(kind)
    states, owner = np.zeros((len(sizes), 0), np.int8), np.zeros(0, np.intp)
    if pairs is not None and len(pairs):
        states = np.stack([to_numpy(pairs[fitting.state_column(j)]) for j in range(len(sizes))])
        patterns, pattern = distinct_patterns(states, sizes)
        owner = np.searchsorted(to_numpy(owners["owner"]), to_numpy(pairs["owner"]))
        owner, pattern = np.divmod(np.sort(owner * patterns.shape[1] + pattern), patterns.shape[1])
        states = patterns.take(pattern, axis=1)
    shares = frequency_matrix(owners, len(sizes)).take(owner, axis=1)
    return PairSample(len(owners), owner, states, shares)
