import pytest

from linkage_spark.config.estimate import Estimate
from linkage_spark.config.estimate_sources import check_estimate
from linkage_spark.errors import ConfigError

BASIC = {"y": "y", "x": "x", "design": {"weight": "w"}}
LINKS = {"path": "links.csv"}
LINKED, BARE = {"name": "homes", "identifiers": [{"name": "dob"}]}, {"name": "taxes"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": []}, "y: this key is required"),
        ({"design": None}, "design: this key is required"),
        ({"design": {"population_size": 9, "strata": "s"}}, "design: the weights are unknown"),
        ({"weighting": "best"}, "q: is required"),
        ({"q": 0.8}, "q: is the weight of the best link"),
        ({"categorical": "X"}, 'categorical: "X" is named twice'),
        ({"x": [], "estimators": ["sri"]}, "estimators: all but"),
        ({"also": [{"secondary": "taxes"}]}, r'also\[0\]: give "x"'),
        ({"impute": {"predictors": "y"}}, "impute: name the columns"),
        ({"impute": {"numeric": "imputation"}}, "has its own column"),
    ],
)
def test_faults(change, message):
    with pytest.raises(ConfigError, match=f"(?s)1 problem.*{message}"):
        Estimate.parse(BASIC | change, "estimate")


def test_imputation_needs_no_outcome_or_design():
    assert Estimate.parse({"impute": {"numeric": "x"}}, "estimate").impute.variables == ["x"]


def test_every_table_of_links_is_listed():
    also = [{"secondary": "taxes", "x": "t", "links": {"path": "b"}}]
    raw = BASIC | {"links": {"path": "a"}, "also": also}
    raw["impute"] = {"numeric": "x", "links": {"path": "c"}}
    assert [table.path for table in Estimate.parse(raw, "estimate").tables()] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("secondaries", "estimate", "message"),
    [
        ([LINKED], BASIC, None),
        ([BARE], BASIC | {"links": LINKS, "impute": {"numeric": "x"}}, None),
        ([LINKED], "nonsense", None),
        ([BARE], BASIC, 'has no "identifiers"'),
        ([BARE], None, 'unless "estimate.links"'),
        ([LINKED], BASIC | {"secondary": "home"}, 'Did you mean "homes"'),
        ([LINKED, LINKED | {"name": "jobs"}], BASIC, "Choose from: homes, jobs"),
        ([LINKED], BASIC | {"also": [{"secondary": "jobs"}]}, '"jobs" is not a secondary'),
        ([LINKED], BASIC | {"impute": {"secondary": "jobs"}}, '"jobs" is not a secondary'),
    ],
)
def test_faults_with_the_secondaries(secondaries, estimate, message):
    faults = list(check_estimate({"secondaries": secondaries, "estimate": estimate}))
    assert [message in text for _, text in faults] == [True] * bool(message)
