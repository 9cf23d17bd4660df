import numpy as np
import pytest

from linkage_spark.maths.attribution import share_out


@pytest.mark.parametrize("size", [1, 5, 20])
def test_a_sum_is_shared_into_its_terms_and_a_missing_state_gets_nothing(size):
    rng = np.random.default_rng(size)
    weights, states = rng.normal(size=size), rng.integers(-1, 4, size).astype(np.int8)
    base, parts = share_out(lambda patterns: 3 + weights @ patterns, states)
    assert base == pytest.approx(3 - weights[states < 0].sum())
    assert parts == pytest.approx(weights * np.maximum(states, 0))


def test_the_glove_game():
    _, parts = share_out(lambda s: 1.0 * np.minimum(s[0], s[1] + s[2]), np.int8([1, 1, 1]))
    assert parts == pytest.approx([2 / 3, 1 / 6, 1 / 6])
