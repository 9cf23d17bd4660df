"""Delta tables, by path or by catalog name."""

import re
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.errors import OutputError
from linkage_spark.storage import files
from linkage_spark.storage.faults import SPARK_ERRORS

_OWNER, _RUN = "linkage_spark.output", "linkage_spark.run_id"
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")
_WRITE_ATTEMPTS = 4


def sql_name(table: str) -> str:
    """
    >>> sql_name("main.`linked data`.survey-2020")
    '`main`.`linked data`.`survey-2020`'
    """
    parts = re.findall(r"`((?:[^`]|``)+)`|([^.]+)", table)
    return ".".join(quote(plain or quoted.replace("``", "`")) for quoted, plain in parts)


def path_name(path: str) -> str:
    return f"delta.{quote(path)}"


def latest_version(spark: SparkSession, name: str) -> int:
    return spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0].version


def read_version(spark: SparkSession, name: str, version: int) -> DataFrame:
    return spark.sql(f"SELECT * FROM {name} VERSION AS OF {version:d}")


def table_id(spark: SparkSession, name: str) -> str:
    """Tells a table from one that was dropped and made again with as many versions."""
    return spark.sql(f"DESCRIBE DETAIL {name}").collect()[0].id


def check_ours(spark: SparkSession, name: str, path: str | None, owner: str) -> None:
    """Refuse to replace anything but a table that this output wrote."""
    if not (_has_commits(path) if path else spark.catalog.tableExists(name)):
        return
    try:
        properties = spark.sql(f"DESCRIBE DETAIL {name}").collect()[0].properties or {}
    except SPARK_ERRORS:  # not Delta at all
        properties = {}
    if properties.get(_OWNER) != owner:
        raise OutputError(
            f"{path or name} exists and was not written by this job, so it is left as it is. "
            "Move it, or choose another output."
        )


def _has_commits(path: str) -> bool:
    """False also for the data files that a first write left when it was killed."""
    names = [name for name in files.names_in(path) if not name.startswith(".")]
    log = files.names_in(f"{path}/_delta_log")
    return any(name.endswith(".json") for name in log) or (
        bool(names) and "_delta_log" not in names
    )


def replace(frame: DataFrame, name: str, owner: str, run_id: str) -> int:
    """Replace a table in one commit, and return that commit's version."""
    stamp = f"linkage_spark run {run_id} write {uuid4().hex}"
    writer = frame.writeTo(name).using("delta").option("userMetadata", stamp)
    writer = writer.tableProperty(_OWNER, owner).tableProperty(_RUN, run_id)
    if any(map(_NEEDS_MAPPING.search, frame.columns)):
        writer = writer.tableProperty("delta.columnMapping.mode", "name")
    for attempts_left in reversed(range(_WRITE_ATTEMPTS)):
        try:
            writer.createOrReplace()
            break
        except SPARK_ERRORS as error:  # another run committed first
            if not attempts_left or not re.search("Concurrent|Changed|ALREADY_EXISTS", str(error)):
                raise
    history = frame.sparkSession.sql(f"DESCRIBE HISTORY {name} LIMIT 100")
    return history.where(F.col("userMetadata") == stamp).collect()[0].version
