"""How many matches and how many non-matches each pattern is expected to hold."""

from itertools import combinations

import numpy as np

from linkage_spark.maths.calibration.odds import PatternOdds
from linkage_spark.maths.calibration.regression import Regression
from linkage_spark.maths.calibration.tally import Tally, log_product
from linkage_spark.maths.patterns import Floats

# A prior's weight, in pairs: a pattern with more pairs than this mostly speaks for itself.
_PRIOR_MATCHES = 10.0
_NON_MATCH_TRUST = 5.0
_SHIFT_TRUST = 50.0
_MATCH_TRUST = 20.0

_USUAL_ANCHOR_SHARE = 0.6
_OPENING_STEPS = 8
_LEAST_CORRECTION = 0.02


class Rates:
    """Two log-linear models, of matches and of non-matches, each pulled towards independence.

    Non-matches are learned from the decoys and from the candidates that are not taken for matches.
    A third model, the shift, says how those two sources differ.
    """

    def __init__(self, tally: Tally, seeds: Floats) -> None:
        self._tally = tally
        patterns, sizes = tally.patterns, tally.sizes
        lowest, highest = [0] * len(sizes), [size - 1 for size in sizes]
        self._non_match = Regression(patterns, sizes, lowest, state_penalty=0.04, pair_penalty=1)
        self._shift = Regression(patterns, sizes, lowest, state_penalty=1, pair_penalty=4)
        self._match = Regression(patterns, sizes, highest, state_penalty=1, pair_penalty=4)
        self._take_matches(seeds)
        self.non_matches = np.exp(tally.log_chance)
        self._decoy_rates = self.non_matches * tally.exposure
        # The seeds leave out many matches, so at first only the decoys count as non-matches.
        for _ in range(_OPENING_STEPS):
            self._learn_non_matches(candidate_weight=0)

    @property
    def matches(self) -> Floats:
        """The expected number of matches in each pattern."""
        return np.exp(self._log_independent_matches + self._match.fitted)

    def update(self, matched: Floats, *, match_dependence: bool) -> None:
        """Take one step, given the sum of each pattern's match probabilities."""
        self._take_matches(matched)
        self._learn_non_matches(candidate_weight=1)
        if match_dependence:
            _count_step(self._match, matched, self.matches, self._seen, _MATCH_TRUST)

    def as_odds(self, log_factor: float) -> PatternOdds:
        """Matches over non-matches, times a factor, in a form that covers unseen patterns too."""
        tally = self._tally

        def table(*term: int) -> Floats:
            return self._match.table(term) - self._non_match.table(term)

        ratios = [m / u for m, u in zip(self._match_shares, tally.chance_shares, strict=True)]
        intercept = self._match.coefficients[0] - self._non_match.coefficients[0]
        corrections = np.log(self._smooth_rates()[0] / self.non_matches)
        notable = np.abs(corrections) > _LEAST_CORRECTION
        return PatternOdds(
            intercept=intercept + log_factor + np.log(self._total) - tally.log_compared,
            states=[(np.log(ratio) + table(j)).tolist() for j, ratio in enumerate(ratios)],
            pairs=[table(*pair).tolist() for pair in combinations(range(len(ratios)), 2)],
            exceptions=tally.patterns[:, notable].T.tolist(),
            corrections=corrections[notable].tolist(),
        )

    def _take_matches(self, matched: Floats) -> None:
        tally = self._tally
        self._matched, self._total = matched, matched.sum() + 0.5
        weight = matched.sum() + _PRIOR_MATCHES
        self._match_shares = [
            (np.bincount(row % len(usual), matched, len(usual)) + _PRIOR_MATCHES * usual) / weight
            for row, usual in zip(tally.patterns, tally.usual_match_shares, strict=True)
        ]
        log_shares = log_product(self._match_shares, tally.patterns)
        self._log_independent_matches = log_shares + np.log(self._total)
        anchored = matched[tally.anchors].sum() + _PRIOR_MATCHES * _USUAL_ANCHOR_SHARE
        self._anchor_share = anchored / weight

    def _smooth_rates(self) -> tuple[Floats, Floats]:
        """Non-matching candidates and decoys, by the regressions alone."""
        candidates = np.exp(self._tally.log_chance + self._non_match.fitted)
        return candidates, candidates * np.exp(-self._shift.fitted) * self._tally.exposure

    def _without_duplicates(self, counts: Floats, rates: Floats) -> tuple[Floats, Floats]:
        """The true non-matches among supposed ones, and the duplicates expected among them.

        Their number is read off the anchors. Left free, it would swallow the households.
        """
        anchors = self._tally.anchors
        duplicates = counts[anchors].sum() / self._anchor_share * self.matches / self._total
        return np.where(anchors, 0, counts * rates / (rates + duplicates)), duplicates

    def _learn_non_matches(self, candidate_weight: float) -> None:
        tally = self._tally
        unmatched = np.maximum(tally.candidates - self._matched, 0)
        self.rejected, second_matches = self._without_duplicates(unmatched, self.non_matches)
        self.true_decoys, duplicates = self._without_duplicates(tally.decoys, self._decoy_rates)
        rejected = candidate_weight * self.rejected
        counts = rejected + self.true_decoys

        candidates, decoys = self._smooth_rates()
        self._seen = -np.expm1(-(candidates + decoys + self.matches + second_matches + duplicates))
        rates = candidate_weight * candidates + decoys
        _count_step(self._non_match, counts, rates, self._seen, _NON_MATCH_TRUST)
        _share_step(self._shift, rejected, counts, candidate_weight * candidates / rates)

        # Gamma random effects: a common pattern explains itself, and so cannot inflate the matches.
        candidates, decoys = self._smooth_rates()
        rates = candidate_weight * candidates + decoys
        effect = (_NON_MATCH_TRUST + counts) / (_NON_MATCH_TRUST + rates)
        candidates, self._decoy_rates = candidates * effect, decoys * effect
        effect = (_SHIFT_TRUST + rejected) / (_SHIFT_TRUST + candidate_weight * candidates)
        self.non_matches = candidates * effect


def _count_step(
    model: Regression, counts: Floats, rates: Floats, seen: Floats, trust: float
) -> None:
    """A step for overdispersed counts, given that each pattern had the chance `seen` to be seen.

    Only seen patterns are fitted, since a pattern that blocking excludes looks like an empty one.
    """
    expected = rates / seen
    weights = trust / (trust + rates)
    variances = np.maximum(expected * (1 + rates - expected), 0)
    surprise = np.maximum(1, (trust + counts) / (trust + expected))
    model.step(weights * (counts - expected), weights * variances * surprise)


def _share_step(model: Regression, parts: Floats, wholes: Floats, shares: Floats) -> None:
    """A step for overdispersed proportions."""
    variances = wholes * shares * (1 - shares)
    weights = _SHIFT_TRUST / (_SHIFT_TRUST + 2 * variances)
    model.step(weights * (parts - wholes * shares), weights * variances)
