from math import inf

import pytest

from linkage_spark.config.source import Spelling
from linkage_spark.errors import LimitError
from linkage_spark.stages.prepare import Input
from linkage_spark.stages.survey.columns import select
from linkage_spark.stages.survey.links import Register
from linkage_spark.stages.transport import by_parcels, fetch

TEXTS = [" 1.5E3 ", "-.5", "1.234,5", "1d", "n/a.", "", None]


@pytest.mark.parametrize(
    ("decimal", "expected"),
    [
        (None, [1500, -0.5, inf, inf, inf, None, None]),
        (",", [1500, -0.5, 1234.5, inf, inf, None, None]),
    ],
)
def test_text_is_read_strictly(spark, decimal, expected):
    frame = spark.createDataFrame([(text,) for text in TEXTS], "v string").toDF("net.`pay`")
    source = Input(frame.coalesce(1), "file", "id", Spelling(decimal=decimal))
    assert by_parcels(select(source, {"x": "Net.`Pay`"}, {}))["x"].to_pylist() == expected


def test_a_probability_may_have_a_decimal_comma(spark):
    rows = [(1, 1, text) for text in ("0,875", "1,000", "0.5")]
    frame = spark.createDataFrame(rows, ["primary_id", "secondary_id", "Probability"])
    links = Input(frame, "links", "primary_id")
    pairs = Register(links, links, "sample").pairs(links)
    assert [row.probability for row in pairs.collect()] == [0.875, 1, 0.5]


def test_an_empty_frame_keeps_its_columns(spark):
    assert by_parcels(spark.range(0)).to_pydict() == {"id": []}


def test_the_driver_takes_no_more_than_its_limit(spark):
    assert len(fetch(spark.range(3), 3, "too many")) == 3
    with pytest.raises(LimitError, match="too many"):
        fetch(spark.range(4), 3, "too many")
