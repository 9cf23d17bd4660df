"""Learning how much a value's frequency matters.

Matches that agree on an identifier hold its values about as records do. Non-matches that agree
favour common values, by a power of the frequency that their mean log frequency reveals.
"""

import numpy as np

from linkage_spark.maths.calibration.odds import FrequencyEffect, is_equal, is_rarest
from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.tally import Tally
from linkage_spark.maths.patterns import Floats, Indices

_STRENGTHS = np.linspace(0, 1.5, 16)
_PRIOR_RECORDS = 50.0
_PRIOR_PAIRS = 10.0
_MOST_PATTERN_WEIGHT = 20.0
_PENALTY = 2.0
_STEPS_PER_LOG = 20


def fit_frequency_effects(
    tally: Tally, probabilities: Floats, rejected: Floats, true_decoys: Floats
) -> tuple[FrequencyEffect, ...]:
    """An effect for each identifier whose values differ in frequency.

    `probabilities` are by candidate pair. The others count each pattern's non-matching candidates
    and decoys.
    """
    pairs = tally.candidate_pairs
    equal = is_equal(tally.patterns, tally.sizes).T.astype(np.float64)
    records = pairs.record_frequencies()
    unmatched = np.maximum(1 - np.bincount(pairs.owner, probabilities), 0)[pairs.owner]
    matched = np.bincount(tally.of_candidate, probabilities, len(rejected))
    # A pattern's frequencies describe its non-matches only as far as it holds no matches.
    rejected = rejected * (1 - matched / np.maximum(tally.candidates, 1))
    effects = []
    for j, size in enumerate(tally.sizes):
        kept, logs = _equal_pairs(pairs, j, size)
        if len(logs) == 0 or np.ptp(logs) == 0:
            continue
        of_records = np.log(records[j, records[j] > 0], dtype=np.float64)
        prior = np.full(len(of_records), _PRIOR_RECORDS / len(of_records))
        means, scales = _tilt(np.append(logs, of_records), np.append(probabilities[kept], prior))
        by_chance = np.interp(1, _STRENGTHS, means)

        totals = _totals(logs - by_chance, tally.of_candidate[kept], rejected)
        kept, logs = _equal_pairs(tally.decoy_pairs, j, size)
        totals += _totals(logs - by_chance, tally.of_decoy[kept], true_decoys)
        typical = _regress(equal, *totals)
        typical[j] += by_chance
        rarest = of_records.min()
        effects.append(
            FrequencyEffect(
                identifier=j,
                typical=typical.tolist(),
                means=means.tolist(),
                strengths=_STRENGTHS.tolist(),
                scales=scales.tolist(),
                rarest=rarest,
                unequal=_unequal(pairs, j, size, rarest, probabilities, unmatched).tolist(),
            )
        )
    return tuple(effects)


def _equal_pairs(pairs: PairSample, j: int, size: int) -> tuple[Indices, Floats]:
    """The pairs that are equal on identifier j, and the log frequency of their value."""
    kept = np.flatnonzero((pairs.states[j] == size - 1) & (pairs.frequencies[j] > 0))
    return kept, np.log(pairs.frequencies[j, kept], dtype=np.float64)


def _tilt(logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each strength: the mean log frequency under weights times that power, and its scale."""
    bins = ((logs - logs.min()) * _STEPS_PER_LOG).astype(np.intp)
    shares = np.bincount(bins, weights) / weights.sum()
    centres = np.bincount(bins, logs) / np.maximum(np.bincount(bins), 1)
    tilted = shares * np.exp(_STRENGTHS[:, None] * centres)
    totals = tilted.sum(axis=1)
    return (tilted * centres).sum(axis=1) / totals, np.log(totals)


def _totals(values: Floats, patterns: Indices, counts: Floats) -> Floats:
    """By pattern: `counts` where there are values, and that times the values' mean."""
    pairs = np.bincount(patterns, minlength=len(counts))
    means = np.bincount(patterns, values, len(counts)) / np.maximum(pairs, 1)
    return np.array([counts * (pairs > 0), counts * means])


def _regress(design: Floats, counts: Floats, sums: Floats) -> Floats:
    """Ridge regression of the patterns' means, in which no pattern outweighs the rest."""
    damping = 1 / (1 + counts / _MOST_PATTERN_WEIGHT)
    gram = design.T * (damping * counts) @ design + _PENALTY * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ (damping * sums)).astype(np.float64)


def _unequal(
    pairs: PairSample, j: int, size: int, rarest: float, probabilities: Floats, unmatched: Floats
) -> Floats:
    """By unequal state, then rarity: the log ratio of its share in matches and in non-matches.

    Only records with no match stand for non-matches, since competition discounts the others.
    """
    cells = 2 * (pairs.states[j].astype(np.intp) + 1) + is_rarest(pairs.frequencies[j], rarest)
    matches, others = (
        np.bincount(cells, weights, 2 * size + 2).astype(np.float64).reshape(-1, 2)[1:size]
        for weights in (probabilities, unmatched)
    )

    def shares(counts: Floats, prior: Floats) -> Floats:
        return (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)

    pooled = shares(matches + others, np.full(2, 0.5))
    others = shares(others, _PRIOR_PAIRS * pooled)
    return np.log(shares(matches, others * _PRIOR_PAIRS) / others)
