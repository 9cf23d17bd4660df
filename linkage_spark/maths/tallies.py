"""Counts for the report, and the pooling that keeps small ones out of it."""

from collections.abc import Sequence
from typing import NamedTuple

BINS = 20
"""Scores and probabilities are each counted in this many equal bins."""


class CandidateCount(NamedTuple):
    found_by: int | None
    """The first pass that made the pair, from 1. None for a pair that was given."""
    linked: bool
    score: int | None
    probability: int | None
    pairs: int


class GroupCount(NamedTuple):
    level: str | None
    linked: int
    unlinked: int

    @property
    def records(self) -> int:
        return self.linked + self.unlinked

    @property
    def link_rate(self) -> float:
        return self.linked / max(self.records, 1)


class GroupTable(NamedTuple):
    shown: list[GroupCount]
    pooled: GroupCount | None
    """Every record that is in no level shown."""


def pool_small_cells(levels: Sequence[GroupCount], whole: GroupCount, smallest: int) -> GroupTable:
    """Pool levels until neither a row, nor what the rows leave of `whole`, has a small cell.

    >>> levels = [GroupCount("a", 90, 40), GroupCount("b", 30, 20), GroupCount("c", 15, 2)]
    >>> [row.level for row in pool_small_cells(levels, GroupCount(None, 135, 62), 10).shown]
    ['a']
    """

    def is_small(row: GroupCount) -> bool:
        return 0 < row.linked < smallest or 0 < row.unlinked < smallest

    shown = sorted((row for row in levels if not is_small(row)), key=_largest_first)
    while True:
        rest = GroupCount(
            None,
            whole.linked - sum(row.linked for row in shown),
            whole.unlinked - sum(row.unlinked for row in shown),
        )
        if not shown:
            return GroupTable([], None)
        if not is_small(rest):
            return GroupTable(sorted(shown, key=_by_level), rest if rest.records else None)
        shown.pop()


def _largest_first(row: GroupCount) -> tuple[int, str]:
    return -row.records, row.level or ""


def _by_level(row: GroupCount) -> tuple[bool, int, str]:
    """Numbers in numerical order, then text, then the missing level."""
    level = row.level or ""
    return row.level is None, len(level) if level.isdecimal() else 1 << 30, level
