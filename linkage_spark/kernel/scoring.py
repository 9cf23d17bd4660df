"""The kernel's second run: scores every pair, and lets out only those that could matter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.blocks import Blocks
from linkage_spark.kernel.fields import Field, bind_records
from linkage_spark.kernel.fitting import state_columns
from linkage_spark.kernel.frequencies import Shares, frequency_matrix
from linkage_spark.kernel.parcels import Bucket, Parcel, coalesce
from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.maths.assignment import ODDS_FLOOR
from linkage_spark.maths.calibration import Calibration
from linkage_spark.maths.patterns import Floats, Indices, States, distinct_patterns

PAIRS = "pairs"
PRUNED = "pruned"
"""Primary records that had pairs, perhaps none of them plausible."""
LISTED = -1
"""The pass of a pair that the user supplied."""

_LEAST_LOG_ODDS = np.log(ODDS_FLOOR)


@dataclass(frozen=True)
class Scorer:
    fields: Sequence[Field]
    scaling: Callable[[States], Floats]
    calibration: Calibration | None
    least_score: float
    """A pair is kept if it has this score, or plausible odds."""

    def score_blocks(self, bucket: Bucket, passes: int) -> Iterator[Parcel]:
        if PRIMARY in bucket and SECONDARY in bucket:
            blocks = Blocks(bucket[PRIMARY], bucket[SECONDARY], passes)
            pairs = ((batch.number, *batch.fresh()) for batch in blocks.pairs())
            yield from self.score(blocks.left, blocks.right, pairs)

    def score(
        self, primary: pa.Table, secondary: pa.Table, pairs: Iterator[tuple[int, Indices, Indices]]
    ) -> Iterator[Parcel]:
        """Score batches of pairs, each a pass and rows of both tables. Every primary has a pair."""
        compare = bind_records(self.fields, primary, secondary)
        shares = frequency_matrix(primary, len(self.fields))
        primary, secondary = _ids(primary, PRIMARY), _ids(secondary, SECONDARY)
        all_pruned = np.ones(len(primary), np.bool_)

        def survivors() -> Iterator[pa.Table]:
            for number, left, right in pairs:
                states = compare(left, right)
                kept, scores, odds = self._plausible(states, shares, left)
                all_pruned[left[kept]] = False
                ends = (primary.take(left[kept]), secondary.take(right[kept]))
                yield pa.table(
                    {name: end[name] for end in ends for name in end.column_names}
                    | {"pass": np.full(len(kept), number, np.int8), "score": scores, "odds": odds}
                    | state_columns(states.take(kept, axis=1))
                )

        for table in coalesce(survivors()):
            yield Parcel(PAIRS, table)
        yield Parcel(PRUNED, primary.filter(all_pruned))

    def _plausible(
        self, states: States, shares: Shares, left: Indices
    ) -> tuple[Indices, Floats, Floats]:
        patterns, inverse = distinct_patterns(states, [field.size for field in self.fields])
        scores = self.scaling(patterns)
        possible = scores >= self.least_score
        if self.calibration:
            possible |= self.calibration.log_odds_bound(patterns) >= _LEAST_LOG_ODDS
        kept = np.flatnonzero(possible.take(inverse))
        scores = scores[inverse[kept]]
        if not self.calibration:
            return kept, scores, np.zeros(len(kept))
        log_odds = self.calibration.log_odds(
            states.take(kept, axis=1), shares.take(left[kept], axis=1)
        )
        plausible = (log_odds >= _LEAST_LOG_ODDS) | (scores >= self.least_score)
        return kept[plausible], scores[plausible], np.exp(log_odds[plausible])


def _ids(records: pa.Table, side: str) -> pa.Table:
    return pa.table({f"{side}_id": records["id"], f"{side}_hash": records["hash"]})
