"""Near-identical non-matches, such as products of one range, told from duplicates among the decoys.

Siblings can agree throughout as duplicates do. But duplicates are mostly equal on any one
identifier, and agree on it more often than strangers.
"""

from collections.abc import Sequence

import numpy as np

from linkage_spark.maths.calibration.odds import is_equal
from linkage_spark.maths.patterns import MISSING, Flags, Floats, States, distinct_patterns

_STANDARD_ERRORS = 3.0
_MOSTLY = 0.5
_LEAST_SHARE = 0.1
_LEAST_PAIRS = 10.0


def find_siblings(
    patterns: States, chance: Sequence[Floats], decoys: Floats, anchors: Flags, seen: Floats
) -> tuple[Floats, Flags]:
    """By pattern: the fewest `decoys` that are siblings, and whether it is typical of siblings.

    `seen` counts candidates and decoys together, on the scale of the decoys.
    """
    sizes = [len(shares) - 1 for shares in chance]
    alike = anchors | (patterns > 0).all(axis=0)
    equal, alike_decoys = is_equal(patterns, sizes), decoys * alike

    def mostly_near(counts: Floats) -> Flags:
        same, near = equal @ counts, (~equal & (patterns != MISSING)) @ counts
        return near - same > _STANDARD_ERRORS * np.sqrt(near + same)

    varying = mostly_near(alike_decoys)
    lucky = np.array([_lucky(patterns, sizes, decoys, j, row) for j, row in enumerate(chance)])
    if not varying.any():
        # If luck explains even full equality, these may be duplicates with a worthless identifier.
        identical = equal.all(axis=0)
        lucky[lucky @ identical > _MOSTLY * (decoys @ identical)] = 0
    expected = lucky.max(axis=0)
    siblings = np.minimum(expected, decoys)

    # Duplicates that survived an exact deduplication are mostly near too, so that is not enough.
    many = siblings @ alike > _LEAST_SHARE * alike_decoys.sum() + _LEAST_PAIRS
    if not (many or (varying & mostly_near(seen * alike)).any()):
        return np.zeros_like(decoys), np.zeros_like(anchors)
    return siblings, ~equal[varying].all(axis=0) | (expected > _MOSTLY * seen)


def _lucky(patterns: States, sizes: list[int], decoys: Floats, j: int, chance: Floats) -> Floats:
    """Decoys that escape disagreeing on identifier j by luck, going by those that do disagree.

    Where luck explains most of the escapes, those that disagree are siblings too, and are added.
    """
    others, disagrees = patterns.copy(), patterns[j] == 0
    others[j] = 0
    group = distinct_patterns(others, sizes)[1]
    # Capped, or a few faults in an identifier that is nearly always equal would explain everything.
    odds = np.minimum(chance / chance[0], 1)[patterns[j]]
    lucky = np.bincount(group, decoys * disagrees)[group] * odds * ~disagrees
    expected, escaped = np.bincount(group, lucky), np.bincount(group, decoys * ~disagrees)
    explained = expected > np.maximum(_MOSTLY * escaped, _LEAST_PAIRS)
    return lucky + decoys * disagrees * explained[group]
