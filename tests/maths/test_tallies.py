from hypothesis import given
from hypothesis import strategies as st

from linkage_spark.maths.tallies import GroupCount, GroupTable, pool_small_cells


def total(rows):
    return GroupCount(None, sum(row.linked for row in rows), sum(row.unlinked for row in rows))


def test_levels_with_no_small_cell_are_all_shown_in_order():
    rows = [GroupCount(None, 10, 10), GroupCount("10", 50, 0), GroupCount("9", 10, 30)]
    assert pool_small_cells([rows], [total(rows)], 10) == [GroupTable(rows[::-1], None)]


def test_records_in_levels_that_were_not_listed_are_protected_too():
    rows = [GroupCount("a", 90, 40), GroupCount("b", 30, 20)]
    [table] = pool_small_cells([rows], [GroupCount(None, 121, 60)], 10)
    assert table == GroupTable(rows[:1], GroupCount(None, 31, 20))


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 3), min_size=1, max_size=8))
def test_no_small_count_is_shown_or_left_over(levels):
    tables = [
        [
            GroupCount(str(n), min(linked[side], size + 1), max(size + 1 - linked[side], 0))
            for n, (size, *linked) in enumerate(levels)
        ]
        for side in (0, 1)
    ]
    pooled = pool_small_cells(tables, list(map(total, tables)), 5)
    assert [row.level for row in pooled[0].shown] == [row.level for row in pooled[1].shown]
    for rows, table in zip(tables, pooled, strict=True):
        hidden = total([row for row in rows if row not in table.shown])
        if table.shown:
            assert table.pooled == (hidden if hidden.records else None)
            assert all(n == 0 or n >= 5 for row in [*table.shown, hidden] for n in row[1:])
