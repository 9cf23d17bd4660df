"""Small generated jobs, and ways to look at their results."""

import yaml
from pyarrow import csv, parquet

from linkage_spark import load_config
from linkage_spark.synthetic import make_registries

IDENTIFIERS = [
    {"name": "first_name", "kind": "name"},
    {"name": "surname", "kind": "name"},
    {"name": "dob", "kind": "date"},
    {"name": "postcode", "kind": "postcode"},
    {"name": "sex", "kind": "sex"},
]
METHOD = {
    "identifiers": IDENTIFIERS,
    "blocking": [["dob"], ["postcode"], ["surname:phonetic"]],
    "fit": {"sample_pairs": 50_000},
}
SURVEY, REGISTER = make_registries(600, 900, seed=5)


def frame(spark, table):
    return spark.createDataFrame(table.to_pylist(), _spark_schema(table))


def _spark_schema(table):
    kinds = {"int64": "long", "double": "double", "string": "string", "date32[day]": "date"}
    return ", ".join(f"`{field.name}` {kinds[str(field.type)]}" for field in table.schema)


def rows(frame, *columns):
    return sorted(map(tuple, (frame.select(*columns) if columns else frame).collect()), key=repr)


def write_source(folder, name, table, suffix="parquet"):
    path = folder / f"{name}.{suffix}"
    (csv.write_csv if suffix == "csv" else parquet.write_table)(table, path)
    return {"name": name, "path": str(path), "id": "id"}


def write_config(folder, primary, secondaries, **output):
    job = {
        "primary": primary,
        "secondaries": secondaries,
        "output": {"path": str(folder / "out")} | output,
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def write_job(folder, secondary=None, suffix="parquet", **output):
    survey = write_source(folder, "survey", SURVEY, suffix)
    register = write_source(folder, "register", REGISTER, suffix)
    return write_config(folder, survey, [register | METHOD | (secondary or {})], **output)


def make_job(folder, secondary=None, suffix="parquet", **output):
    return load_config(write_job(folder, secondary, suffix, **output))


def true_pairs(survey=SURVEY, register=REGISTER):
    joined = survey.select(["id", "person"]).join(
        register.select(["id", "person"]), "person", join_type="inner", right_suffix="_r"
    )
    return {(row["id"], row["id_r"]) for row in joined.to_pylist()}


def f1(links, truth):
    return 2 * len(set(links) & truth) / (len(links) + len(truth))
