"""How many matches and how many non-matches each pattern is expected to hold."""

from itertools import combinations

import numpy as np

from linkage_spark.maths.calibration.lookalikes import fit_lookalikes
from linkage_spark.maths.calibration.odds import PatternOdds, StateTables, log_inflation
from linkage_spark.maths.calibration.regression import Regression
from linkage_spark.maths.calibration.tally import Tally, log_product, state_shares
from linkage_spark.maths.patterns import Floats

# Each prior's weight, in pairs: a pattern with more pairs than this mostly speaks for itself.
_PRIOR_MATCHES = 10.0
_NON_MATCH_TRUST = 2.0
_MATCH_TRUST = 20.0
_SHIFT_TRUST = 50.0

_USUAL_ANCHOR_SHARE = 0.6
_UNSEEDED_MATCHES = 0.005
_FEW_IDENTIFIERS = 8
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
        # With many identifiers, terms for pairs would only echo the fit's own guesses.
        few = len(sizes) <= _FEW_IDENTIFIERS
        self._non_match = Regression(patterns, sizes, lowest, penalties=(0.04, 1))
        self._shift = Regression(patterns, sizes, lowest, penalties=(1, 10) if few else (1,))
        self._match = Regression(patterns, sizes, highest, penalties=(1, 2) if few else (1,))

        self._matched, self._duplicates = seeds, tally.decoys * tally.anchors
        self._total = seeds.sum() + _UNSEEDED_MATCHES * tally.candidate_pairs.records + 0.5
        # Seeds never disagree, so they get no more say than the prior.
        self._match_shares = self._shares(seeds, _PRIOR_MATCHES + seeds.sum())
        duplicates = self._duplicates.sum() * self._duplicates_per_anchor()
        self._lookalikes = [] if few else fit_lookalikes(tally, duplicates)
        self._log_base = tally.log_chance + log_inflation(self._lookalikes, patterns)
        self._non_matches, self._decoy_rates = self._smooth_rates()
        for _ in range(_OPENING_STEPS):
            self.learn_non_matches(None)

    @property
    def odds(self) -> Floats:
        """Each pattern's expected matches over its expected non-matches."""
        return self._matches() / self._non_matches

    def count_matches(self, matched: Floats) -> None:
        """Take in the sum of each pattern's match probabilities."""
        self._matched, self._total = matched, matched.sum() + 0.5

    def learn_matches(self) -> None:
        """Take a step in learning how matches spread over the patterns."""
        self._match_shares = self._shares(self._matched, _PRIOR_MATCHES)
        for _ in range(1 if self._match.coefficients.any() else _OPENING_STEPS):
            self._match.step_counts(self._matched, self._matches(), self._seen, _MATCH_TRUST)

    def learn_non_matches(self, unmatched: Floats | None) -> None:
        """Take a step in learning the non-matches, from the decoys and any unmatched candidates."""
        tally, weight = self._tally, float(unmatched is not None)
        per_anchor = self._duplicates_per_anchor()

        def without_duplicates(counts: Floats, rates: Floats) -> Floats:
            duplicates = counts[tally.anchors].sum() * per_anchor
            return np.where(tally.anchors, 0, counts * rates / (rates + duplicates))

        unmatched = np.zeros_like(per_anchor) if unmatched is None else unmatched
        self.rejected = without_duplicates(unmatched, self._non_matches)
        self.true_decoys = without_duplicates(tally.decoys, self._decoy_rates)
        self.true_decoys = np.maximum(self.true_decoys, tally.siblings)
        self._duplicates = tally.decoys - self.true_decoys
        counts = self.rejected + self.true_decoys

        candidates, decoys = self._smooth_rates()
        same = (tally.candidates + tally.decoys)[tally.anchors].sum() * per_anchor
        self._seen = -np.expm1(-(candidates + decoys + np.maximum(self._matches(), same)))
        rates = weight * candidates + decoys
        self._non_match.step_counts(counts, rates, self._seen, _NON_MATCH_TRUST)
        self._shift.step_shares(self.rejected, counts, weight * candidates / rates, _SHIFT_TRUST)

        # Gamma random effects: a common pattern explains itself, and so cannot inflate the matches.
        candidates, decoys = self._smooth_rates()
        effect = (_NON_MATCH_TRUST + counts) / (_NON_MATCH_TRUST + weight * candidates + decoys)
        candidates, self._decoy_rates = candidates * effect, decoys * effect
        effect = (_SHIFT_TRUST + self.rejected) / (_SHIFT_TRUST + weight * candidates)
        self._non_matches = candidates * effect

    def as_tables(self, factor: float) -> PatternOdds:
        """`odds` times a factor, in a form that covers unseen patterns too."""
        tally = self._tally

        def table(*term: int) -> Floats:
            return self._match.table(term) - self._non_match.table(term)

        ratios = [m / u for m, u in zip(self._match_shares, tally.chance_shares, strict=True)]
        intercept = self._match.coefficients[0] - self._non_match.coefficients[0]
        corrections = np.log(self._smooth_rates()[0] / self._non_matches)
        notable = np.abs(corrections) > _LEAST_CORRECTION
        return PatternOdds(
            singles=StateTables(
                intercept=intercept + np.log(factor * self._total) - tally.log_compared,
                states=[(np.log(ratio) + table(j)).tolist() for j, ratio in enumerate(ratios)],
            ),
            pairs=[table(*pair).tolist() for pair in combinations(range(len(ratios)), 2)],
            lookalikes=self._lookalikes,
            exceptions=tally.patterns[:, notable].T.tolist(),
            corrections=corrections[notable].tolist(),
        )

    def _shares(self, matches: Floats, prior_pairs: float) -> list[Floats]:
        tally = self._tally
        return state_shares(tally.patterns, matches, tally.usual_match_shares, prior_pairs)

    def _spread(self, shares: list[Floats]) -> Floats:
        return np.exp(log_product(shares, self._tally.patterns) + self._match.fitted)

    def _matches(self) -> Floats:
        return self._total * self._spread(self._match_shares)

    def _smooth_rates(self) -> tuple[Floats, Floats]:
        """Non-matching candidates and decoys, without the random effects."""
        candidates = np.exp(self._log_base + self._non_match.fitted)
        return candidates, candidates * np.exp(-self._shift.fitted) * self._tally.exposure

    def _duplicates_per_anchor(self) -> Floats:
        """Duplicates are counted by their anchors: left free, they would swallow the households."""
        same = self._matched + self._duplicates
        anchored = same[self._tally.anchors].sum() + _PRIOR_MATCHES * _USUAL_ANCHOR_SHARE
        spread = self._spread(self._shares(same, _PRIOR_MATCHES))
        return spread * (same.sum() + _PRIOR_MATCHES) / anchored
