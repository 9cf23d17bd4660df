"""What each column of a file is like, for suggesting a config."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from linkage_spark.config.columns import quote
from linkage_spark.config.suggestion import ColumnProfile
from linkage_spark.kernel.cleaning.column import Cleaner
from linkage_spark.stages.prepare import as_text, has_text

_SAMPLED_ROWS = 5000


def profile_columns(frame: DataFrame) -> list[ColumnProfile]:
    """From the first rows, except that a would-be id is checked in all of them."""
    fields = [
        f for f in frame.schema if has_text(f.dataType) and not isinstance(f.dataType, T.ArrayType)
    ]
    texts = frame.select(*(as_text(F.col(quote(f.name)), f.dataType) for f in fields))
    texts = texts.toDF(*(f"c{position}" for position in range(len(fields))))
    head = texts.take(_SAMPLED_ROWS)
    columns = [pa.array([row[j] for row in head], pa.string()) for j in range(len(fields))]
    unique = [
        name
        for name, values in zip(texts.columns, columns, strict=True)
        if len(values.drop_null().unique()) == len(head)
    ]
    [counts] = texts.agg(
        F.count("*"), *(F.count_distinct(name).alias(name) for name in unique)
    ).collect()
    profiles = []
    for field, name, values in zip(fields, texts.columns, columns, strict=True):
        cleaned, tally = Cleaner().clean(values)
        filled = max(len(values) - cleaned.null_count, 1)
        _, as_dates = Cleaner("date").clean(values)
        profiles.append(
            ColumnProfile(
                name=field.name,
                is_unique=name in unique and counts[name] == counts[0],
                filled=1 - tally["missing"] / max(len(values), 1),
                values=frozenset(cleaned.drop_null().to_pylist()),
                dates=(as_dates["filled"] - as_dates["invalid"]) / filled,
            )
        )
    return profiles
