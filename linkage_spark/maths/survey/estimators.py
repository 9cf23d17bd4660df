"""The estimators. Each is linear in the outcome, so each is a set of weights."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from linkage_spark.errors import FitError
from linkage_spark.maths.patterns import Flags, Floats
from linkage_spark.maths.survey.design import Design
from linkage_spark.maths.survey.links import Linked
from linkage_spark.maths.survey.regression import Regression

ESTIMATORS = ("ht", "sub", "pi", "sbl", "sri", "sls")


class Estimator(Protocol):
    weights: Floats
    """The estimate of a total is `weights @ y`."""

    def influence(self, y: Floats) -> Floats:
        """Each unit's contribution to the estimate's error."""

    def variance(self, influence: Floats) -> float: ...

    def imbalance(self) -> Floats | None:
        """Each unit's contribution to the gaps between the linked auxiliaries and the register."""


class HorvitzThompson:
    def __init__(self, design: Design) -> None:
        self.weights, self._design = design.weights, design

    def influence(self, y: Floats) -> Floats:
        return self.weights * y

    def variance(self, influence: Floats) -> float:
        return self._design.variance(influence)

    def imbalance(self) -> Floats | None:
        return None


class Greg(HorvitzThompson):
    """Calibrates to the population's size and to `total`, by default 0 for a centred `x`."""

    def __init__(
        self,
        design: Design,
        constants: Floats,
        x: Floats,
        names: Sequence[str],
        total: Floats | None = None,
    ) -> None:
        self._design, self._x, self._total = design, x, total
        self._fitting = design.weights * constants
        self._fit = fit = Regression(x, self._fitting, names)
        counted = design.weights.sum()
        self._size = size = design.population_size or counted
        gap = (0 if total is None else total) - size * fit.mean - design.weights @ fit.centred
        adjustment = (size - counted) / fit.mass + fit.centred @ (fit.inverse @ gap)
        self.weights = design.weights + self._fitting * adjustment

    def influence(self, y: Floats) -> Floats:
        fit, weighted = self._fit, self._fitting * y
        level, slopes = weighted.sum() / fit.mass, fit.inverse @ (weighted @ fit.centred)
        influence = self.weights * (y - level - fit.centred @ slopes)
        if self._design.population_size is None:  # the size is an estimate too
            influence += self._design.weights * (level - fit.mean @ slopes)
        return influence

    def imbalance(self) -> Floats:
        weights = self._design.weights
        if self._total is not None and self._design.population_size is None:
            return weights[:, None] * self._x - self._total / len(weights)
        x = self._x if self._total is None else self._x - self._total / self._size
        return _ratio_contributions(weights, x, np.ones(len(x)))


class Subsample:
    """GREG on the kept units, as if they were the sample."""

    def __init__(
        self, design: Design, constants: Floats, x: Floats, names: Sequence[str], kept: Flags
    ) -> None:
        self._kept = kept
        self._greg = Greg(design.subsample(kept), constants[kept], x[kept], names)
        self.weights = self._spread(self._greg.weights)

    def influence(self, y: Floats) -> Floats:
        return self._spread(self._greg.influence(y[self._kept]))

    def variance(self, influence: Floats) -> float:
        return self._greg.variance(influence[self._kept])

    def imbalance(self) -> Floats:
        return self._spread(self._greg.imbalance())

    def _spread(self, values: Floats) -> Floats:
        spread = np.zeros((len(self._kept), *values.shape[1:]))
        spread[self._kept] = values
        return spread


class OverLinks(HorvitzThompson):
    """Regresses over links, not units. Each further secondary fits what the last one left."""

    def __init__(self, design: Design, constants: Floats, secondaries: Sequence[Linked]) -> None:
        self._design, self._secondaries = design, secondaries
        fitting = design.weights * constants
        self._slope_makers = []
        for linked in secondaries:
            fit = Regression(linked.of_links, np.repeat(fitting, linked.counts), linked.names)
            leverage = (linked.averaged - fit.mean).T * (fitting * (linked.counts > 0))
            self._slope_makers.append(fit.inverse @ leverage)
        self.weights = design.weights
        for linked, maker in zip(secondaries[::-1], self._slope_makers[::-1], strict=True):
            self.weights = self.weights - self.weights @ linked.summed @ maker

    def influence(self, y: Floats) -> Floats:
        for linked, maker in zip(self._secondaries, self._slope_makers, strict=True):
            y = y - linked.summed @ (maker @ y)
        return self._design.weights * y

    def imbalance(self) -> Floats:
        weights = self._design.weights
        return np.hstack(
            [_ratio_contributions(weights, each.summed, each.counts) for each in self._secondaries]
        )


def build(name: str, design: Design, constants: Floats, secondaries: Sequence[Linked]) -> Estimator:
    if name == "ht":
        return HorvitzThompson(design)
    if name == "sls":
        return OverLinks(design, constants, secondaries)

    def joined(part: str) -> Floats:
        return np.concatenate([getattr(each, part) for each in secondaries], axis=-1)

    names = [column for each in secondaries for column in each.names]
    if name == "pi":
        if any(each.incident is None for each in secondaries):
            raise FitError("it needs links for the whole population")
        return Greg(design, constants, joined("incident"), names, joined("incident_total"))
    if name == "sub":
        single = np.logical_and.reduce([each.counts == 1 for each in secondaries])
        return Subsample(design, constants, joined("best"), names, single)
    return Greg(design, constants, joined({"sbl": "best", "sri": "expected"}[name]), names)


def _ratio_contributions(weights: Floats, sums: Floats, counts: np.ndarray) -> Floats:
    """They sum to the weighted mean of `sums` for each of `counts`, and vary as it does."""
    mass = weights @ counts
    mean = weights @ sums / mass
    return weights[:, None] * (sums - np.outer(counts, mean)) / mass + mean / len(weights)
