"""Fitting a calibration: match probabilities and pattern rates, each from the other in turn."""

from collections.abc import Sequence

import numpy as np

from linkage_spark.maths.assignment import group_maxima, match_probabilities
from linkage_spark.maths.calibration.check import check_against_decoys
from linkage_spark.maths.calibration.frequencies import fit_frequency_effects
from linkage_spark.maths.calibration.model import LOG_ODDS_CAP, Calibration
from linkage_spark.maths.calibration.rates import Rates
from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.tally import Tally
from linkage_spark.maths.patterns import Floats, Indices

_PRIOR_ROUNDS = 2
_DECOY_ROUNDS = 5
_FEWEST_ROUNDS = 11
_MOST_ROUNDS = 100
_TOLERANCE = 0.001
_FEW_MATCHES = 20
_MOST_MATCHED = 0.995
_NEGLIGIBLE_ODDS = 1e-5
_LEAST_AGREEING = 0.1
_SURE = 0.9
_LEAST_SURE = 0.02


def calibrate(
    candidates: PairSample,
    decoys: PairSample,
    scores: Floats,
    margins: Sequence[Floats],
    names: Sequence[str],
    primary_size: int,
    secondary_size: int,
    one_to_one: bool,
) -> Calibration:
    """Learn the odds of a match from sampled candidates, their scaling `scores`, and decoys.

    Decoys are blocked pairs within the secondary file. `margins` count all pairs of the two files
    by state, for each identifier, missing left out.
    """
    used = [j for j, margin in enumerate(margins) if margin[-1] > 0 and margin[:-1].sum() > 0]
    ignored = tuple(name for j, name in enumerate(names) if j not in used)
    if len(scores) == 0:
        return Calibration(failure="There are no candidate pairs. Loosen the blocking.")
    if not used:
        failure = "Every identifier is always missing, always equal or never equal."
        return Calibration(failure=failure, ignored=ignored)

    samples = candidates.of_identifiers(used), decoys.of_identifiers(used)
    tally = Tally(*samples, [margins[j] for j in used], primary_size, secondary_size)
    scale = primary_size / candidates.records
    most = min(primary_size, secondary_size) if one_to_one else primary_size

    def saturation(matched: Floats, size: int) -> float:
        """The more of a file's records have a match, the less likely that one has none."""
        return (size + scale) / (size + scale - min(matched.sum() * scale, _MOST_MATCHED * most))

    matched = _seeds(tally, scores[tally.kept_candidates])
    rates = Rates(tally, matched)
    rounds, converged, real = 0, False, False
    while rounds < _MOST_ROUNDS and not converged:
        rounds += 1
        live, probabilities = _compete(tally, rates.odds * saturation(matched, primary_size))
        matched, previous = _by_pattern(tally, live, probabilities), matched
        rates.count_matches(matched)
        # Matches that are not yet recognised would teach the fit that they are non-matches.
        unmatched = np.maximum(tally.candidates - matched * (real | tally.anchors), 0)
        rates.learn_non_matches(unmatched if rounds > _DECOY_ROUNDS else None)
        real = real or (rounds > _PRIOR_ROUNDS and _are_real(tally, matched))
        if real:
            rates.learn_matches()
        settled = np.abs(matched - previous).sum() < _TOLERANCE * (matched.sum() + _FEW_MATCHES)
        converged = bool(settled) and rounds >= _FEWEST_ROUNDS

    factor = saturation(matched, primary_size)
    factor *= saturation(matched, secondary_size) if one_to_one else 1
    of_pairs = np.zeros(len(tally.of_candidate))
    of_pairs[live] = probabilities
    check = check_against_decoys(tally, rates.odds)
    return Calibration(
        converged=converged,
        rounds=rounds,
        expected_matches=min(matched.sum() * scale, most),
        failure=check.failure(),
        check=check,
        ignored=ignored,
        used=tuple(used),
        odds=rates.as_tables(factor),
        frequency_effects=fit_frequency_effects(tally, of_pairs, rates.rejected, rates.true_decoys),
    )


def _seeds(tally: Tally, scores: Floats) -> Floats:
    """By pattern, the first matches: each record's best anchors by scaling score."""
    anchored = np.flatnonzero(tally.anchors[tally.of_candidate])
    owner = tally.candidate_pairs.owner[anchored]
    best = scores[anchored] == group_maxima(owner, scores[anchored])
    return _by_pattern(tally, anchored, best / np.bincount(owner, best)[owner])


def _are_real(tally: Tally, matched: Floats) -> bool:
    """Whether there are matches to learn from. A few that never agree are twins and the like."""
    agreeing = matched[tally.agreeing].sum() > _LEAST_AGREEING * (matched.sum() + _FEW_MATCHES)
    sure = matched[matched > _SURE * tally.candidates].sum()
    return bool(agreeing or sure > _LEAST_SURE * tally.candidate_pairs.records)


def _compete(tally: Tally, odds: Floats) -> tuple[Indices, Floats]:
    """The candidates that could matter and their match probabilities, given each pattern's odds."""
    live = np.flatnonzero((odds > _NEGLIGIBLE_ODDS)[tally.of_candidate])
    odds = np.minimum(odds, np.exp(LOG_ODDS_CAP))[tally.of_candidate[live]]
    return live, match_probabilities(tally.candidate_pairs.owner[live], odds)


def _by_pattern(tally: Tally, pairs: Indices, values: Floats) -> Floats:
    return np.bincount(tally.of_candidate[pairs], values, len(tally.candidates)).astype(np.float64)
