"""The kernel's first run: counts for the scaling solve, and samples of pairs for calibration."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.blocks import Blocks
from linkage_spark.kernel.fields import Field, bind_records
from linkage_spark.kernel.frequencies import frequency_columns
from linkage_spark.kernel.hashing import Hashes, in_sample
from linkage_spark.kernel.parcels import Bucket, Parcel, coalesce, gather_buckets, pack
from linkage_spark.kernel.records import PRIMARY, SECONDARY, id_hashes
from linkage_spark.kernel.routing import Router
from linkage_spark.maths.counts import cross_tabulate
from linkage_spark.maths.patterns import Floats, States, distinct_patterns, possible_patterns

DECOY = "decoy"
"""A secondary record paired with its own file, which shows what non-matches look like."""
FITTED = "fitted"
MAX_COUNTED_PATTERNS = 1 << 18

SPARK_SCHEMA = "kind string, cell long, count long, payload binary"
_SCHEMA = pa.schema(
    {"kind": pa.string(), "cell": pa.int64(), "count": pa.int64(), "payload": pa.binary()}
)


class Stratum(IntEnum):
    BLOCKED = 0
    RANDOM_UNBLOCKED = 1
    RANDOM_BLOCKED = 2


def cells_kind(stratum: Stratum) -> str:
    return f"cells{stratum:d}"


def patterns_kind(stratum: Stratum) -> str:
    return f"patterns{stratum:d}"


def owners_kind(side: str) -> str:
    return f"{side} owners"


def state_column(field: int) -> str:
    return f"state{field}"


def state_columns(states: States) -> dict[str, np.ndarray]:
    return {state_column(j): row for j, row in enumerate(states)}


@dataclass(frozen=True)
class Fitter:
    fields: Sequence[Field]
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

    def count(self, parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
        """Partial counts to be summed by kind and cell, and samples to be collected."""
        tally = _Tally([field.size for field in self.fields])
        for bucket in gather_buckets(parcels):
            for kind in (PRIMARY, DECOY):
                if kind in bucket and SECONDARY in bucket:
                    for sample in coalesce(self._compare(kind, bucket, tally)):
                        yield _payload(kind, sample)
                if owners_kind(kind) in bucket:
                    yield _payload(owners_kind(kind), bucket[owners_kind(kind)])
            if FITTED in bucket:
                yield _payload(FITTED, bucket[FITTED])
        yield from tally.batches()

    def _compare(self, kind: str, bucket: Bucket, tally: "_Tally") -> Iterator[pa.Table]:
        passes = len(self.router.passes)
        blocks = Blocks(bucket[kind], bucket[SECONDARY], passes)
        compare = bind_records(self.fields, blocks.left, blocks.right)
        owners, partners = id_hashes(blocks.left), id_hashes(blocks.right)
        sampled = in_sample(owners, self.sample_rates[kind])
        for pairs in blocks.pairs():
            if pairs.number == passes:
                states = compare(pairs.left, pairs.right)
                tally.add(Stratum.RANDOM_UNBLOCKED, states.compress(~pairs.repeated, axis=1))
                tally.add(Stratum.RANDOM_BLOCKED, states.compress(pairs.repeated, axis=1))
                continue
            left, right = pairs.fresh()
            states = compare(left, right)
            if kind == PRIMARY:
                tally.add(Stratum.BLOCKED, states)
            keep = sampled[left] if kind == PRIMARY else owners[left] != partners[right]
            yield _sample(owners[left[keep]], states.compress(keep, axis=1))


class _Tally:
    def __init__(self, sizes: list[int]) -> None:
        self._sizes = sizes
        self._counts: dict[str, Floats] = defaultdict(lambda: np.zeros(1))

    def add(self, stratum: Stratum, states: States) -> None:
        patterns, inverse = distinct_patterns(states, self._sizes)
        counts = np.bincount(inverse).astype(float)
        cells = {cells_kind(stratum): cross_tabulate(patterns, counts, self._sizes).ravel()}
        possible = possible_patterns(self._sizes)
        if possible <= MAX_COUNTED_PATTERNS:
            codes = np.ravel_multi_index(tuple(patterns + 1), [size + 1 for size in self._sizes])
            cells[patterns_kind(stratum)] = np.bincount(codes, counts, possible).astype(float)
        for kind, added in cells.items():
            self._counts[kind] = self._counts[kind] + added

    def batches(self) -> Iterator[pa.RecordBatch]:
        for kind, counts in self._counts.items():
            cells = np.flatnonzero(counts)
            columns = [[kind] * len(cells), cells, counts[cells].astype(np.int64)]
            yield pa.record_batch([*columns, pa.nulls(len(cells), pa.binary())], schema=_SCHEMA)


def _sample(owners: Hashes, states: States) -> pa.Table:
    return pa.table({"owner": owners, **state_columns(states)})


def _payload(kind: str, table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([[kind], [0], [0], [pack(table)]], schema=_SCHEMA)
