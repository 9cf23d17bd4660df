"""The models that weigh a unit's candidates by how well their values suit it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, log_softmax, ndtr, ndtri

from linkage_spark.maths.patterns import Floats, Indices

_RIDGE = 0.1
"""A weak prior, so that a resample without some category, or with twin predictors, still fits."""
_LOG_SPREADS = (np.log(1e-3), np.log(1e2))


@dataclass(frozen=True)
class Ranks:
    """A number, seen as a normal variable cut at the quantiles of `seen`.

    Skew does not matter to it, and a heap of equal values is one wide interval.
    """

    seen: Floats
    """Sorted."""
    width = 1

    def features(self, values: Floats) -> Floats:
        return ndtri(np.mean(self._shares(values), axis=0))[:, None]

    def fit(self, features: Floats, values: Floats) -> Floats:
        """Interval regression. The last parameter is the log of the residual spread."""
        bounds = ndtri(self._shares(values))
        finite = np.where(np.isfinite(bounds), bounds, 0)

        def loss(parameters: Floats) -> tuple[float, Floats]:
            slopes, spread = parameters[:-1], np.exp(parameters[-1])
            centre = features @ slopes
            ends = (bounds - centre) / spread
            logs = _log_between(*ends)
            density = np.exp(-(ends**2) / 2 - logs) / np.sqrt(2 * np.pi)
            moments = density * (finite - centre) / spread
            by_slopes = (density[1] - density[0]) @ features / spread
            gradient = np.append(by_slopes, (moments[1] - moments[0]).sum()) + _RIDGE * parameters
            penalised = _RIDGE * parameters @ parameters / 2 - logs.sum()
            return penalised / len(values), gradient / len(values)

        limits = [(None, None)] * features.shape[1] + [_LOG_SPREADS]
        return minimize(loss, np.zeros(len(limits)), jac=True, method="L-BFGS-B", bounds=limits).x

    def log_chance(self, parameters: Floats, features: Floats, values: Floats) -> Floats:
        ends = ndtri(self._shares(values)) - features @ parameters[:-1]
        return _log_between(*ends / np.exp(parameters[-1]))

    def draw(self, parameters: Floats, features: Floats, uniforms: Floats) -> Floats:
        shares = ndtr(features @ parameters[:-1] + np.exp(parameters[-1]) * ndtri(uniforms))
        return self.seen[np.minimum(shares * len(self.seen), len(self.seen) - 1).astype(np.intp)]

    def _shares(self, values: Floats) -> Floats:
        """The interval of quantiles that each value takes up, even one that was never seen."""
        below, through = (np.searchsorted(self.seen, values, side) for side in ("left", "right"))
        margin = (below == through) / 2
        return np.clip(np.array([below - margin, through + margin]) / len(self.seen), 0, 1)


@dataclass(frozen=True)
class Categories:
    """Codes from 0, by multinomial logistic regression."""

    width: int

    def features(self, values: Floats) -> Floats:
        return (values[:, None] == np.arange(self.width)).astype(float)

    def fit(self, features: Floats, values: Floats) -> Floats:
        shape, observed = (features.shape[1], self.width), self.features(values)

        def loss(flat: Floats) -> tuple[float, Floats]:
            logs = log_softmax(features @ flat.reshape(shape), axis=1)
            gradient = (features.T @ (np.exp(logs) - observed)).ravel() + _RIDGE * flat
            penalised = _RIDGE * flat @ flat / 2 - (observed * logs).sum()
            return penalised / len(values), gradient / len(values)

        start = np.zeros(shape).ravel()
        return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(shape)

    def log_chance(self, parameters: Floats, features: Floats, values: Floats) -> Floats:
        logs = log_softmax(features @ parameters, axis=1)
        return logs[np.arange(len(values)), values.astype(np.intp)]

    def draw(self, parameters: Floats, features: Floats, uniforms: Floats) -> Floats:
        reached = np.exp(log_softmax(features @ parameters, axis=1)).cumsum(axis=1)
        return (reached[:, :-1] < uniforms[:, None]).sum(axis=1).astype(float)


Scale = Ranks | Categories


class Chain:
    """A joint model of several variables: each given the features and the variables before it."""

    def __init__(self, scales: Sequence[Scale], features: Floats, values: Floats) -> None:
        self._steps = []
        for scale, column in zip(scales, values.T, strict=True):
            self._steps.append((scale, scale.fit(features, column)))
            features = np.hstack([features, scale.features(column)])

    def fill(self, features: Floats, values: Floats, uniforms: Sequence[Floats]) -> Floats:
        """The values, with a draw in place of each NaN."""
        values = values.copy()
        for (scale, fitted), column, luck in zip(self._steps, values.T, uniforms, strict=True):
            missing = np.isnan(column)
            column[missing] = scale.draw(fitted, features[missing], luck[missing])
            features = np.hstack([features, scale.features(column)])
        return values

    def log_chances(self, features: Floats, values: Floats) -> Floats:
        """Of each value, given what comes before it."""
        logs = []
        for (scale, fitted), column in zip(self._steps, values.T, strict=True):
            logs.append(scale.log_chance(fitted, features, column))
            features = np.hstack([features, scale.features(column)])
        return np.column_stack(logs)


def choose(unit: Indices, prior: Floats, log_ratio: Floats, uniforms: Floats) -> Indices:
    """One option for each unit, with chance in proportion to its prior times its ratio."""
    with np.errstate(divide="ignore"):
        # Of exponential clocks with those rates, the first to ring.
        rings = np.log(-np.log(uniforms)) - np.log(prior) - log_ratio
    order = np.lexsort((rings, unit))
    return order[np.flatnonzero(np.diff(unit[order], prepend=-1))]


def _log_between(low: Floats, high: Floats) -> Floats:
    """The log of a standard normal's chance of an interval, however far out it lies."""
    is_right = low > 0
    near, far = log_ndtr(np.where(is_right, -low, high)), log_ndtr(np.where(is_right, -high, low))
    return near + np.log(-np.expm1(far - near))
