import numpy as np
import pytest
from scipy.stats import t

from linkage_spark.errors import InputError
from linkage_spark.maths.survey.pooling import pool


def test_rubin_s_rules_for_each_column():
    pooled = pool([[1, 7], [2, 7], [3, 7]], [[4, 1], [4, 1], [4, 1]])
    assert pooled.estimate.tolist() == [2, 7]
    assert pooled.se**2 == pytest.approx([4 + 4 / 3, 1])
    assert pooled.degrees_of_freedom[0] == pytest.approx(2 * (1 + 3) ** 2)
    assert pooled.upper == pytest.approx([2 + t.ppf(0.975, 32) * (16 / 3) ** 0.5, 7 + 1.959964])


def test_barnard_and_rubin_s_degrees_of_freedom():
    observed = 11 / 13 * 10 * 0.75
    found = pool([1, 2, 3], [4, 4, 4], degrees_of_freedom=10).degrees_of_freedom
    assert found == pytest.approx(32 * observed / (32 + observed))


def test_a_census_has_only_the_variance_between_imputations():
    assert pool([1, 2, 3], [0, 0, 0], degrees_of_freedom=10).degrees_of_freedom == 2
    assert pool([5, 5], [0, 0]).upper == 5


@pytest.mark.parametrize(
    ("estimates", "variances"),
    [([1], [1]), ([1, 2], [1]), ([1, np.nan], [1, 1]), ([1, 2], [1, -1])],
)
def test_bad_input_is_refused(estimates, variances):
    with pytest.raises(InputError):
        pool(estimates, variances)
