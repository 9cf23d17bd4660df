"""Lets plausible pairs compete, first within a primary record, then within a secondary one.

Each round needs all the pairs of a record together, so the pairs are regrouped between rounds.
No round depends on the threshold.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.kernel.arrays import encode, to_numpy, whole
from linkage_spark.kernel.hashing import spread
from linkage_spark.kernel.parcels import Bucket, Parcel, scatter
from linkage_spark.kernel.records import PRIMARY, SECONDARY, hash_ids
from linkage_spark.kernel.scoring import PAIRS, PRUNED
from linkage_spark.maths import assignment
from linkage_spark.maths.patterns import Flags, Floats, Indices

RESERVED = "reserved"
"""Secondary records that an earlier run linked one to one, and that no new record may take."""


FORCED = "forced"
"""Pairs that a clerk has marked as matches. They take no part in the contest."""


def reserve(ids: pa.Array) -> Parcel:
    return Parcel(
        RESERVED, pa.table({"secondary_id": ids, "secondary_hash": hash_ids(SECONDARY, ids)})
    )


@dataclass(frozen=True)
class Round:
    side: str
    play: Callable[[pa.Table, Indices], dict[str, np.ndarray]]
    """From the pairs and their groups, the columns to add or replace."""
    first: bool = False

    def deal(self, parcels: Iterable[Parcel], buckets: int) -> Iterator[Parcel]:
        """Send pairs to where this round needs them."""
        for kind, table, _ in parcels:
            side = {PRUNED: PRIMARY, FORCED: PRIMARY, RESERVED: SECONDARY}.get(kind, self.side)
            hashes = to_numpy(table[f"{side}_hash"])
            yield from scatter(kind, table, spread(hashes, buckets))

    def __call__(self, bucket: Bucket) -> Iterator[Parcel]:
        if PRUNED in bucket:
            yield Parcel(PRUNED, _still_pruned(bucket) if self.first else bucket[PRUNED])
        if FORCED in bucket:
            yield Parcel(FORCED, bucket[FORCED])
        if RESERVED in bucket and self.side == PRIMARY:
            yield Parcel(RESERVED, bucket[RESERVED])
        if PAIRS in bucket:
            pairs = bucket[PAIRS]
            if RESERVED in bucket and self.side == SECONDARY:
                taken = pc.is_in(pairs["secondary_id"], whole(bucket[RESERVED]["secondary_id"]))
                pairs = pairs.append_column(RESERVED, taken)
            group, _ = encode(pairs[f"{self.side}_id"])
            columns = dict(zip(pairs.column_names, pairs.columns, strict=True))
            yield Parcel(PAIRS, pa.table(columns | self.play(pairs, group)))


def _still_pruned(bucket: Bucket) -> pa.Table:
    """Keep, once each, only the pruned primary records that no pass gave a plausible pair."""
    tables = [bucket[kind] for kind in (PRUNED, PAIRS) if kind in bucket]
    codes, _ = encode(pa.concat_arrays([whole(table["primary_id"]) for table in tables]))
    last_row = np.zeros(codes.max(initial=-1) + 1, np.intp)
    np.maximum.at(last_row, codes, np.arange(len(codes)))
    return bucket[PRUNED].take(last_row[last_row < len(bucket[PRUNED])])


def standalone(pairs: pa.Table, by_score: bool) -> Floats:
    """What each pair would be judged by if it had no rivals."""
    odds = to_numpy(pairs["odds"])
    return to_numpy(pairs["score"]) if by_score else odds / (1 + odds)


def measure(pairs: pa.Table, by_score: bool) -> Floats:
    return to_numpy(pairs["score" if by_score else "probability"])


@dataclass(frozen=True)
class Contest:
    by_score: bool
    one_to_one: bool

    def rounds(self) -> list[Round]:
        rounds = [Round(PRIMARY, self._rank), Round(SECONDARY, self._award)]
        if self.one_to_one:
            rounds = [Round(PRIMARY, _claim), Round(SECONDARY, _answer_claims), *rounds]
        return [replace(rounds[0], first=True), *rounds[1:]]

    def _rank(self, pairs: pa.Table, primary: Indices) -> dict[str, np.ndarray]:
        available = to_numpy(pairs["message"]) if self.one_to_one else np.ones(len(pairs))
        probability = assignment.match_probabilities(primary, to_numpy(pairs["odds"]) * available)
        alone = standalone(pairs, self.by_score)
        value = alone if self.by_score else probability
        ranks, ties = assignment.rank(primary, value)
        # Duplicates in the secondary split a record's probability between near equals.
        close = value >= assignment.group_maxima(primary, value) / 2
        pooled = value if self.by_score else assignment.group_sums(primary, value * close)
        lost = np.where((available < 0.5) & (not self.by_score), alone, 0)
        leader = np.zeros(primary.max(initial=-1) + 1, np.intp)
        leader[primary[ranks == 1]] = np.flatnonzero(ranks == 1)
        return {
            "probability": probability,
            "rank": ranks.astype(np.int32),
            "tied": (ranks == 1) & (ties > 1),
            "leader": leader[primary] == np.arange(len(pairs)),
            "pooled": pooled,
            "lost": assignment.group_maxima(primary, lost),
            "rival": assignment.strongest_rival(primary, alone),
        }

    def _award(self, pairs: pa.Table, secondary: Indices) -> dict[str, np.ndarray]:
        bids = np.flatnonzero((to_numpy(pairs["rank"]) == 1) & self.one_to_one)
        value = measure(pairs, self.by_score)[bids]
        best_other = assignment.strongest_rival(secondary[bids], value)
        beaten, drawn, ahead = np.zeros((3, len(pairs)), np.bool_)
        beaten[bids], drawn[bids] = best_other > value, best_other == value
        ahead[bids] = np.isfinite(best_other) & (best_other <= value)
        rival = assignment.strongest_rival(secondary, standalone(pairs, self.by_score))
        return {
            "beaten": beaten | _is_reserved(pairs),
            "drawn": drawn,
            "ahead": ahead & ~_is_reserved(pairs),
            "rival": np.maximum(rival, to_numpy(pairs["rival"])),
        }


def _claim(pairs: pa.Table, primary: Indices) -> dict[str, np.ndarray]:
    return {"message": assignment.claims(primary, to_numpy(pairs["odds"]))}


def _answer_claims(pairs: pa.Table, secondary: Indices) -> dict[str, np.ndarray]:
    available = assignment.availability(secondary, to_numpy(pairs["message"]))
    reserved = _is_reserved(pairs)
    return {"message": available * ~reserved, RESERVED: reserved}


def _is_reserved(pairs: pa.Table) -> Flags:
    known = RESERVED in pairs.column_names
    return to_numpy(pairs[RESERVED]) if known else np.zeros(len(pairs), np.bool_)
