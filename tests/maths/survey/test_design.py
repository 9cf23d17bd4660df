from itertools import combinations, product

import numpy as np
import pytest

from linkage_spark.errors import FitError
from linkage_spark.maths.survey.design import Design


def test_variance_is_unbiased_over_every_stratified_sample_of_clusters():
    y = np.random.default_rng(0).random((9, 2))  # clusters of two units: four, then five
    weights, fraction = np.repeat([4 / 2, 5 / 3], [4, 6]), np.array([2 / 4, 3 / 5])
    design = Design(weights, np.arange(10) // 2, np.array([0, 0, 1, 1, 1]), fraction, 18)
    samples = product(combinations(range(4), 2), combinations(range(4, 9), 3))
    contributions = [weights * y[[*first, *second]].ravel() for first, second in samples]
    actual = np.var([each.sum() for each in contributions])
    assert np.mean([design.variance(each) for each in contributions]) == pytest.approx(actual)


def test_a_stratum_taken_whole_adds_no_variance_even_with_one_unit():
    design = Design(
        np.array([5.0, 5, 1]), np.arange(3), np.array([0, 0, 1]), np.array([0.2, 1]), 11
    )
    assert design.variance(np.array([5.0, 15, 1000])) == pytest.approx(10**2 * 0.8 * 2 / 2)


def test_a_subsample_keeps_each_stratum_s_weight_and_needs_two_in_each():
    strata, fraction = np.repeat([0, 1], 4), np.array([0.5, 0.1])
    design = Design(np.repeat([2.0, 10], 4), np.arange(8), strata, fraction, 48)
    smaller = design.subsample(np.array([1, 0, 1, 0, 1, 1, 1, 1], bool))
    assert smaller.weights.tolist() == [4, 4, 10, 10, 10, 10]
    assert smaller.fraction.tolist() == [0.25, 0.1]
    for kept in ([1, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]):
        with pytest.raises(FitError, match="1 of the strata"):
            design.subsample(np.array(kept, bool))
