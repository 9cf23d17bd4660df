"""Applies the threshold to pairs that have been through the contest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.contest import FORCED, measure, standalone
from linkage_spark.kernel.fitting import state_column
from linkage_spark.kernel.parcels import Parcel
from linkage_spark.kernel.scoring import LISTED, PRUNED
from linkage_spark.maths.patterns import MISSING, Flags, Indices

LINKS, CANDIDATES, UNLINKED = "links", "candidates", "unlinked"
ONLY_IN_CANDIDATES = ["rank", "pass", "tied", "linkable", "linked"]
_BINS = 10_000


class Status(IntEnum):
    linked = 0
    tied = 1
    taken = 2
    review = 3
    below_threshold = 4
    no_candidate = 5
    override = 6


def linkable(pairs: pa.Table) -> Flags:
    """The pairs that become links if they reach the threshold."""
    blocked = to_numpy(pairs["tied"]) | to_numpy(pairs["beaten"]) | to_numpy(pairs["drawn"])
    return to_numpy(pairs["leader"]) & ~blocked


def probability_histogram(pairs: pa.Table) -> pa.Table:
    """The linkable pairs' number, by bin of probability."""
    bins = (to_numpy(pairs["probability"])[linkable(pairs)] * _BINS).astype(np.intp)
    return pa.table([*np.unique(bins, return_counts=True)], ["bin", "pairs"])


def threshold_for_precision(histogram: pa.Table | None, precision: float) -> float:
    """The lowest threshold at which links average that probability, but never under one half."""
    if histogram is None:
        return 0.5
    bins, counts = map(to_numpy, histogram.columns)
    # Each bin counts as its lower edge, so the target is never missed through rounding.
    surplus = np.bincount(bins, counts, _BINS + 1) * (np.arange(_BINS + 1) / _BINS - precision)
    return max(0.5, int((np.cumsum(surplus[::-1]) < 0).sum()) / _BINS)


@dataclass(frozen=True)
class Judge:
    by_score: bool
    threshold: float
    review: float | None
    fields: int
    has_probabilities: bool

    def statuses(self, pairs: pa.Table) -> Indices:
        """The status that each pair would give its primary record as its leading candidate."""
        passes = measure(pairs, self.by_score) >= self.threshold
        pooled, beaten = to_numpy(pairs["pooled"]), to_numpy(pairs["beaten"])
        tied, lost = to_numpy(pairs["tied"]), to_numpy(pairs["lost"])
        was_outbid = (lost >= self.threshold) & (lost > 0)
        # Other primary records want the same candidate, and none of them is ahead of this one.
        is_favourite = to_numpy(pairs["ahead"]) & (lost == standalone(pairs, self.by_score))
        nobody_won = was_outbid & (tied | is_favourite)
        rules = [
            (passes & linkable(pairs), Status.linked),
            (passes & beaten & ~tied, Status.taken),
            ((pooled >= self.threshold) | nobody_won, Status.tied),
            (was_outbid, Status.taken),
            (pooled >= (np.inf if self.review is None else self.review), Status.review),
        ]
        conditions, statuses = zip(*rules, strict=True)
        return np.select(conditions, statuses, default=Status.below_threshold)

    def judge(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """The candidates, the links, and the status of each other primary record with a pair."""
        for kind, table, _ in parcels:
            if kind == PRUNED:
                yield _unlinked(table, np.full(len(table), Status.below_threshold))
                continue
            if kind == FORCED:
                table, statuses = _unopposed(table), np.full(len(table), Status.override)
            else:
                statuses = self.statuses(table)
            linked = (statuses == Status.linked) | (statuses == Status.override)
            candidates = self._candidates(table, linked, kind == FORCED)
            yield Parcel(CANDIDATES, candidates)
            yield Parcel(LINKS, candidates.drop_columns(ONLY_IN_CANDIDATES).filter(linked))
            unlinked = to_numpy(table["leader"]) & ~linked
            yield _unlinked(table.select(["primary_id"]).filter(unlinked), statuses[unlinked])

    def _candidates(self, pairs: pa.Table, linked: Flags, forced: bool) -> pa.Table:
        columns = {name: pairs[name] for name in ("primary_id", "secondary_id", "score")}
        columns["probability"] = (
            pairs["probability"] if self.has_probabilities else pa.nulls(len(pairs), pa.float64())
        )
        for name in map(state_column, range(self.fields)):
            states = to_numpy(pairs[name])
            columns[name] = pa.array(states, mask=states == MISSING)
        passes = to_numpy(pairs["pass"])
        return pa.table(
            columns
            | {
                "contested": to_numpy(pairs["rival"]) >= self.threshold,
                "overridden": np.full(len(pairs), forced),
                "rank": pairs["rank"],
                "pass": pa.array(passes + np.int8(1), mask=passes == LISTED),
                "tied": to_numpy(pairs["tied"]) | to_numpy(pairs["drawn"]),
                "linkable": linkable(pairs),
                "linked": linked,
            }
        )


def _unopposed(pairs: pa.Table) -> pa.Table:
    """The contest's columns, for pairs that are certain and have no rivals."""
    constants = {"probability": 1.0, "rank": np.int32(1), "leader": True, "rival": -np.inf}
    for name, value in (constants | dict.fromkeys(["tied", "beaten", "drawn"], False)).items():
        pairs = pairs.append_column(name, pa.array(np.full(len(pairs), value)))
    return pairs


def _unlinked(records: pa.Table, statuses: Indices) -> Parcel:
    names = pa.array([status.name for status in Status]).take(statuses)
    return Parcel(UNLINKED, pa.table({"primary_id": records["primary_id"], "status": names}))
