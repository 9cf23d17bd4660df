import numpy as np
import pytest

from linkage_spark.maths.survey.links import Linked, Links, link_weights


@pytest.mark.parametrize(
    ("probability", "weighting", "q", "expected"),
    [
        ([0.2, 0.1, 0.1], "probability", None, [0.5, 0.25, 0.25]),
        ([0.0, 0.0], "probability", None, [0.5, 0.5]),
        ([0.9, 0.1], "equal", None, [0.5, 0.5]),
        ([0.1, 0.5, 0.2], "best", 0.8, [0.1, 0.8, 0.1]),
        ([0.4, 0.4, 0.2], "best", 0.8, [0.45, 0.45, 0.1]),
        ([0.4, 0.4, 0.2], "best", 1, [0.5, 0.5, 0]),
        ([0.3], "best", 0.8, [1]),
    ],
)
def test_link_weights(probability, weighting, q, expected):
    owner = np.full(len(probability), 2)
    assert link_weights(owner, np.array(probability), weighting, q) == pytest.approx(expected)


def test_long_shots_keep_their_probability_and_unlinked_units_take_the_mean():
    x = np.array([[30.0], [0], [110]])
    every = Links(3, np.array([0, 0, 1]), np.array([0.6, 0.2, 0.01]), x)
    incidence = np.array([1, 0.5]), np.array([99.0])
    linked = Linked.of(
        every.above(0.1), ["x"], np.array([10.0]), candidates=every, incidence=incidence
    )
    assert linked.counts.tolist() == [2, 0, 0]
    assert 10 + linked.expected[:, 0] == pytest.approx([0.6 * 30 + 0.2 * 10, 1.1 + 9.9, 10])
    assert 10 + linked.averaged[:, 0] == pytest.approx([22.5, 10, 10])
    assert 10 + linked.best[:, 0] == pytest.approx([30, 10, 10])
    assert linked.incident[:, 0].tolist() == [30, 0, 0]
    assert linked.take(np.array([2, 0])).of_links.tolist() == [[20], [-10]]
