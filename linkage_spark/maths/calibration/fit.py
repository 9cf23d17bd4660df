"""Fitting a calibration: match probabilities and pattern rates, each from the other in turn."""

from collections.abc import Sequence

import numpy as np

from linkage_spark.maths.assignment import group_maxima, match_probabilities
from linkage_spark.maths.calibration.check import DecoyCheck, check_against_decoys
from linkage_spark.maths.calibration.frequencies import fit_frequency_effects
from linkage_spark.maths.calibration.model import LOG_ODDS_CAP, Calibration
from linkage_spark.maths.calibration.rates import Rates
from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.tally import Tally
from linkage_spark.maths.patterns import Floats, Indices

_MOST_ROUNDS = 100
_INDEPENDENT_ROUNDS = 3
_TOLERANCE = 0.001
_FEW_MATCHES = 20
_MOST_MATCHED = 0.995
_NEGLIGIBLE_ODDS = 1e-5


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
        failure = "Every identifier is always missing, always equal or never equal. Add another."
        return Calibration(failure=failure, ignored=ignored)

    samples = candidates.of_identifiers(used), decoys.of_identifiers(used)
    tally = Tally(*samples, [margins[j] for j in used], primary_size, secondary_size)
    scale = primary_size / candidates.records
    most = min(primary_size, secondary_size) if one_to_one else primary_size

    def scarcity(matched: Floats, size: int) -> float:
        """The more of a file's records have a match, the less likely that one has none."""
        return (size + scale) / (size + scale - min(matched.sum() * scale, _MOST_MATCHED * most))

    matched = _seeds(tally, scores[tally.kept_candidates])
    rates = Rates(tally, matched)
    rounds, converged = 0, False
    while rounds < _MOST_ROUNDS and not converged:
        rounds += 1
        odds = rates.matches / rates.non_matches * scarcity(matched, primary_size)
        matched, previous = _compete(tally, odds), matched
        rates.update(matched, match_dependence=rounds >= _INDEPENDENT_ROUNDS)
        settled = np.abs(matched - previous).sum() < _TOLERANCE * (matched.sum() + _FEW_MATCHES)
        converged = bool(settled) and rounds > 2 * _INDEPENDENT_ROUNDS

    log_factor = np.log(scarcity(matched, primary_size))
    secondary_factor = scarcity(matched, secondary_size) if one_to_one else 1.0
    calibration = Calibration(
        converged=converged,
        rounds=rounds,
        expected_matches=min(matched.sum() * scale, most),
        ignored=ignored,
        used=tuple(used),
        odds=rates.as_odds(log_factor + np.log(secondary_factor)),
        frequency_effects=fit_frequency_effects(tally, matched, rates.rejected, rates.true_decoys),
    )
    check = _check(tally, rates.matches / rates.non_matches)
    return calibration.model_copy(update={"check": check, "failure": check.failure()})


def _seeds(tally: Tally, scores: Floats) -> Floats:
    """By pattern, the first matches: each record's best anchors by scaling score."""
    anchored = np.flatnonzero(tally.anchors[tally.of_candidate])
    owner = tally.candidate_pairs.owner[anchored]
    best = scores[anchored] == group_maxima(owner, scores[anchored])
    shares = best / np.bincount(owner, best)[owner]
    return _by_pattern(tally, anchored, shares)


def _compete(tally: Tally, odds: Floats) -> Floats:
    """By pattern, the sum of the match probabilities, given each pattern's odds."""
    live = np.flatnonzero((odds > _NEGLIGIBLE_ODDS)[tally.of_candidate])
    odds = np.minimum(odds, np.exp(LOG_ODDS_CAP))[tally.of_candidate[live]]
    return _by_pattern(tally, live, match_probabilities(tally.candidate_pairs.owner[live], odds))


def _by_pattern(tally: Tally, pairs: Indices, values: Floats) -> Floats:
    return np.bincount(tally.of_candidate[pairs], values, len(tally.candidates)).astype(np.float64)


def _check(tally: Tally, odds: Floats) -> DecoyCheck:
    return check_against_decoys(
        tally.candidate_pairs,
        odds[tally.of_candidate],
        tally.anchors[tally.of_candidate],
        tally.decoy_pairs,
        odds[tally.of_decoy],
        tally.anchors[tally.of_decoy],
    )
