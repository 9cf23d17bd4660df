"""Chooses blocking passes that should keep the most matches within a number of pairs.

A pass's cost is measured on a sample of records. Its worth cannot be, as no match is known yet, so
it is simulated: a match keeps a key unless a value is missing or has an error in that part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_spark.maths.patterns import Flags, Indices

MAX_PASSES = 10
_MAX_PARTS = 5
_EXTENDED_AT_EACH_STEP = 25
_SIMULATED_MATCHES = 20_000
_LEAST_GAIN = 0.0005
# Sending a record to one more block takes about as long as comparing this many pairs.
_PAIRS_PER_RECORD = 3


@dataclass(frozen=True)
class KeyOption:
    """A key of one identifier, coded alike on samples of both files. Missing is -1."""

    field: int
    derived: bool
    left: Indices
    right: Indices


@dataclass(frozen=True)
class _Candidate:
    parts: tuple[int, ...]
    codes: Indices
    pairs: float
    finds: Flags


def pair_target(primary_size: int, secondary_size: int) -> int:
    """The pairs to aim for. Files with no more than this in all are not blocked."""
    return max(1_000_000, 60 * primary_size, 2 * secondary_size)


def choose_passes(
    options: Sequence[KeyOption], primary_size: int, secondary_size: int, target: float
) -> list[tuple[int, ...]]:
    """Passes, each as positions in `options`, best value first. Empty if none is small enough."""
    candidates = _candidates(options, primary_size * secondary_size, target)
    overhead = _PAIRS_PER_RECORD * (primary_size + secondary_size) + target / MAX_PASSES
    missed = np.ones(_SIMULATED_MATCHES, np.bool_)
    chosen: list[tuple[int, ...]] = []
    while len(chosen) < MAX_PASSES:
        gains = [(np.mean(c.finds & missed), c) for c in candidates if c.pairs <= target]
        gains = [(gain, c) for gain, c in gains if gain >= _LEAST_GAIN]
        if not gains:
            break
        _, best = max(gains, key=lambda item: item[0] / (item[1].pairs + overhead))
        chosen.append(best.parts)
        missed &= ~best.finds
        target -= best.pairs
    return chosen


def _candidates(options: Sequence[KeyOption], all_pairs: int, target: float) -> list[_Candidate]:
    """Single keys, and those that are too costly joined with more keys."""
    if not options:
        return []
    lefts, rights = len(options[0].left), len(options[0].right)
    codes = [np.concatenate([option.left, option.right]) for option in options]
    finds = _simulate(options)

    def extend(base: _Candidate, part: int) -> _Candidate:
        present = (base.codes >= 0) & (codes[part] >= 0)
        joint = pd.factorize(base.codes * len(present) + codes[part])[0]
        left, right = (
            np.bincount(joint[side][present[side]], minlength=len(joint))
            for side in (slice(lefts), slice(lefts, None))
        )
        pairs = float(left @ right) * all_pairs / (lefts * rights)
        parts = tuple(sorted((*base.parts, part)))
        return _Candidate(parts, np.where(present, joint, -1), pairs, base.finds & finds[part])

    everyone = np.ones(_SIMULATED_MATCHES, np.bool_)
    frontier = [_Candidate((), np.zeros(lefts + rights, np.intp), all_pairs, everyone)]
    found: list[_Candidate] = []
    for _ in range(_MAX_PARTS):
        steps = {
            frozenset((*base.parts, part)): (base, part)
            for base in frontier
            for part, option in enumerate(options)
            if all(options[used].field != option.field for used in base.parts)
        }
        level = [extend(*step) for step in steps.values()]
        found += [_Candidate(c.parts, c.codes[:0].copy(), c.pairs, c.finds) for c in level]
        costly = [c for c in level if c.pairs > target / MAX_PASSES]
        costly.sort(key=lambda c: c.pairs**0.1 / max(c.finds.mean(), 1e-9))
        frontier = costly[:_EXTENDED_AT_EACH_STEP]
    return found


def _simulate(options: Sequence[KeyOption]) -> list[Flags]:
    """For each option, which of some imagined matches share its key."""
    random = np.random.default_rng(0)
    # Errors cluster in badly kept records. On average, one value in six has one.
    error_rate = random.beta(1, 5, _SIMULATED_MATCHES)
    fields = sorted({option.field for option in options})
    draws = {field: random.random((2, _SIMULATED_MATCHES)) for field in fields}
    finds = []
    for option in options:
        presence, error = draws[option.field]
        present = presence < np.mean(option.left >= 0) * np.mean(option.right >= 0)
        # A derived key survives the half of errors that fall outside it.
        finds.append(present & (error >= error_rate / (2 if option.derived else 1)))
    return finds
