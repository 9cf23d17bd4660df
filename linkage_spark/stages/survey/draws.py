"""Fits the imputation's models and draws from them. Arrow in, Arrow out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.config.estimate import Imputation
from linkage_spark.errors import FitError
from linkage_spark.kernel.arrays import list_ranges, to_numpy, whole
from linkage_spark.kernel.hashing import Hashes, mix
from linkage_spark.maths.patterns import Flags, Floats, Indices
from linkage_spark.maths.survey.imputation import Categories, Chain, Ranks, Scale, choose

MAX_CATEGORIES = 100
_LINKS_FOR_EACH_COEFFICIENT = 5


@dataclass(frozen=True)
class _Column:
    """Turns a column into the numbers that the models take, with NaN for missing, and back."""

    key: str
    scale: Scale
    categories: pa.Array | None

    @classmethod
    def of(cls, key: str, name: str, seen: pa.Table) -> "_Column":
        values = whole(seen[key])
        if pa.types.is_floating(values.type):
            return cls(key, Ranks(np.sort(to_numpy(values))), None)
        categories = values.unique().sort()
        if len(categories) > MAX_CATEGORIES:
            raise FitError(f'"{name}" has more than the limit of {MAX_CATEGORIES} categories')
        return cls(key, Categories(len(categories)), categories)

    def encode(self, table: pa.Table) -> Floats:
        values = whole(table[self.key])
        if self.categories is not None:
            values = pc.index_in(values, self.categories)
        return to_numpy(values).astype(float)

    def decode(self, values: Floats, absent: Flags) -> pa.Array:
        if self.categories is None:
            return pa.array(values, mask=absent)
        return self.categories.take(pa.array(values.astype(np.intp), mask=absent))


@dataclass(frozen=True)
class _Options:
    """Each unit's candidates, and after all of those, each unit's "none of them"."""

    unit: Indices
    prior: Floats
    hashes: Hashes
    records: pa.Table


class Drawer:
    """Units have a `hash`, the predictors, and a list of `candidates` with their values."""

    def __init__(
        self,
        settings: Imputation,
        predictors: dict[str, str],
        variables: dict[str, str],
        units: pa.Table,
        records: pa.Table,
    ) -> None:
        """Fits f on the certain links among `units`, and g on `records`, which are complete."""
        self._certain, self._events, self._seed = settings.certain, settings.events, settings.seed
        options = self._options(units)
        is_complete = [to_numpy(options.records[key].is_valid()) for key in variables]
        is_certain = np.logical_and.reduce([options.prior == 1, *is_complete])
        units, linked = units.take(options.unit[is_certain]), options.records.filter(is_certain)
        self._predictors = [_Column.of(*each, units) for each in predictors.items()]
        self._variables = [_Column.of(*each, records) for each in variables.items()]
        values = self._values(linked)
        is_seen = ~np.isnan(values).any(axis=1)
        width = sum(each.scale.width for each in self._predictors + self._variables)
        if is_seen.sum() < (needed := _LINKS_FOR_EACH_COEFFICIENT * (width + 1)):
            raise FitError(
                f"it needs {needed:,} certain links with values, and has {is_seen.sum()}"
            )
        features, values = self._features(units)[is_seen], values[is_seen]
        scales, rng = [each.scale for each in self._variables], np.random.default_rng(settings.seed)
        self._g = Chain(scales, np.ones((len(records), 1)), self._values(records))
        self._fs = [
            Chain(scales, features[chosen], values[chosen])
            for chosen in (
                rng.integers(len(values), size=len(values)) for _ in range(settings.imputations)
            )
        ]

    def draw(self, units: pa.Table) -> Iterator[list[pa.Array]]:
        """For each imputation, the chosen records' ids and then each variable."""
        options = self._options(units)
        values, features = self._values(options.records), self._features(units)[options.unit]
        constant = np.ones((len(values), 1))
        for number, f in enumerate(self._fs):
            hashes = mix(mix(options.hashes, self._seed), number)
            uniforms = [_uniform(mix(hashes, j)) for j in range(len(self._variables) + 1)]
            filled = f.fill(features, values, uniforms[1:])
            ratio = f.log_chances(features, filled) - self._g.log_chances(constant, filled)
            ratio = np.where(np.isnan(values), 0, ratio).sum(axis=1)
            chosen = choose(options.unit, options.prior, ratio, uniforms[0])
            records = options.records.take(chosen)
            absent = to_numpy(records["record_id"].is_null()) & self._events
            yield [
                whole(records["record_id"]),
                *(
                    pc.coalesce(whole(records[each.key]), each.decode(filled[chosen, j], absent))
                    for j, each in enumerate(self._variables)
                ),
            ]

    def _options(self, units: pa.Table) -> _Options:
        lists, everyone = whole(units["candidates"]), np.arange(len(units))
        candidates, unit = lists.flatten(), np.repeat(everyone, list_ranges(lists)[1])
        prior = to_numpy(candidates.field("probability"))
        prior = prior / np.maximum(np.bincount(unit, prior), 1)[unit]
        is_certain = prior >= self._certain
        prior = np.where(np.bincount(unit, is_certain)[unit] > 0, is_certain, prior)
        none = np.maximum(1 - np.bincount(unit, prior, len(units)), 0)
        padded = pa.concat_arrays([candidates, pa.nulls(len(units), candidates.type)])
        records = pa.Table.from_arrays(padded.flatten(), [field.name for field in padded.type])
        unit = np.append(unit, everyone)
        own, theirs = to_numpy(units["hash"]), to_numpy(records["record_hash"].fill_null(0))
        hashes = mix(own[unit].view(np.uint64), theirs)
        return _Options(unit, np.append(prior, none), hashes, records)

    def _values(self, records: pa.Table) -> Floats:
        return np.column_stack([each.encode(records) for each in self._variables])

    def _features(self, units: pa.Table) -> Floats:
        own = (each.scale.features(each.encode(units)) for each in self._predictors)
        return np.hstack([np.ones((len(units), 1)), *own])


def _uniform(hashes: Hashes) -> Floats:
    """Strictly between 0 and 1. Hashes of ids give the same draws however Spark splits the work."""
    return ((hashes >> np.uint64(12)) + 0.5) / 2.0**52
