"""Weighted least squares with an intercept, which names the columns that it cannot separate."""

from collections.abc import Sequence

import numpy as np

from linkage_spark.errors import FitError
from linkage_spark.maths.patterns import Floats

_TOLERANCE = 1e-10


class Regression:
    def __init__(self, x: Floats, weights: Floats, names: Sequence[str]) -> None:
        """`names` says what messages call each column of `x`."""
        if len(x) <= x.shape[1] + 1:
            raise FitError(f"{len(x):,} rows are too few for {x.shape[1] + 1:,} coefficients")
        self.mass = float(weights.sum())
        self.mean: Floats = weights @ x / self.mass
        self.centred: Floats = x - self.mean
        moments = (self.centred.T * weights) @ self.centred
        spread = np.sqrt(moments.diagonal())
        is_constant = spread <= _TOLERANCE * self.mass**0.5 * np.abs(self.mean)
        if is_constant.any():
            raise FitError(f"there is no variation in {_listed(names, is_constant)}")
        # On the scale of correlations, the test does not depend on the columns' units.
        values, vectors = np.linalg.eigh(moments / spread / spread[:, None])
        if values[0] < _TOLERANCE:
            involved = np.abs(vectors[:, values < _TOLERANCE]).max(axis=1) > 1e-4
            raise FitError(f"there is collinearity in {_listed(names, involved)}")
        vectors /= spread[:, None]
        self.inverse: Floats = (vectors / values) @ vectors.T


def _listed(names: Sequence[str], chosen: np.ndarray) -> str:
    return " and ".join(dict.fromkeys(np.array(names)[chosen]))
