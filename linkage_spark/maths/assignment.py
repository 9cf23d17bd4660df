"""Competition between pairs that share a record.

Each function takes every pair of some set of records, with `group` numbering those records from 0.
Results do not depend on the order of the pairs, to the last bit, so equal evidence always ties.
"""

import numpy as np

from linkage_spark.maths.patterns import Floats, Indices

ODDS_FLOOR = 0.001
"""Pairs with lower odds are not plausible, and take no part in the competition."""
DUPLICATE_RATE = 0.001
"""No register is taken to have fewer duplicates than this."""


def group_sums(group: Indices, values: Floats) -> Floats:
    """For each pair, the sum over its group."""
    ascending = np.argsort(values)  # a fixed order of addition fixes the rounding
    return np.bincount(group[ascending], weights=values[ascending]).astype(float)[group]


def match_probabilities(primary: Indices, odds: Floats) -> Floats:
    """Each pair's probability, given that a primary record has at most one match.

    >>> match_probabilities(np.array([0, 0, 1]), np.array([6.0, 3.0, 1.0])).tolist()
    [0.6, 0.3, 0.5]
    """
    return odds / (1 + group_sums(primary, odds))


def claims(primary: Indices, odds: Floats) -> Floats:
    """The odds that a primary record wants this candidate, rather than another or none.

    A better candidate weakens a claim only so far, as the two may be copies of one person, and the
    spare copy must not go to a lookalike.
    """
    return odds / (1 + np.minimum(group_sums(primary, odds) - odds, 1 / DUPLICATE_RATE))


def availability(secondary: Indices, claimed: Floats) -> Floats:
    """The chance that no other primary record takes this pair's secondary record.

    Multiplying the odds by it completes one round of belief propagation for a matching.
    """
    return 1 / (1 + (group_sums(secondary, claimed) - claimed))


def rank(group: Indices, values: Floats) -> tuple[Indices, Indices]:
    """Each pair's rank in its group, highest value first, and how many pairs share that rank.

    >>> [part.tolist() for part in rank(np.array([0, 0, 0, 1]), np.array([5.0, 2.0, 5.0, 1.0]))]
    [[1, 3, 1, 1], [2, 1, 2, 1]]
    """
    descending, positions = np.argsort(-values), np.arange(len(values))
    # Sorting numbers that hold both the group and the place is far quicker than `lexsort`.
    order = descending[np.sort(group[descending] << 32 | positions) & 0xFFFFFFFF]
    opens_group = np.diff(group[order], prepend=-1) != 0
    opens_rank = opens_group | (np.diff(values[order], prepend=0) != 0)
    group_start = np.maximum.accumulate(positions * opens_group)
    rank_start = np.maximum.accumulate(positions * opens_rank)
    ranks, sharing = np.empty_like(order), np.empty_like(order)
    ranks[order] = rank_start - group_start + 1
    sharing[order] = np.bincount(rank_start)[rank_start]
    return ranks, sharing


def group_maxima(group: Indices, values: Floats) -> Floats:
    """For each pair, the largest value in its group."""
    largest = np.full(group.max(initial=-1) + 1, -np.inf)
    np.maximum.at(largest, group, values)
    return largest[group]


def strongest_rival(group: Indices, values: Floats) -> Floats:
    """For each pair, the largest value among the others of its group; -inf if it is alone.

    >>> strongest_rival(np.array([0, 0, 1]), np.array([5.0, 2.0, 1.0])).tolist()
    [2.0, 5.0, -inf]
    """
    largest = group_maxima(group, values)
    leads = values == largest
    leads_alone = leads & (np.bincount(group, weights=leads)[group] == 1)
    return np.where(leads_alone, group_maxima(group, np.where(leads, -np.inf, values)), largest)
