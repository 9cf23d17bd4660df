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


def pool_small_cells(
    tables: Sequence[Sequence[GroupCount]], wholes: Sequence[GroupCount], smallest: int
) -> list[GroupTable]:
    """Pool levels until neither a row, nor what the rows leave of the whole, has a small cell.

    The tables split the same levels by different linkages. All pool the same levels, as one's
    rows could otherwise be subtracted from another's pool.

    >>> levels = [GroupCount("a", 90, 40), GroupCount("b", 30, 20), GroupCount("c", 15, 2)]
    >>> [table] = pool_small_cells([levels], [GroupCount(None, 135, 62)], 10)
    >>> [row.level for row in table.shown], table.pooled
    (['a'], GroupCount(level=None, linked=45, unlinked=22))
    """

    def is_small(row: GroupCount) -> bool:
        return 0 < row.linked < smallest or 0 < row.unlinked < smallest

    unsafe = {row.level for table in tables for row in table if is_small(row)}
    levels = [row.level for row in sorted(tables[0], key=_largest_first) if row.level not in unsafe]
    while levels:
        split = [_split(*each, levels) for each in zip(tables, wholes, strict=True)]
        if not any(table.pooled and is_small(table.pooled) for table in split):
            return split
        levels.pop()
    return [GroupTable([], None) for _ in tables]


def _split(
    table: Sequence[GroupCount], whole: GroupCount, levels: Sequence[str | None]
) -> GroupTable:
    shown = sorted((row for row in table if row.level in levels), key=_by_level)
    rest = GroupCount(
        None,
        whole.linked - sum(row.linked for row in shown),
        whole.unlinked - sum(row.unlinked for row in shown),
    )
    return GroupTable(shown, rest if rest.records else None)


def _largest_first(row: GroupCount) -> tuple[int, str]:
    return -row.records, row.level or ""


def _by_level(row: GroupCount) -> tuple[bool, int, str]:
    """Numbers in numerical order, then text, then the missing level."""
    level = row.level or ""
    return row.level is None, len(level) if level.isdecimal() else 1 << 30, level
