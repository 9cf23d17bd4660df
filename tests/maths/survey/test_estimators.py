from dataclasses import replace

import numpy as np
import pytest

from linkage_spark.errors import FitError
from linkage_spark.maths.survey.design import Design
from linkage_spark.maths.survey.estimators import ESTIMATORS, Greg, build
from linkage_spark.maths.survey.inference import (
    Consistency,
    check_consistency,
    recommend,
    total_and_mean,
)
from linkage_spark.maths.survey.links import Linked, Links

UNITS, MEAN = 60, np.array([0.5, 0.4])


def case(seed=0):
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(UNITS), rng.integers(4, size=UNITS))
    links = Links(UNITS, unit, rng.random(len(unit)), rng.random((len(unit), 2)))
    linked = Linked.of(links, "ab", MEAN, incidence=(rng.random(len(unit)), np.array([400, 450])))
    design = replace(Design.simple(UNITS, 1200), weights=rng.uniform(10, 30, UNITS))
    return design, rng.uniform(0.5, 2, UNITS), links, linked, rng.normal(5, 1, UNITS)


def test_sls_follows_its_definition():
    design, constants, links, linked, y = case()
    share = links.probability / np.bincount(links.unit, links.probability)[links.unit]
    root = np.sqrt(design.weights * constants)[links.unit]
    rows = np.column_stack([np.ones(len(root)), links.x]) * root[:, None]
    slopes = np.linalg.lstsq(rows, share * y[links.unit] * root, rcond=None)[0][1:]
    residuals = y - np.bincount(links.unit, (links.x - MEAN) @ slopes, UNITS)
    total, mean = total_and_mean(design, build("sls", design, constants, [linked]), y)
    assert total.value == pytest.approx(design.weights @ residuals)
    assert total.variance == pytest.approx(
        0.95 * UNITS * np.var(design.weights * residuals, ddof=1)
    )
    assert mean.value == pytest.approx(total.value / 1200)


def test_sls_weights_agree_with_its_residuals_for_two_secondaries():
    design, constants, _, linked, y = case()
    estimator = build("sls", design, constants, [linked, case(1)[3]])
    assert estimator.weights @ y == pytest.approx(estimator.influence(y).sum())


def test_greg_reproduces_the_totals_whatever_the_scale_of_the_auxiliaries():
    design, constants, *_ = case()
    x = np.random.default_rng(1).random((UNITS, 2)) * [1e-9, 1e3] + [0, 2e9]
    totals = 1200 * np.array([0.45e-9, 2e9 + 520])
    weights = Greg(design, constants, x, "ab", totals).weights
    assert [weights.sum(), *(weights @ x)] == pytest.approx([1200, *totals], rel=1e-8, abs=0)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_domain_totals_add_up_and_mse_follows_its_definition(name):
    design, constants, _, linked, y = case()
    y = y + 9 * linked.best[:, 0]
    estimator, half = build(name, design, constants, [linked]), np.arange(UNITS) % 2 == 0
    whole = total_and_mean(design, estimator, y)[0]
    parts = [total_and_mean(design, estimator, y, domain)[0].value for domain in (half, ~half)]
    assert sum(parts) == pytest.approx(whole.value)
    spread = 0.95 * UNITS * np.var(estimator.influence(y) - design.weights * y, ddof=1)
    bias = max(0, (whole.value - design.weights @ y) ** 2 - spread)
    assert whole.mse == pytest.approx(whole.variance + bias)


def test_a_domain_with_no_single_link_has_no_mean_by_sub():
    design, constants, _, linked, y = case()
    estimator = build("sub", design, constants, [linked])
    assert total_and_mean(design, estimator, y, linked.counts != 1)[1] is None


@pytest.mark.parametrize("is_incidence", [False, True])
def test_without_a_population_size_the_variance_matches_the_jackknife(is_incidence):
    rng, units = np.random.default_rng(2), 800
    x, weights = rng.random((units, 1)) - 0.5 * (not is_incidence), rng.uniform(1, 9, units)
    y, total = 3 + 4 * x[:, 0] + rng.normal(size=units), np.array([2000.0] if is_incidence else [0])

    def greg(kept):
        design = Design.simple(kept.sum(), units)
        scaled = weights[kept] * units / kept.sum()
        design = replace(design, weights=scaled, fraction=np.zeros(1), population_size=None)
        return Greg(design, np.ones(kept.sum()), x[kept], "x", total)

    without_one = [greg(kept).weights @ y[kept] for kept in ~np.eye(units, dtype=bool)]
    estimator = greg(np.ones(units, bool))
    variance = estimator.variance(estimator.influence(y))
    assert variance == pytest.approx((units - 1) * np.var(without_one), rel=0.02)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (lambda a, b: [a, b, 3 - 2 * a], "collinearity in a and c$"),
        (lambda a, b: [a, b, 0 * a + 0.1], "no variation in c$"),
        (lambda a, b: [a, 0 * a, b], "no variation in b$"),
    ],
)
def test_inseparable_auxiliaries_are_named(columns, message):
    x = np.column_stack(columns(*np.random.default_rng(0).random((2, UNITS))))
    with pytest.raises(FitError, match=message):
        Greg(Design.simple(UNITS, 1200), np.ones(UNITS), x, ["a", "b", "c"])


def test_the_consistency_test_is_student_s_for_one_auxiliary():
    from scipy.stats import ttest_1samp

    x = np.random.default_rng(3).normal(0.3, 1, (UNITS, 1))
    design = replace(Design.simple(UNITS, 1200), fraction=np.zeros(1))
    found = check_consistency(design, Greg(design, np.ones(UNITS), x, "x"))
    expected = ttest_1samp(x[:, 0], 0)
    assert (found.wald, found.p) == pytest.approx((expected.statistic**2, expected.pvalue))


@pytest.mark.parametrize("name", ["sub", "sbl", "sri", "sls"])
def test_the_consistency_test_keeps_its_size_and_finds_a_shift(name):
    rng, design, rejected = np.random.default_rng(4), Design.simple(200, 10**6), []
    for _ in range(300):
        unit = np.repeat(np.arange(200), rng.integers(3, size=200))
        links = Links(200, unit, rng.random(len(unit)), rng.random((len(unit), 2)))
        pair = (Linked.of(links, "ab", np.array([0.5, mean])) for mean in (0.5, 0.65))
        tests = (check_consistency(design, build(name, design, np.ones(200), [e])) for e in pair)
        rejected.append([test.p < 0.05 for test in tests])
    size, power = np.mean(rejected, axis=0)
    assert 0.02 < size < 0.09
    assert power > 0.9


PASSES, FAILS = Consistency(1, 0.3), Consistency(9, 0.003)


@pytest.mark.parametrize(
    ("tests", "representative", "expected", "reason"),
    [
        ({"ht": None, "pi": PASSES, "sbl": PASSES, "sri": PASSES}, True, "sri", "agree"),
        ({"ht": None, "sbl": PASSES}, True, "sbl", "agree"),
        ({"ht": None, "pi": PASSES, "sri": PASSES}, False, "pi", "representative: true"),
        ({"ht": None, "sri": FAILS, "sls": PASSES}, True, "ht", "disagree"),
        ({"ht": None, "sri": None}, True, "ht", "too little"),
        ({"ht": None, "sub": PASSES}, True, "ht", "no links"),
        ({"sri": FAILS}, True, None, "Add ht"),
    ],
)
def test_recommendation(tests, representative, expected, reason):
    chosen, why = recommend(tests, representative)
    assert chosen == expected
    assert reason in why
