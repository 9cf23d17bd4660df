"""Other ways for two records to agree, which work with any comparator."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.kernel.arrays import list_ranges
from linkage_spark.kernel.comparators.base import Comparator, Compare, Exact
from linkage_spark.maths.patterns import MISSING, Indices, States
from linkage_spark.maths.ranges import batches, expand_ranges

Bind = Callable[[pa.Array], Compare]


def bind_lists(bind: Bind, lists: pa.Array) -> Compare:
    """Compare lists, such as aliases or past addresses, by their best two elements."""
    compare_elements = bind(lists.flatten())
    starts, lengths = list_ranges(lists)

    def compare(left: Indices, right: Indices) -> States:
        states = np.full(len(left), MISSING, np.int8)
        sizes = lengths.take(left) * lengths.take(right)
        filled = np.flatnonzero(sizes)
        for batch in batches(sizes[filled]):
            pairs = filled[batch]
            a, b, size = left[pairs], right[pairs], sizes[pairs]
            partners = np.repeat(lengths[b], lengths[a])
            elements = compare_elements(
                np.repeat(expand_ranges(starts[a], lengths[a]), partners),
                expand_ranges(np.repeat(starts[b], lengths[a]), partners),
            )
            states[pairs] = np.maximum.reduceat(elements, np.cumsum(size) - size)
        return states

    return compare


def bind_swappable(bind: Bind, own: pa.Array, partner: pa.Array, equal: int) -> Compare:
    """Also compare crosswise, for two values that may have been entered in each other's place.

    The weaker of the two crosswise states counts, and never as much as equality.
    """
    compare_any = bind(pa.concat_arrays([own, partner]))
    shift = len(own)

    def compare(left: Indices, right: Indices) -> States:
        states = compare_any(left, right)
        weak = np.flatnonzero((states >= 0) & (states < equal - 1))
        one_way = compare_any(left[weak], right[weak] + shift)
        weak, one_way = weak[one_way > 0], one_way[one_way > 0]
        crosswise = np.minimum(one_way, compare_any(left[weak] + shift, right[weak]))
        states[weak] = np.maximum(states[weak], np.minimum(crosswise, equal - 1))
        return states

    return compare


class WithNicknames(Comparator):
    """Adds a state just below equality, for two forms of the same name."""

    inner: Comparator
    families: dict[str, list[str]]
    """Each cleaned name's full forms. A full form is in its own family."""

    def partial_states(self) -> list[str]:
        return [*self.inner.partial_states(), "nickname"]

    def grader(self, values: pa.Array) -> Compare:
        known = pc.index_in(values, pa.array(self.families.keys(), pa.string()))
        families = pa.array(self.families.values(), pa.list_(pa.string())).take(known)
        related, plain = bind_lists(Exact().bind, families), self.inner.bind(values)
        nickname = np.int8(len(self.partial_states()))
        return lambda left, right: np.where(related(left, right) > 0, nickname, plain(left, right))
