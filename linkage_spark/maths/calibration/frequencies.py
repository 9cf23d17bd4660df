"""Learning how much a value's frequency matters.

Matches that agree on an identifier hold its values about as records do. Non-matches that agree
favour common values, by a power of the frequency that their mean log frequency reveals.
"""

import numpy as np

from linkage_spark.maths.calibration.odds import FrequencyEffect, is_equal
from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.tally import Tally
from linkage_spark.maths.patterns import Floats, Indices

_STRENGTHS = np.linspace(0, 1.5, 16)
_PRIOR_RECORDS = 50.0
_MOST_PATTERN_WEIGHT = 20.0
_PENALTY = 2.0
_STEPS_PER_LOG = 20


def fit_frequency_effects(
    tally: Tally, matched: Floats, rejected: Floats, true_decoys: Floats
) -> tuple[FrequencyEffect, ...]:
    """An effect for each identifier whose values differ in frequency.

    The arguments count each pattern's matches, non-matching candidates and non-matching decoys.
    """
    equal = is_equal(tally.patterns, tally.sizes)
    design = equal.T.astype(np.float64)
    match_share = matched / np.maximum(tally.candidates, 1)
    pairs = tally.candidate_pairs
    records = np.flatnonzero(np.diff(pairs.owner, prepend=-1))
    effects = []
    for j in range(len(equal)):
        logs, patterns = _equal_pairs(pairs, tally.of_candidate, j, tally.sizes[j])
        if len(logs) == 0 or np.ptp(logs) == 0:
            continue
        of_records = pairs.frequencies[j, records]
        of_records = np.log(of_records[of_records > 0], dtype=np.float64)
        prior = np.full(len(of_records), _PRIOR_RECORDS / len(of_records))
        means, scales = _tilt(np.append(logs, of_records), np.append(match_share[patterns], prior))
        by_chance = np.interp(1, _STRENGTHS, means)

        counts, sums = _weighted_sums(logs - by_chance, patterns, rejected * (1 - match_share))
        logs, patterns = _equal_pairs(tally.decoy_pairs, tally.of_decoy, j, tally.sizes[j])
        decoy_counts, decoy_sums = _weighted_sums(logs - by_chance, patterns, true_decoys)
        counts, sums = counts + decoy_counts, sums + decoy_sums
        damping = 1 / (1 + counts / _MOST_PATTERN_WEIGHT)
        gram = design.T * (damping * counts) @ design + _PENALTY * np.eye(len(equal))
        typical = np.linalg.solve(gram, design.T @ (damping * sums))
        typical[j] += by_chance
        effects.append(
            FrequencyEffect(
                identifier=j,
                typical=typical.tolist(),
                means=means.tolist(),
                strengths=_STRENGTHS.tolist(),
                scales=scales.tolist(),
                rarest=of_records.min(),
            )
        )
    return tuple(effects)


def _equal_pairs(pairs: PairSample, patterns: Indices, j: int, size: int) -> tuple[Floats, Indices]:
    """The log frequency and the pattern of each pair that is equal on identifier j."""
    kept = np.flatnonzero((pairs.states[j] == size - 1) & (pairs.frequencies[j] > 0))
    return np.log(pairs.frequencies[j, kept], dtype=np.float64), patterns[kept]


def _weighted_sums(values: Floats, patterns: Indices, counts: Floats) -> tuple[Floats, Floats]:
    """By pattern: `counts` where there are values, and that times the values' mean."""
    pairs = np.bincount(patterns, minlength=len(counts))
    means = np.bincount(patterns, values, len(counts)) / np.maximum(pairs, 1)
    return counts * (pairs > 0), counts * means


def _tilt(logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each strength: the mean log frequency under weights times that power, and its scale."""
    bins = ((logs - logs.min()) * _STEPS_PER_LOG).astype(np.intp)
    shares = np.bincount(bins, weights) / weights.sum()
    centres = np.bincount(bins, logs) / np.maximum(np.bincount(bins), 1)
    tilted = shares * np.exp(_STRENGTHS[:, None] * centres)
    totals = tilted.sum(axis=1)
    return (tilted * centres).sum(axis=1) / totals, np.log(totals)
