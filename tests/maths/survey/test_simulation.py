import numpy as np
import pytest

from linkage_spark.errors import ConfigError
from linkage_spark.maths.survey.simulation import Scenario, draw_links, simulate


def test_efficiencies_match_an_independent_simulation():
    results = simulate(Scenario((0.2, 0.4, 0.4), 0.8, 0.8, 0.7, samples=3000))
    expected = {"ideal": 0.53, "sub": 2.7, "pi-m": 0.93, "sbl": 0.70, "sri": 0.72, "sls": 0.88}
    for label, efficiency in expected.items():
        assert results[label].re == pytest.approx(efficiency, rel=0.2 if label == "sub" else 0.1)
    assert results["pi-q"].re < results["pi-m"].re
    for each in results.values():
        assert 0.92 < each.ese / each.se < 1.05
        assert abs(each.bias) < 0.15 * each.se


def test_links_have_the_shares_asked_for():
    scenario = Scenario((0.3, 0.5, 0.2), 0.9, 0.6, population_size=200)
    unit, record, is_best = draw_links(np.random.default_rng(0), scenario)
    links = np.bincount(unit)
    assert np.bincount(links).tolist() == [0, 60, 100, 40]
    assert (unit == record).sum() == 180
    assert (unit == record)[is_best].sum() == 120
    assert (unit == record)[links[unit] == 1].all()
    assert np.bincount(unit, is_best).tolist() == [1] * 200
    assert len(set(zip(unit, record, strict=True))) == len(unit)


def test_every_broken_rule_is_named():
    with pytest.raises(ConfigError, match=r"sum to 1.*pML <= pM.*gamma"):
        Scenario(p=(0.5, 0.2, 0.2), p_best=0.9, gamma=2)
