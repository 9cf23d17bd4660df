"""Fitting a calibration: match probabilities and pattern rates, each from the other in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkage_spark.maths.assignment import group_maxima
from linkage_spark.maths.calibration.check import check_against_decoys
from linkage_spark.maths.calibration.frequencies import fit_frequency_effects
from linkage_spark.maths.calibration.model import LOG_ODDS_CAP, Calibration
from linkage_spark.maths.calibration.rates import Rates
from linkage_spark.maths.calibration.relatives import (
    Suspects,
    always_disagreeing,
    find_suspects,
    share_of_relatives,
)
from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.tally import Tally
from linkage_spark.maths.patterns import Floats, Indices

_PRIOR_ROUNDS = 2
_DECOY_ROUNDS = 5
_FEWEST_ROUNDS = 11
_MOST_ROUNDS = 100
_MOST_REFITS = 2
_TOLERANCE = 0.001
_FEW_MATCHES = 20
_MOST_MATCHED = 0.995
_NEGLIGIBLE_ODDS = 1e-5
_LEAST_AGREEING = 0.1
_SURE = 0.9
_LEAST_SURE = 0.02
_ROOM_PER_ANCHOR = 0.1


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
    files = _Files(primary_size, secondary_size, primary_size / candidates.records, one_to_one)
    seeds = _seeds(tally, scores[tally.kept_candidates])
    fit, relatives = _fit_without_relatives(tally, seeds, files)

    rates, used_names = fit.rates, [names[j] for j in used]
    check = check_against_decoys(tally, rates.odds)
    never_equal = [n for n, m in zip(names, margins, strict=True) if m[-1] == 0 and m.sum() > 0]
    suspects = fit.suspects or (always_disagreeing(tally, fit.matched) if never_equal else [])
    doubt = suspects[0].failure(used_names, never_equal) if suspects else None
    factor = files.saturation(fit.matched, primary_size)
    factor *= files.saturation(fit.matched, secondary_size) if one_to_one else 1
    return Calibration(
        converged=fit.converged,
        rounds=fit.rounds,
        expected_matches=min(fit.matched.sum() * files.scale, files.most_matches),
        failure=check.failure() or doubt,
        check=check,
        relatives_differ_on=tuple(used_names[j] for j in relatives),
        ignored=ignored,
        used=tuple(used),
        odds=rates.as_tables(factor),
        frequency_effects=fit_frequency_effects(
            tally, fit.probabilities, rates.rejected, rates.true_decoys
        ),
    )


@dataclass(frozen=True)
class _Files:
    primary_size: int
    secondary_size: int
    scale: float
    """Primary records for each one sampled."""
    one_to_one: bool

    @property
    def most_matches(self) -> int:
        return min(self.primary_size, self.secondary_size) if self.one_to_one else self.primary_size

    def saturation(self, matched: Floats, size: int) -> float:
        """The more of a file's records have a match, the less likely that one has none."""
        matches = min(matched.sum() * self.scale, _MOST_MATCHED * self.most_matches)
        return (size + self.scale) / (size + self.scale - matches)


@dataclass(frozen=True)
class _Fit:
    rates: Rates
    probabilities: Floats
    """By candidate pair."""
    matched: Floats
    """Their sums by pattern."""
    suspects: list[Suspects]
    rounds: int
    converged: bool


def _fit_without_relatives(tally: Tally, seeds: Floats, files: _Files) -> tuple[_Fit, list[int]]:
    """Fit afresh while the matches hide lookalikes. Also gives the identifiers those differ on."""
    relatives = np.zeros_like(seeds)
    fit = _alternate(tally, seeds, files, ceiling=tally.candidates)
    identifiers: set[int] = set()
    for _ in range(_MOST_REFITS):
        proven = next((group for group in fit.suspects if group.proven), None)
        if proven is None:
            break
        identifiers.update(proven.identifiers)
        share = share_of_relatives(tally, fit.matched, proven)
        relatives = np.maximum(relatives, tally.candidates * share)
        tally.add_decoys(relatives)
        fit = _alternate(tally, seeds, files, ceiling=tally.candidates - relatives)
    return fit, sorted(identifiers)


def _alternate(tally: Tally, seeds: Floats, files: _Files, ceiling: Floats) -> _Fit:
    """No pattern teaches more matches than its `ceiling`, lest relatives creep back among them."""
    rates, matched = Rates(tally, seeds), seeds
    rounds, converged, real = 0, False, False
    ceiling = np.minimum(ceiling, _room_beside_siblings(tally))
    # Decoys may understate siblings with faults: learn those from the candidates before any match.
    prior_rounds = _DECOY_ROUNDS + 1 if tally.siblings.any() else _PRIOR_ROUNDS
    while rounds < _MOST_ROUNDS and not converged:
        rounds += 1
        odds = rates.odds * files.saturation(matched, files.primary_size)
        live, probabilities = _compete(tally, odds)
        matched, previous = _by_pattern(tally, live, probabilities), matched
        taught = np.minimum(matched, ceiling)
        rates.count_matches(taught)
        # Matches that are not yet recognised would teach the fit that they are non-matches.
        unmatched = np.maximum(tally.candidates - taught * (real | tally.anchors), 0)
        rates.learn_non_matches(unmatched if rounds > _DECOY_ROUNDS else None)
        real = real or (rounds > prior_rounds and _are_real(tally, matched))
        if real:
            rates.learn_matches()
        settled = np.abs(matched - previous).sum() < _TOLERANCE * (matched.sum() + _FEW_MATCHES)
        converged = bool(settled) and rounds >= _FEWEST_ROUNDS

    of_pairs = np.zeros(len(tally.of_candidate))
    of_pairs[live] = probabilities
    suspects = find_suspects(tally, matched, rates.true_decoys)
    return _Fit(rates, of_pairs, matched, suspects, rounds, converged)


def _room_beside_siblings(tally: Tally) -> Floats:
    """The most matches by pattern. Decoys can overstate siblings, so some room is always left."""
    left = tally.candidates - tally.siblings / tally.exposure
    return np.maximum(left, _ROOM_PER_ANCHOR * tally.candidates[tally.anchors].sum())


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
    owner = tally.candidate_pairs.owner[live]
    # Not `match_probabilities`: its sort, which makes ties exact, would be most of the fit's time.
    return live, odds / (1 + np.bincount(owner, odds))[owner]


def _by_pattern(tally: Tally, pairs: Indices, values: Floats) -> Floats:
    return np.bincount(tally.of_candidate[pairs], values, len(tally.candidates)).astype(np.float64)
