import numpy as np
import pyarrow as pa
import pytest

from linkage_spark.config.estimate import Imputation
from linkage_spark.errors import FitError
from linkage_spark.stages.survey.draws import Drawer


def units(candidates, **predictors):
    """`candidates` has a list of (probability, value) for each unit."""
    lists = [
        [
            {"record_hash": 9 * i + j, "probability": p, "record_id": j, "v": value}
            for j, (p, value) in enumerate(own)
        ]
        or None
        for i, own in enumerate(candidates)
    ]
    return pa.table({"hash": np.arange(len(lists)), "candidates": lists, **predictors})


def drawer(no="no", yes="yes", certain_links=2000, **settings):
    """In the register a tenth say yes, and among the certain links three tenths."""
    known = units([[(1.0, yes if i % 10 < 3 else no)] for i in range(certain_links)])
    records = pa.table({"v": [yes] * 200 + [no] * 1800})
    return Drawer(Imputation(categorical=["v"], **settings), {}, {"v": "v"}, known, records)


def draws(fitted, table):
    ids, values = zip(*fitted.draw(table), strict=True)
    return pa.concat_arrays(ids).to_pylist(), pa.concat_arrays(values).to_pylist()


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0.0, 1.0)])
def test_the_fitted_models_give_the_known_chances(no, yes):
    _, values = draws(drawer(no, yes), units([[(0.6, no), (0.4, yes)]] * 1000))
    assert values.count(yes) / len(values) == pytest.approx(0.72, abs=0.015)


@pytest.mark.parametrize("events", [False, True])
def test_none_of_them_draws_from_f_or_is_empty(events):
    table = units([[(0.5, "yes")]] * 500 + [[]] * 500)
    ids, values = draws(drawer(events=events), table)
    unlinked = [value for record, value in zip(ids, values, strict=True) if record is None]
    assert len(unlinked) / len(ids) == pytest.approx((1 / (1 + 3) + 1) / 2, abs=0.015)
    assert unlinked.count(None) == events * len(unlinked)
    assert unlinked.count("yes") / len(unlinked) == pytest.approx(0.3 * (not events), abs=0.015)


def test_a_certain_link_is_kept_with_its_own_value_or_a_drawn_one():
    table = units([[(0.96, "no"), (0.04, "yes")], [(0.99, "unseen")], [(0.99, None)]])
    ids, values = draws(drawer(), table)
    assert set(ids) == {0}
    assert [set(values[i::3]) for i in range(3)] == [{"no"}, {"unseen"}, {"no", "yes"}]


def test_draws_depend_on_the_seed_but_not_on_the_batch():
    table = units([[(0.3, "no"), (0.3, "yes")]] * 50)
    whole, part = draws(drawer(), table)[1], draws(drawer(), table.slice(49))[1]
    assert whole[49::50] == part
    assert whole != draws(drawer(seed=1), table)[1]


def test_imputation_undoes_the_attenuation_of_best_links():
    rng = np.random.default_rng(0)
    v, wrong = rng.lognormal(0, 0.5, (2, 3000))
    y, is_first = 2 * v * rng.normal(1, 0.2, 3000), rng.random(3000) < 0.6
    first, second = np.where(is_first, v, wrong), np.where(is_first, wrong, v)
    candidates = [[(1.0, each)] for each in v[:600]]
    candidates += [[(0.6, a), (0.4, b)] for a, b in zip(first[600:], second[600:], strict=True)]
    table, settings = units(candidates, y=y), Imputation(numeric=["v"], imputations=5)
    fitted = Drawer(settings, {"y": "y"}, {"v": "v"}, table, pa.table({"v": wrong}))
    slopes = [np.polyfit(drawn.to_numpy(), y, 1)[0] for _, drawn in fitted.draw(table)]
    assert np.polyfit(np.append(v[:600], first[600:]), y, 1)[0] < 1.5
    assert np.mean(slopes) == pytest.approx(2, abs=0.06)


def test_too_few_certain_links_are_refused():
    with pytest.raises(FitError, match="needs 15 certain links with values, and has 4"):
        drawer(certain_links=4)
    nothing, settings = units([[(0.5, 1.0)]], y=[1.0]).slice(0, 0), Imputation(numeric=["v"])
    with pytest.raises(FitError, match="and has 0"):
        Drawer(settings, {"y": "y"}, {"v": "v"}, nothing, pa.table({"v": [1.0]}))
