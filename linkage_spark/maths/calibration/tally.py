"""Candidates and decoys, counted by agreement pattern."""

from collections.abc import Sequence

import numpy as np

from linkage_spark.maths.calibration.sample import PairSample
from linkage_spark.maths.calibration.siblings import find_siblings
from linkage_spark.maths.patterns import MISSING, Flags, Floats, States, distinct_patterns

_USUAL_AGREEMENT = 0.8
_ANCHOR_CHANCE = 0.05
_ANCHOR_EVIDENCE = 0.95
_MOST_DECOY_PATTERNS = 4000


class Tally:
    """Arrays have an entry for each pattern seen in either sample, unless they say otherwise.

    A list of shares has, for each identifier, the share of pairs in each state, with missing last.
    """

    def __init__(
        self,
        candidates: PairSample,
        decoys: PairSample,
        margins: Sequence[Floats],
        primary_size: int,
        secondary_size: int,
    ) -> None:
        self.sizes = [len(margin) for margin in margins]
        self.chance_shares = [_shares(margin, primary_size * secondary_size) for margin in margins]
        self.usual_match_shares = [_usual_match_shares(share) for share in self.chance_shares]
        self._collapse(candidates, decoys)
        self.kept_candidates = np.ones(len(candidates.owner), np.bool_)
        self._drop_least_alike()

        count = self.patterns.shape[1]
        # A decoy whose two records were both sampled appears twice, but is one observation.
        weight = 1 / (1 + decoys.records / secondary_size)
        self.candidates = np.bincount(self.of_candidate, minlength=count).astype(np.float64)
        self.decoys = np.bincount(self.of_decoy, minlength=count).astype(np.float64) * weight
        compared = candidates.records * secondary_size
        self.log_compared = float(np.log(compared))
        self.exposure = weight * max(decoys.records * (secondary_size - 1), 1) / compared
        """How many decoys stand for one non-matching candidate, if the files are alike."""
        self.log_chance = log_product(self.chance_shares, self.patterns) + self.log_compared
        """The log of the number of candidates that independent identifiers give by chance."""
        seen = (self.candidates + self.decoys) / (1 + self.exposure)
        agreeing = self._agrees_throughout()
        anchors = agreeing & (self.log_chance < np.log(_ANCHOR_CHANCE * seen))
        siblings, typical = find_siblings(
            self.patterns, self.chance_shares, self.decoys, anchors, seen * self.exposure
        )
        self.agreeing = agreeing & ~typical
        self.anchors = anchors & ~typical
        """Agreeing patterns that are far more frequent than chance explains."""
        self.siblings = siblings * ~self.anchors
        """Decoys that cannot be put down to duplicates, however alike they are."""

    def add_decoys(self, non_matches: Floats) -> None:
        """Make up the decoys to what these candidates would have had, were the files alike."""
        self.decoys = np.maximum(self.decoys, non_matches * self.exposure)

    def _collapse(self, candidates: PairSample, decoys: PairSample) -> None:
        self.candidate_pairs, self.decoy_pairs = candidates, decoys
        states = np.hstack([candidates.states, decoys.states])
        self.patterns, inverse = distinct_patterns(states, self.sizes)
        self.of_candidate, self.of_decoy = np.split(inverse, [len(candidates.owner)])

    def _drop_least_alike(self) -> None:
        """With many identifiers nearly every pair has its own pattern; few of them matter."""
        likeness = log_product(self.usual_match_shares, self.patterns)
        likeness -= log_product(self.chance_shares, self.patterns)
        of_decoys = np.sort(likeness[np.flatnonzero(np.bincount(self.of_decoy))])
        if len(of_decoys) > _MOST_DECOY_PATTERNS:
            kept = likeness >= of_decoys[-_MOST_DECOY_PATTERNS]
            self.kept_candidates = kept[self.of_candidate]
            self._collapse(
                self.candidate_pairs.where(self.kept_candidates),
                self.decoy_pairs.where(kept[self.of_decoy]),
            )

    def _agrees_throughout(self) -> Flags:
        """No identifier is in its lowest state, and the evidence is about all that is on offer."""
        evidence, on_offer = np.zeros(self.patterns.shape[1]), 0.0
        for share, row in zip(self.chance_shares, self.patterns, strict=True):
            at_least = np.cumsum(share[-2::-1])[::-1]
            information = np.log(at_least[0] / at_least)
            evidence += np.append(information, 0)[row]
            on_offer += at_least[0] * information[-1]
        return (self.patterns != 0).all(axis=0) & (evidence >= _ANCHOR_EVIDENCE * on_offer)


def log_product(shares: Sequence[Floats], patterns: States) -> Floats:
    """Each pattern's log probability, if identifiers take their states independently."""
    return np.sum([np.log(share)[row] for share, row in zip(shares, patterns, strict=True)], axis=0)


def state_shares(
    patterns: States, counts: Floats, prior: Sequence[Floats], prior_pairs: float
) -> list[Floats]:
    """Each identifier's states among `counts`, with some pairs like the `prior` added."""
    total = counts.sum() + prior_pairs
    return [
        (np.bincount(row % len(shares), counts, len(shares)) + prior_pairs * shares) / total
        for row, shares in zip(patterns, prior, strict=True)
    ]


def _shares(margin: Floats, all_pairs: int) -> Floats:
    counts = np.append(margin, max(all_pairs - margin.sum(), 0)) + 0.5
    return counts / counts.sum()


def _usual_match_shares(chance: Floats) -> Floats:
    """What is believed before any match is seen: mostly equal, and missing as often as any pair."""
    unequal = len(chance) - 2
    present = np.append(np.full(unequal, (1 - _USUAL_AGREEMENT) / unequal), _USUAL_AGREEMENT)
    return np.append(present * (1 - chance[MISSING]), chance[MISSING])
