import numpy as np
import pytest
from scipy.stats import hypergeom

from linkage_spark.maths.review import Stratum, allocate, estimate_review


def test_sizes_add_up_and_small_strata_are_taken_whole():
    assert allocate([1_000_000, 10_000, 3], 113) == [101, 10, 2]
    assert allocate([5, 1, 30], 400) == [5, 1, 30]


def test_estimates_weight_each_stratum_by_its_size():
    found = estimate_review(
        [
            Stratum("a", True, 900, matches=10),
            Stratum("b", True, 100, matches=6, non_matches=4, unsure=5),
            Stratum("c", False, 400, matches=1, non_matches=9),
        ]
    )
    assert found.precision.estimate == pytest.approx(960 / 1000)
    assert found.recall.estimate == pytest.approx(960 / (960 + 40))


@pytest.mark.parametrize("matches", [0, 37, 50])
def test_one_stratum_gives_the_exact_hypergeometric_interval(matches):
    truths = np.arange(401)
    plausible = truths[
        (hypergeom.sf(matches - 1, 400, truths, 50) > 0.025)
        & (hypergeom.cdf(matches, 400, truths, 50) > 0.025)
    ]
    share = estimate_review([Stratum("a", True, 400, matches, 50 - matches)]).precision
    assert [400 * share.lower, 400 * share.upper] == pytest.approx(plausible[[0, -1]], abs=2)


def test_a_census_has_no_doubt_but_its_unsure_pairs():
    found = estimate_review([Stratum("a", True, 10, 7, 1, 2), Stratum("b", False, 5, 1, 3, 1)])
    assert found.precision == pytest.approx((7 / 8, 0.7, 0.9))
    assert found.recall[1:] == pytest.approx((7 / 9, 9 / 10))


def test_a_stratum_with_no_decision_could_hold_anything():
    found = estimate_review([Stratum("a", True, 10, matches=10), Stratum("b", True, 30)])
    assert found.precision == (None, 0.25, 1.0) and "Decide more" in str(found)
    assert "no links" in str(estimate_review([Stratum("a", False, 10, matches=1)]))


@pytest.mark.parametrize("false_in_top", [0, 400, 3000])
def test_intervals_cover_even_where_the_sample_meets_no_error(false_in_top):
    rng, linked = np.random.default_rng(false_in_top), [True, True, True, False, False]
    pairs = np.array([100_000, 4000, 1500, 2000, 30_000])
    true = np.array([100_000 - false_in_top, 3850, 1100, 500, 60])
    sizes, right = np.array(allocate(pairs, 400)), true[:3].sum()
    covered = np.zeros(2)
    for _ in range(60):
        seen = rng.hypergeometric(true, pairs - true, sizes)
        found = estimate_review(list(map(Stratum, "abcde", linked, pairs, seen, sizes - seen)))
        covered += [
            found.precision.lower <= right / pairs[:3].sum() <= found.precision.upper,
            found.recall.lower <= right / true.sum() <= found.recall.upper,
        ]
        assert found.precision.upper - found.precision.lower < 0.1
    assert covered.min() >= 57
