"""Rubin's rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from linkage_spark.errors import InputError
from linkage_spark.maths.patterns import Floats

_AS_GOOD_AS_NORMAL = 1e12


@dataclass(frozen=True)
class Pooled:
    """Each field has the shape of one imputation's estimate."""

    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    degrees_of_freedom: Floats
    share_from_imputation: Floats
    """Of the variance."""


def pool(
    estimates: ArrayLike,
    variances: ArrayLike,
    *,
    degrees_of_freedom: float | None = None,
    level: float = 0.95,
) -> Pooled:
    """Combine the estimates, and their variances, from each imputation: a number or a row each.

    Given the `degrees_of_freedom` of one analysis, it makes Barnard and Rubin's correction.

    >>> pooled = pool([1.0, 2.0, 3.0], [0.5, 1.0, 0.5])
    >>> float(pooled.estimate), round(float(pooled.se) ** 2, 9)
    (2.0, 2.0)
    """
    values, within = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    if values.shape != within.shape or not values.ndim or len(values) < 2:
        raise InputError("Give an estimate and a variance from each of two or more imputations.")
    if not (np.isfinite(values).all() and np.isfinite(within).all() and (within >= 0).all()):
        raise InputError("Estimates must be finite, and variances finite and not negative.")
    if not 0 < level < 1 or (degrees_of_freedom is not None and degrees_of_freedom <= 0):
        raise InputError("Give a level between 0 and 1, and positive degrees of freedom.")
    between = (1 + 1 / len(values)) * values.var(axis=0, ddof=1)
    variance = within.mean(axis=0) + between
    share = between / np.where(variance > 0, variance, 1)
    reciprocal = share**2 / (len(values) - 1)
    if degrees_of_freedom is not None and np.isfinite(complete := degrees_of_freedom):
        observed = (complete + 1) / (complete + 3) * complete * (1 - share)
        # With no variance within imputations, as in a census, there is none to be unsure of.
        reciprocal = reciprocal + 1 / np.where(share < 1, observed, np.inf)
    freedom = 1 / np.maximum(reciprocal, 1 / _AS_GOOD_AS_NORMAL)
    estimate, se = values.mean(axis=0), np.sqrt(variance)
    margin = se * stdtrit(freedom, (1 + level) / 2)
    return Pooled(estimate, se, estimate - margin, estimate + margin, freedom, share)
