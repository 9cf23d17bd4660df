"""A stratified sample for clerical review: its sizes, and what its decisions say of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkage_spark.maths.patterns import Floats

LEVEL = 0.95
_DRAWS = 20_000
_FEWEST_IN_A_STRATUM = 2


@dataclass(frozen=True)
class Stratum:
    name: str
    linked: bool
    pairs: int
    """Among all the candidates. The counts below are of the sample's decisions."""
    matches: int = 0
    non_matches: int = 0
    unsure: int = 0

    @property
    def reviewed(self) -> int:
        return self.matches + self.non_matches + self.unsure


class Share(NamedTuple):
    estimate: float | None
    """None while a stratum that it needs has no pair decided either way."""
    lower: float
    upper: float

    def __str__(self) -> str:
        estimate = "not yet known" if self.estimate is None else f"{self.estimate:.4f}"
        return f"{estimate} ({LEVEL:.0%} interval {self.lower:.4f} to {self.upper:.4f})"


@dataclass(frozen=True)
class ReviewEstimates:
    strata: Sequence[Stratum]
    precision: Share | None
    """None if there are no links."""
    recall: Share | None
    """The share of the matching candidate pairs that are links."""

    def __str__(self) -> str:
        lines = [
            f"precision {self.precision or 'is undefined, as there are no links'}",
            f"recall among the candidates {self.recall or 'is undefined, as there are no links'}",
            f"\n{'stratum':40}{'pairs':>12}{'match':>8}{'not':>8}{'unsure':>8}",
            *(
                f"{s.name:40}{s.pairs:12,}{s.matches:8,}{s.non_matches:8,}{s.unsure:8,}"
                for s in self.strata
            ),
        ]
        if not all(each.matches + each.non_matches for each in self.strata):
            lines.append("Some strata have no pair marked match or not. Decide more of the sheet.")
        return "\n".join(lines)


def allocate(pairs: Sequence[int], size: int) -> list[int]:
    """Sample sizes in proportion to the square roots of the strata's sizes, as far as they can be.

    In proportion to the sizes themselves, nearly every pair would be an obvious match.

    >>> allocate([90_000, 10_000, 1], 101)
    [75, 25, 1]
    """
    limits = np.array(pairs, np.int64)
    sizes = np.minimum(limits, _FEWEST_IN_A_STRATUM)
    for _ in range(min(size, limits.sum()) - sizes.sum()):
        sizes[np.argmax(np.where(sizes < limits, np.sqrt(limits) / (sizes + 0.5), -1))] += 1
    return sizes.tolist()


def estimate_review(strata: Sequence[Stratum]) -> ReviewEstimates:
    """Weighted precision and recall. An unsure pair counts against each bound of an interval."""
    links, others = ([each for each in strata if each.linked == kind] for kind in (True, False))
    if not links:
        return ReviewEstimates(strata, None, None)
    rng, total = np.random.default_rng(0), sum(each.pairs for each in links)
    right, missed = _expected_matches(links), _expected_matches(others)
    fewest_right, most_right = _bounding_draws(links, rng)
    fewest_missed, most_missed = _bounding_draws(others, rng)
    precision = Share(
        None if right is None else right / total,
        *_interval(fewest_right / total, most_right / total),
    )
    recall = Share(
        None if right is None or missed is None else right / (right + missed) if missed else 1.0,
        *_interval(
            1 - most_missed / np.maximum(fewest_right + most_missed, 1),
            1 - fewest_missed / np.maximum(most_right + fewest_missed, 1),
        ),
    )
    return ReviewEstimates(strata, precision, recall)


def _expected_matches(strata: Sequence[Stratum]) -> float | None:
    if not all(each.matches + each.non_matches for each in strata):
        return None
    return sum(each.pairs * each.matches / (each.matches + each.non_matches) for each in strata)


def _bounding_draws(strata: Sequence[Stratum], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draws of the strata's matches, whose quantiles are lower and upper confidence limits.

    For one stratum they give the exact hypergeometric interval. A standard error would be zero
    wherever the sample met no error, which is the usual case in the largest strata.
    """
    fewest, most = np.zeros((2, _DRAWS))
    for each in strata:
        fewest += _at_least(each.matches, each, rng)
        most += each.pairs - _at_least(each.non_matches, each, rng)
    return fewest, most


def _at_least(seen: int, stratum: Stratum, rng: np.random.Generator) -> Floats:
    if not seen:
        return np.zeros(_DRAWS)
    share = rng.beta(seen, stratum.reviewed - seen + 1, _DRAWS)
    return rng.binomial(stratum.pairs - stratum.reviewed, share).astype(np.float64) + seen


def _interval(lower: Floats, upper: Floats) -> tuple[float, float]:
    tail = (1 - LEVEL) / 2
    return float(np.quantile(lower, tail)), float(np.quantile(upper, 1 - tail))
