"""Writes a result table into a run's folder, and opens any stored table again."""

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from linkage_spark.config.columns import quote
from linkage_spark.config.source import Format
from linkage_spark.storage import delta, paths
from linkage_spark.storage.manifest import Stored

_CSV = {
    "header": "true",
    "escape": '"',
    "multiLine": "true",
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss[.SSSSSS]XXX",
}
_PARQUET = {
    "parquet.enable.dictionary": "false",
    # Rows are in no order, so no reader could skip anything by these.
    "parquet.column.statistics.enabled": "false",
    "parquet.size.statistics.enabled": "false",
}


def write_table(frame: DataFrame, root: str, path: str, kind: Format) -> Stored:
    """`path` is relative to `root`, and must not exist yet."""
    if kind == "csv":
        frame = frame.select(*map(_flatten, frame.schema))
        frame.write.options(**_CSV).csv(paths.join(root, path))
    else:
        # Ids and probabilities do not repeat, and trying a dictionary on them is slow.
        texts = [field.name for field in frame.schema if isinstance(field.dataType, T.StringType)]
        options = {f"parquet.enable.dictionary#{name}": "true" for name in texts}
        frame.write.options(**_PARQUET, **options).parquet(paths.join(root, path))
    return Stored(path=path, format=kind, columns=frame.schema.jsonValue()["fields"])


def open_table(spark: SparkSession, root: str, stored: Stored) -> DataFrame:
    path = paths.join(root, stored.path or "")
    if stored.version is not None:
        name = delta.sql_name(stored.table) if stored.table else delta.path_name(path)
        return delta.read_version(spark, name, stored.version)
    reader = spark.read.schema(T.StructType.fromJson({"fields": stored.columns}))
    return reader.options(**_CSV).csv(path) if stored.format == "csv" else reader.parquet(path)


def _flatten(field: T.StructField) -> Column:
    """CSV has no nested or binary cells."""
    column = F.col(quote(field.name))
    if isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(column).alias(field.name)
    return F.hex(column).alias(field.name) if isinstance(field.dataType, T.BinaryType) else column
