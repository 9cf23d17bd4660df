"""Combined identifiers, random draws, the bootstrap, overrides and sensitivity."""

from collections import Counter
from contextlib import closing

import pytest
from pyspark.sql import functions as F

import linkage_spark
from linkage_spark.config.settings import Method
from linkage_spark.config.source import Spelling
from linkage_spark.kernel.records import PRIMARY, SIDES
from linkage_spark.pipeline.linker import Linker
from linkage_spark.stages.draw import draw_missing, pools_within_groups
from linkage_spark.stages.listed import cleaned_rows
from linkage_spark.stages.override import Overrides
from linkage_spark.stages.prepare import Input
from linkage_spark.storage.scratch import Scratch
from tests.jobs import METHOD, REGISTER, SURVEY, frame, make_job, rows

IDS = ["primary_id", "secondary_id"]


def make_linker(frames, method, scratch, model=None):
    inputs = {
        side: Input(each, side, "id", Spelling()) for side, each in zip(SIDES, frames, strict=True)
    }
    return Linker(inputs, Method.parse(method, "method"), scratch, model)


@pytest.fixture(scope="module")
def linker(spark):
    method = METHOD | {"combine": [["first_name", "sex"]], "fit": METHOD["fit"] | {"bootstrap": 40}}
    with closing(Scratch()) as scratch:
        yield make_linker([frame(spark, SURVEY), frame(spark, REGISTER)], method, scratch)


@pytest.fixture(scope="module")
def decided(linker):
    return linker.link()


def test_a_combined_identifier_scores_as_one(linker, decided):
    weights = linker.model.scaling.weights
    assert list(weights) == ["surname", "dob", "postcode", "first_name+sex"]
    assert linker.model.scaling.states["first_name+sex"][-2] == "equal, different"
    for row in decided.candidates.collect():
        states = {name: row[f"{name}_state"] or 0 for name in linker.method.names}
        states["first_name+sex"] = 2 * states["first_name"] + states["sex"]
        assert row.score == pytest.approx(sum(weights[name][states[name]] for name in weights))


def test_bootstrap_intervals_surround_the_weights(linker):
    scaling = linker.model.scaling
    for name, weights in scaling.weights.items():
        low, high = scaling.intervals[name][-1]
        assert low < weights[-1] < high


def test_overrides_force_and_forbid_links(linker, decided):
    links = dict(rows(decided.links.where("score = 100"), *IDS))
    (a, a_link), (b, b_link), (c, c_link) = list(links.items())[:3]
    overrides = Overrides(
        "sheet",
        [(str(a), str(b_link)), ("gone", "-1"), *[(str(c), n) for n in "12"]],
        [(str(c), str(c_link))],
    )
    after = linker.link(overrides=overrides)
    assert rows(after.links.where("overridden"), *IDS, "probability") == [(a, b_link, 1.0)]
    assert not {(a, a_link), (b, b_link), (c, c_link)} & set(rows(after.links, *IDS))
    statuses = dict(rows(after.unlinked))
    assert (statuses[b], statuses[c]) == ("taken", "below_threshold") and a not in statuses


def test_overrides_find_ids_that_are_doubles(spark, linker, decided):
    (a, _), (b, b_link), (c, c_link) = rows(decided.links.where("score = 100"), *IDS)[:3]
    frames = [
        frame(spark, each).withColumn("id", F.expr("double(id)")) for each in (SURVEY, REGISTER)
    ]
    overrides = Overrides("sheet", [(f"{a}.0", f"{b_link}.0")], [(f"{c}.0", f"{c_link}.0")])
    with closing(Scratch()) as scratch:
        doubles = make_linker(frames, linker.method, scratch, linker.model)
        links = doubles.link(overrides=overrides).links
        assert rows(links.where(F.col("primary_id").isin(a, b, c)), *IDS) == [(a, b_link)]


def test_draws_follow_their_group_whatever_the_partitions(spark):
    values = {"a": ["x", "x", "x", "y", None], "b": ["z", None]}
    records = [(group, value) for group in values for value in values[group] * 200]
    file = spark.createDataFrame(
        [(n, *record) for n, record in enumerate(records)], "id int, g string, v string"
    )
    method = {"identifiers": [{"name": "v"}], "fit": {"missing": "draw", "draw_given": "g"}}
    drawn = []
    with closing(Scratch()) as scratch:
        for each in (file, file.repartition(3)):
            linker = make_linker([each, file.limit(1)], method, scratch)
            filled = draw_missing(linker.records, linker.method.fit, scratch.keep)
            drawn.append(dict(rows(cleaned_rows(filled, PRIMARY))))
    assert drawn[0] == drawn[1]
    assert all(drawn[0][n] == value for n, (_, value) in enumerate(records) if value)
    counts = Counter((group, drawn[0][n]) for n, (group, value) in enumerate(records) if not value)
    assert counts["b", "z"] == 200 and counts["a", "x"] + counts["a", "y"] == 200
    assert counts["a", "x"] == pytest.approx(150, abs=25)


def test_only_large_groups_are_split_for_the_draw(spark):
    sex = "CASE WHEN id < 210000 THEN 'f' WHEN id < 210500 THEN 'x' END AS sex"
    groups = spark.range(330_500).select("id", F.struct(F.expr(sex)).alias("group"))
    pools = pools_within_groups(groups, "id", 330_500, seed=0).groupBy("pool").count().collect()
    for value, sizes in {"f": [70_000] * 3, "x": [500], None: [60_000] * 2}.items():
        found = [size for pool, size in pools if pool.group.sex == value]
        assert found == pytest.approx(sizes, rel=0.02) and sum(found) == sum(sizes)


def test_sensitivity_reuses_counts_and_equals_a_fresh_linkage(spark, linker, decided, tmp_path):
    config = make_job(tmp_path)
    [(base, *variants)] = linkage_spark.sensitivity(spark, config).values()
    assert [each.reused_counts for each in variants] == [False] * 2 + [True] * 4 + [False]
    assert all(each.links == base.links + each.added - each.removed for each in variants)
    lower, higher, swapped = variants[-3:]
    assert lower.removed == higher.added == 0 and higher.removed > 0
    assert swapped.added + swapped.removed < base.links / 20

    [(_, combined)] = linkage_spark.sensitivity(
        spark, config, ["combine=[[first_name, sex]]"]
    ).values()
    assert combined.reused_counts and combined.links == decided.links.count()
    assert combined.weights == linker.model.scaling.weights
