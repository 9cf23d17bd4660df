import numpy as np
import pytest

from linkage_spark.maths.survey.imputation import Categories, Chain, Ranks, choose


@pytest.mark.parametrize(("f", "expected"), [(0.3, 0.72), (0.1, 0.4)])
def test_candidates_are_drawn_by_probability_times_f_over_g(f, expected):
    units, g = 100_000, 0.1
    ratio = np.tile(np.log([(1 - f) / (1 - g), f / g, 1]), units)
    uniforms = np.random.default_rng(0).random(3 * units)
    chosen = choose(np.arange(3 * units) // 3, np.tile([0.6, 0.4, 0], units), ratio, uniforms)
    assert np.bincount(chosen % 3) / units == pytest.approx([1 - expected, expected], abs=0.005)


@pytest.mark.parametrize(
    "shape", [np.exp, lambda z: np.maximum(z - 0.5, 0), lambda z: 1.0 * (z > 0)]
)
def test_ranks_recover_a_latent_correlation_through_skew_and_ties(shape):
    x, noise = np.random.default_rng(1).normal(size=(2, 8000))
    values, features = shape(0.8 * x + 0.6 * noise), np.column_stack([np.ones(8000), x])
    intercept, slope, log_spread = Ranks(np.sort(values)).fit(features, values)
    assert (intercept, slope / np.exp(log_spread)) == pytest.approx((0, 0.8 / 0.6), abs=0.08)


def test_values_beyond_all_that_were_seen_have_a_finite_chance():
    parameters, values = np.array([0.0, np.log(1e-3)]), np.array([-1e9, 50.5, 1e9])
    chances = Ranks(np.arange(100.0)).log_chance(parameters, np.ones((3, 1)), values)
    assert np.isfinite(chances).all()


def test_a_chain_learns_and_draws_the_joint_distribution():
    rng, rows = np.random.default_rng(2), 20_000
    group = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    values = np.column_stack([group, rng.random(rows) < np.array([0.1, 0.5, 0.9])[group]])
    constant = np.ones((rows, 1))
    chain = Chain([Categories(3), Ranks(np.sort(values[:, 1]))], constant, values.astype(float))
    chances = np.exp(chain.log_chances(constant[:1], np.array([[2.0, 1]])))
    assert chances[0] == pytest.approx([0.2, 0.9], abs=0.02)
    drawn = chain.fill(constant, np.full((rows, 2), np.nan), list(rng.random((2, rows))))
    cells = np.bincount((2 * drawn[:, 0] + drawn[:, 1]).astype(int)) / rows
    assert cells == pytest.approx([0.45, 0.05, 0.15, 0.15, 0.02, 0.18], abs=0.015)
