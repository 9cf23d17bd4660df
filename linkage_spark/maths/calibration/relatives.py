"""Relatives that no decoy shows, found among the pairs that a fit takes for matches.

A match's faults on unrelated identifiers seldom coincide. Relatives differ on the same ones every
time, and on a coarse identifier such as sex they do no better than strangers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from linkage_spark.maths.calibration.odds import is_equal
from linkage_spark.maths.calibration.tally import Tally, log_product, state_shares
from linkage_spark.maths.patterns import MISSING, Flags, Floats

# The chance that strangers agree: the most on a telling identifier, the least on a coarse one.
_TELLING = 0.05
_COARSE = 0.25

_LEAST_PAIRS = 10.0
_LEAST_SHARE = 0.01
_HARMFUL_SHARE = 0.05
_BEYOND_CHANCE = 5.0
_BEYOND_SINGLE_FAULTS = 2.0
_LIKE_STRANGERS = 0.5
_NESTED_EXCEPTIONS = 0.005
_STANDARD_ERRORS = 4.0
_ROUNDS = 10


@dataclass(frozen=True)
class Suspects:
    """Supposed matches that all disagree on the same identifiers."""

    identifiers: tuple[int, ...]
    share: float
    """Of all the supposed matches."""
    proven: bool
    """Whether they are clearly different people. If not, the data cannot tell."""

    def failure(self, names: Sequence[str], never_equal: Sequence[str]) -> str | None:
        """Why a fit that links them cannot be trusted, unless they are few."""
        if self.share < _HARMFUL_SHARE:
            return None
        differing = [*(names[j] for j in self.identifiers), *never_equal]
        return (
            f"{self.share:.0%} of the likely matches disagree on "
            f"{' and '.join(differing)}, and may be relatives or other "
            "lookalikes that the secondary has too few of to learn from. Make the file with whole "
            "households the secondary, or add an identifier such as sex. If they are true "
            "matches, mend or drop one of those identifiers."
        )


def find_suspects(tally: Tally, matched: Floats, true_decoys: Floats) -> list[Suspects]:
    """The groups among each pattern's `matched` that may be relatives, the largest first."""
    evidence = _Evidence(tally, matched, true_decoys)
    found = [evidence.against_two(j, k) for j, k in combinations(evidence.telling, 2)]
    if not any(group and group.proven for group in found):
        found += [evidence.against_one(j) for j in evidence.telling]
    return sorted(filter(None, found), key=lambda group: -group.share)


def always_disagreeing(tally: Tally, matched: Floats) -> list[Suspects]:
    """Groups that are suspect if another identifier, left out of the fit, is never equal."""
    evidence = _Evidence(tally, matched, tally.decoys)
    return list(filter(None, map(evidence.nearly_all, evidence.telling)))


def share_of_relatives(tally: Tally, matched: Floats, suspects: Suspects) -> Floats:
    """By pattern, the share of `matched` that is like the suspects: one of two latent classes."""
    patterns, usual = tally.patterns, tally.usual_match_shares
    prior = [
        tally.chance_shares[j] if j in suspects.identifiers else shares
        for j, shares in enumerate(usual)
    ]

    def rates(counts: Floats, prior: list[Floats]) -> Floats:
        shares = state_shares(patterns, counts, prior, _LEAST_PAIRS)
        return np.log(counts.sum() + 1) + log_product(shares, patterns)

    differing = list(suspects.identifiers)
    never_equal = ~is_equal(patterns, tally.sizes)[differing].any(axis=0)
    share = never_equal * (patterns[differing] == 0).any(axis=0).astype(np.float64)
    # Matches with one fault are common, but those with both are too few to be worth the risk.
    certain = (patterns[differing] == 0).sum(axis=0) > 1
    for _ in range(_ROUNDS):
        theirs, others = rates(matched * share, prior), rates(matched * (1 - share), usual)
        share = np.maximum(certain, ~tally.anchors * np.exp(theirs - np.logaddexp(theirs, others)))
    return share


class _Evidence:
    """What the matches and the decoys say about disagreement on one or two identifiers."""

    def __init__(self, tally: Tally, matched: Floats, true_decoys: Floats) -> None:
        self._tally, self._matched, self._decoys = tally, matched, true_decoys
        self._equal, self._unlike = is_equal(tally.patterns, tally.sizes), tally.patterns == 0
        chance = np.array([shares[-2] / (1 - shares[MISSING]) for shares in tally.chance_shares])
        # Fathers share a sex and first names, though not with mothers. The frequencies show it.
        frequencies = np.nan_to_num(tally.decoy_pairs.record_frequencies())
        self._chance = chance
        self._decoy_chance = np.maximum(
            chance, frequencies.sum(axis=1) / (frequencies.shape[1] + 1)
        )
        self.telling = np.flatnonzero(self._decoy_chance < _TELLING).tolist()
        self._coarse = np.flatnonzero(self._decoy_chance > _COARSE)

    def against_two(self, j: int, k: int) -> Suspects | None:
        """Those that disagree on both, if that is the rule and nothing excuses it."""
        both, only_j, only_k, neither = (
            self._matched[first[j] & second[k]].sum()
            for first in (self._unlike, self._equal)
            for second in (self._unlike, self._equal)
        )
        # With no true matches, `neither` is empty and independence proves nothing.
        usual = min(only_j * only_k / (neither + 1), only_j + only_k)
        if both < max(only_j, only_k, _BEYOND_CHANCE * usual) or self._are_related(j, k):
            return None
        found = self._coarse_disagreement((j, k))
        accused = any(ratio > _LIKE_STRANGERS for ratio, _ in found)
        excused = _excuses(found) or self._are_nested(j, k)
        # Where single faults are common, so are swapped fields and records that are bad throughout.
        if not accused and (excused or both < _BEYOND_SINGLE_FAULTS * (only_j + only_k)):
            return None
        return self._suspects((j, k), proven=accused and not excused)

    def against_one(self, j: int) -> Suspects | None:
        """Spouses differ in sex more often than strangers, which no fault in a record explains."""
        found = self._coarse_disagreement((j,))
        proven = any(ratio > 1 + _STANDARD_ERRORS * error for ratio, error in found)
        return self._suspects((j,), proven) if proven and not _excuses(found) else None

    def nearly_all(self, j: int) -> Suspects | None:
        """Those that disagree on it, if hardly any agree."""
        unlike, equal = self._matched[self._unlike[j]].sum(), self._matched[self._equal[j]].sum()
        if unlike <= _BEYOND_CHANCE * equal or _excuses(self._coarse_disagreement((j,))):
            return None
        return self._suspects((j,), proven=False)

    def _suspects(self, identifiers: tuple[int, ...], proven: bool) -> Suspects | None:
        count, total = self._matched[self._all_unlike(identifiers)].sum(), self._matched.sum()
        enough = count >= max(_LEAST_PAIRS, _LEAST_SHARE * total)
        return Suspects(identifiers, float(count / total), proven) if enough else None

    def _all_unlike(self, identifiers: tuple[int, ...]) -> Flags:
        return np.all(self._unlike[list(identifiers)], axis=0)

    def _are_related(self, j: int, k: int) -> bool:
        """Whether decoys agree on both far beyond chance, as on parts of one address."""
        tally = self._tally
        expected = self._decoy_chance[[j, k]].prod() * np.exp(tally.log_compared) * tally.exposure
        seen = self._decoys[self._equal[j] & self._equal[k]].sum()
        return bool(seen > _BEYOND_CHANCE * expected + _LEAST_PAIRS)

    def _are_nested(self, j: int, k: int) -> bool:
        """Whether equality on the finer settles the other, which shows under any blocking."""
        fine, broad = sorted((j, k), key=lambda i: self._tally.chance_shares[i][-2])
        pairs = (self._tally.candidates + self._decoys) * self._equal[fine]
        exceptions, agreeing = pairs[self._unlike[broad]].sum(), pairs[self._equal[broad]].sum()
        return bool(exceptions + 1 < _NESTED_EXCEPTIONS * agreeing)

    def _coarse_disagreement(self, identifiers: tuple[int, ...]) -> list[tuple[float, float]]:
        """How often the group disagrees on each sound, coarse identifier, relative to strangers.

        Each ratio comes with the standard error that it would have among strangers.
        """
        group = self._matched * self._all_unlike(identifiers)
        rest = self._matched * np.all(self._equal[list(identifiers)], axis=0)
        found = []
        for j in self._coarse:
            present, chance = self._tally.patterns[j] != MISSING, 1 - self._chance[j]
            unequal = present & ~self._equal[j]
            # If strangers seldom disagree, agreement says nothing, but frequent disagreement does.
            lopsided = chance < _COARSE
            chance = 1 / 2 if lopsided else chance
            pairs = group[present].sum()
            sound = rest[unequal].sum() < chance / 3 * (rest[present].sum() + _LEAST_PAIRS)
            if sound and pairs >= _LEAST_PAIRS:
                ratio = group[unequal].sum() / (chance * pairs)
                if ratio > _LIKE_STRANGERS or not lopsided:
                    found.append((ratio, np.sqrt((1 - chance) / (chance * pairs))))
        return found


def _excuses(coarse_disagreement: list[tuple[float, float]]) -> bool:
    """Whether the group agrees on some coarse identifier as only the same people would."""
    return any(ratio <= _LIKE_STRANGERS for ratio, _ in coarse_disagreement)
