import pyarrow as pa
import pytest

from linkage_spark.config.estimate import SampleDesign
from linkage_spark.errors import InputError
from linkage_spark.stages.survey.design import make_design

COLUMNS = {"stratum": list("aabbb"), "cluster": list("12122"), "weight": [2.0, 2, 12, 12, 12]}


def design(plan, frame=None, **columns):
    return make_design("s.csv", SampleDesign(**plan), pa.table(COLUMNS | columns), frame)


@pytest.mark.parametrize("fpc", [[4.0, 4, 30, 30, 30], [0.5, 0.5, 0.1, 0.1, 0.1]])
def test_counts_and_fractions_both_give_weights_and_size(fpc):
    found = design({"strata": "s", "fpc": "f"}, fpc=fpc)
    assert found.weights == pytest.approx([2, 2, 10, 10, 10])
    assert found.population_size == pytest.approx(34)


def test_a_population_size_corrects_only_an_unstratified_sample_of_units():
    assert design({"population_size": 40}).weights.tolist() == [8] * 5
    assert not design({"population_size": 40, "weight": "w", "strata": "s"}).fraction.any()
    assert not design({"population_size": 40, "weight": "w", "cluster": "c"}).fraction.any()


def test_a_frame_gives_the_weights_of_clusters_numbered_within_strata():
    frame = pa.table({"stratum": ["b", "a"], "units": [15, 6], "clusters": [10, 6]})
    found = design({"strata": "s", "cluster": "c", "sampled": "m"}, frame)
    assert (found.weights.tolist(), found.population_size) == ([3, 3, 5, 5, 5], 21)
    assert found.cluster.tolist() == [0, 1, 2, 3, 3]


def test_weights_on_the_wrong_scale_are_noted(caplog):
    design({"weight": "w", "population_size": 4000})
    assert "0.01 times" in caplog.text


@pytest.mark.parametrize(
    ("plan", "columns", "message"),
    [
        (
            {"strata": "s"},
            {"stratum": list("aabbc")},
            'by "s", 1 of the strata have fewer than two',
        ),
        ({"fpc": "f"}, {"fpc": [9.0, 9, 9, 8, 8]}, '"f" varies within a stratum in 3 row'),
        ({"fpc": "f"}, {"fpc": [4.0] * 5}, '"f" is less than the number drawn in 5 row'),
        ({"population_size": 4}, {}, 'has 5 units, more than "design.population_size"'),
    ],
)
def test_an_impossible_design_is_named(plan, columns, message):
    with pytest.raises(InputError, match=f"s.csv.*{message}"):
        design({"weight": "w"} | plan, **columns)


def test_a_stratum_of_the_frame_with_no_sample_is_refused():
    frame = pa.table({"stratum": list("abc"), "units": [9] * 3, "clusters": [9] * 3})
    with pytest.raises(InputError, match='1 of the strata in "s" have no sample'):
        design({"strata": "s", "sampled": "m"}, frame)
