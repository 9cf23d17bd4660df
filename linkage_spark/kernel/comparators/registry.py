"""The comparators that a config may name."""

from importlib.metadata import entry_points
from typing import TypeVar

from linkage_spark.kernel.comparators.base import Comparator

_ENTRY_POINTS = "linkage_spark.comparators"
_registered: dict[str, type[Comparator]] = {}

C = TypeVar("C", bound=type[Comparator])


def register_comparator(comparator: C) -> C:
    """Make a comparator class available under its `name`. Works as a decorator."""
    _registered[comparator.name] = comparator
    return comparator


def comparator_names() -> list[str]:
    return [*_registered, *entry_points(group=_ENTRY_POINTS).names]


def find_comparator(name: str) -> type[Comparator]:
    """A registered class, or one that an installed package offers. Raises KeyError otherwise."""
    return _registered.get(name) or entry_points(group=_ENTRY_POINTS)[name].load()
