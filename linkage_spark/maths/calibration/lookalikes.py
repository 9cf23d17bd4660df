"""Kinds of non-match that agree far more than chance explains, such as relatives and neighbours.

With many identifiers nearly every pattern is seen once, and a regression can only memorise them.
A few latent classes, each with independent identifiers, carry over to patterns not yet seen.
"""

import numpy as np

from linkage_spark.maths.calibration.odds import StateTables
from linkage_spark.maths.calibration.tally import Tally, log_product, state_shares
from linkage_spark.maths.patterns import Floats

_CLASSES = 8
_ROUNDS = 30
_PRIOR_PAIRS = 2.0
_LEAST_PAIRS = 20.0


def fit_lookalikes(tally: Tally, duplicates: Floats) -> list[StateTables]:
    """Classes of the decoys that neither chance nor the expected `duplicates` explain.

    Each gives the log of its size in a pattern, relative to chance.
    """
    seen = np.flatnonzero(tally.decoys * ~tally.anchors)
    patterns, counts = tally.patterns[:, seen], tally.decoys[seen]
    explained = np.exp(tally.log_chance[seen]) * tally.exposure + duplicates[seen]
    excess = np.maximum(counts - 2 * explained, 0)
    if excess.sum() < _LEAST_PAIRS:
        return []
    # The root gives small classes, such as twins, a chance to be started.
    spread = np.cumsum(np.sqrt(excess))
    starts = np.unique(np.searchsorted(spread, spread[-1] * (np.arange(_CLASSES) + 0.5) / _CLASSES))
    members = _PRIOR_PAIRS * (np.arange(len(seen)) == starts[:, None])
    for _ in range(_ROUNDS):
        shares = [state_shares(patterns, row, tally.chance_shares, _PRIOR_PAIRS) for row in members]
        sizes = members.sum(axis=1)
        rates = sizes[:, None] * np.exp([log_product(share, patterns) for share in shares])
        members = counts * rates / (explained + rates.sum(axis=0))
    return [
        StateTables(
            intercept=np.log(size / tally.exposure) - tally.log_compared,
            states=[
                np.log(a / b).tolist() for a, b in zip(share, tally.chance_shares, strict=True)
            ],
        )
        for size, share in zip(sizes, shares, strict=True)
        if size >= _LEAST_PAIRS
    ]
