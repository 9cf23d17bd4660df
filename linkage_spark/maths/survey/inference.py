"""Estimates with their errors, the test of consistency, and the choice of an estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtrit

from linkage_spark.maths.patterns import Flags, Floats
from linkage_spark.maths.survey.design import Design
from linkage_spark.maths.survey.estimators import Estimator, HorvitzThompson
from linkage_spark.maths.survey.pooling import pool

TEST_SIZE = 0.05


@dataclass(frozen=True)
class Figure:
    value: float
    variance: float
    mse: float | None
    degrees_of_freedom: float

    @property
    def se(self) -> float:
        return self.variance**0.5

    def interval(self, level: float) -> tuple[float, float]:
        margin = self.se * float(stdtrit(self.degrees_of_freedom, (1 + level) / 2))
        return self.value - margin, self.value + margin


def total_and_mean(
    design: Design, estimator: Estimator, y: Floats, domain: Flags | None = None
) -> tuple[Figure, Figure | None]:
    """A domain in which the estimator has no positive weight has no mean."""
    plain = _linearise(design, HorvitzThompson(design), y, domain)
    figures = []
    for own, unbiased in zip(_linearise(design, estimator, y, domain), plain, strict=False):
        variance = estimator.variance(own[1])
        squared_bias = (own[0] - unbiased[0]) ** 2 - design.variance(own[1] - unbiased[1])
        mse = variance + max(0.0, squared_bias)
        figures.append(Figure(own[0], variance, mse, design.degrees_of_freedom))
    return figures[0], figures[1] if len(figures) > 1 else None


def pool_figures(figures: Sequence[Figure]) -> Figure:
    values, variances = [each.value for each in figures], [each.variance for each in figures]
    pooled = pool(values, variances, degrees_of_freedom=figures[0].degrees_of_freedom)
    variance, freedom = float(pooled.se) ** 2, float(pooled.degrees_of_freedom)
    return Figure(float(pooled.estimate), variance, None, freedom)


def _linearise(
    design: Design, estimator: Estimator, y: Floats, domain: Flags | None
) -> list[tuple[float, Floats]]:
    """The total and, if there is one, the mean, each with the units' influence on it."""
    inside = np.ones(len(y)) if domain is None else domain.astype(float)
    total, influence = float(estimator.weights @ (y * inside)), estimator.influence(y * inside)
    if domain is None and design.population_size and type(estimator) is not HorvitzThompson:
        size = design.population_size
        return [(total, influence), (total / size, influence / size)]
    size = float(estimator.weights @ inside)
    if size <= 0:
        return [(total, influence)]
    mean = total / size
    return [(total, influence), (mean, estimator.influence((y - mean) * inside) / size)]


@dataclass(frozen=True)
class Consistency:
    wald: float
    p: float


def check_consistency(design: Design, estimator: Estimator) -> Consistency | None:
    """Wald's test that the linked auxiliaries agree with the register, if it can be made."""
    imbalance = estimator.imbalance()
    if imbalance is None:
        return None
    deviations = np.column_stack([design.deviations(column) for column in imbalance.T])
    scale = np.linalg.norm(deviations, axis=0)
    tested = len(scale)
    spare = design.degrees_of_freedom - tested + 1
    if spare < 1 or not scale.all():
        return None
    gap, deviations = imbalance.sum(axis=0) / scale, deviations / scale
    wald = float(gap @ np.linalg.pinv(deviations.T @ deviations, hermitian=True) @ gap)
    # Hotelling's form, since a few clusters give the covariance few degrees of freedom.
    ratio = wald * spare / (tested * design.degrees_of_freedom)
    return Consistency(wald, float(fdtrc(tested, spare, ratio)))


def recommend(
    tests: Mapping[str, Consistency | None], representative: bool
) -> tuple[str | None, str]:
    """One of the estimators in `tests`, if any is safe, and why.

    The outcomes play no part: to pick the smallest standard error would bias it downwards.
    """
    bold = next((name for name in ("sri", "sbl", "sls") if name in tests), None)
    safe = next((name for name in ("pi", "ht") if name in tests), None)
    reasons = {
        "pi": "pi has links for the whole population, so it is consistent even if they are wrong.",
        "ht": "ht uses no links, so their errors cannot bias it.",
        None: 'Add ht to "estimators" for an estimate that the links cannot bias.',
    }
    if not bold:
        return safe, reasons[safe]
    test = tests[bold]
    if not test:
        doubt = f"The design leaves too little variation to test {bold} for consistency."
    elif test.p < TEST_SIZE:
        doubt = (
            f"The linked auxiliaries disagree with the register (p = {test.p:.2g}), "
            f"so {bold} is likely to be biased."
        )
    elif not representative:
        doubt = (
            f"{bold} passes the consistency test (p = {test.p:.2g}), but the test can miss a bias: "
            'if the register represents the population, set "representative: true" to use it.'
        )
    else:
        return bold, (
            "The register is declared to represent the population, and the linked auxiliaries "
            f"agree with it (p = {test.p:.2g})."
        )
    return safe, f"{reasons[safe]} {doubt}"
