"""The kernel's first run: counts for the scaling solve, and samples of pairs for calibration."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.blocks import Blocks
from linkage_spark.kernel.fields import Field, bind_records
from linkage_spark.kernel.frequencies import frequency_columns
from linkage_spark.kernel.hashing import Hashes, in_sample, spread
from linkage_spark.kernel.parcels import Bucket, Parcel, coalesce, pack
from linkage_spark.kernel.records import PRIMARY, SECONDARY, id_hashes
from linkage_spark.kernel.routing import Router
from linkage_spark.kernel.tally import Stratum, Tally, TallyPlan
from linkage_spark.maths.bootstrap import GROUPS
from linkage_spark.maths.patterns import Indices, States

DECOY = "decoy"
"""A secondary record paired with its own file, which shows what non-matches look like."""
FITTED = "fitted"

SPARK_SCHEMA = "kind string, cell long, count long, payload binary"
_SCHEMA = pa.schema(
    {"kind": pa.string(), "cell": pa.int64(), "count": pa.int64(), "payload": pa.binary()}
)


def owners_kind(side: str) -> str:
    return f"{side} owners"


def state_column(field: int) -> str:
    return f"state{field}"


def state_columns(states: States) -> dict[str, np.ndarray]:
    return {state_column(j): row for j, row in enumerate(states)}


@dataclass(frozen=True)
class Fitter:
    fields: Sequence[Field]
    plan: TallyPlan
    router: Router
    random_blocks: int
    fit_rate: float
    """The share of primary records whose pairs are counted."""
    sample_rates: dict[str, float]
    """The shares of primary records, and of decoys, whose blocked pairs go to the driver."""

    def route(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for side, records, _ in parcels:
            ids = id_hashes(records)
            owner = PRIMARY if side == PRIMARY else DECOY
            sampled = records.filter(in_sample(ids, self.sample_rates[owner]))
            shares = frequency_columns(sampled, self.router.frequencies)
            yield Parcel(owners_kind(owner), pa.table({"owner": sampled["hash"], **shares}))
            if side == PRIMARY:
                records = records.filter(in_sample(ids, self.fit_rate))
                yield Parcel(FITTED, pa.table({"count": [len(records)]}))
            else:
                yield from self.router.route(DECOY, sampled, {})
            yield from self.router.route(side, records, {}, self.random_blocks)

    def count(self, bucket: Bucket) -> Iterator[pa.RecordBatch]:
        """Partial counts to be summed by kind and cell, and samples to be collected."""
        tally = Tally(self.plan)
        for kind in (PRIMARY, DECOY):
            if kind in bucket and SECONDARY in bucket:
                for sample in coalesce(self._compare(kind, bucket, tally)):
                    yield _payload(kind, sample)
            if owners_kind(kind) in bucket:
                yield _payload(owners_kind(kind), bucket[owners_kind(kind)])
        if FITTED in bucket:
            yield _payload(FITTED, bucket[FITTED])
        for kind, cells, counts in tally.cells():
            columns = [[kind] * len(cells), cells, counts, pa.nulls(len(cells), pa.binary())]
            yield pa.record_batch(columns, schema=_SCHEMA)

    def _compare(self, kind: str, bucket: Bucket, tally: Tally) -> Iterator[pa.Table]:
        passes = len(self.router.passes)
        blocks = Blocks(bucket[kind], bucket[SECONDARY], passes)
        compare = bind_records(self.fields, blocks.left, blocks.right)
        owners, partners = id_hashes(blocks.left), id_hashes(blocks.right)
        sampled = in_sample(owners, self.sample_rates[kind])

        def count(stratum: Stratum, left: Indices, right: Indices) -> States:
            states = compare(left, right)
            ids = (owners[left], partners[right]) if self.plan.replicates else ()
            tally.add(stratum, states, [spread(hashes, GROUPS) for hashes in ids])
            return states

        for pairs in blocks.pairs():
            left, right = pairs.fresh()
            if pairs.number == passes:
                count(Stratum.RANDOM_UNBLOCKED, left, right)
                count(
                    Stratum.RANDOM_BLOCKED, pairs.left[pairs.repeated], pairs.right[pairs.repeated]
                )
                continue
            states = (
                count(Stratum.BLOCKED, left, right) if kind == PRIMARY else compare(left, right)
            )
            keep = sampled[left] if kind == PRIMARY else owners[left] != partners[right]
            yield _sample(owners[left[keep]], states.compress(keep, axis=1))


def _sample(owners: Hashes, states: States) -> pa.Table:
    return pa.table({"owner": owners, **state_columns(states)})


def _payload(kind: str, table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([[kind], [0], [0], [pack(table)]], schema=_SCHEMA)
