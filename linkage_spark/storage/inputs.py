"""Opens an input, pinned to the state that it is in now or to one recorded earlier."""

import posixpath
import re
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from linkage_spark.config.source import Format, Table
from linkage_spark.errors import InputError
from linkage_spark.maths.value import Value
from linkage_spark.storage import delta, files, paths
from linkage_spark.storage.csv_reader import read_csv
from linkage_spark.storage.faults import OVERSIZED, SPARK_ERRORS, first_line, is_oversized

_SUFFIXES: dict[Format, str] = {
    "csv": r"\.(csv|tsv|txt|psv)(\.(gz|bz2))?$",
    "parquet": r"\.(parquet|pq)$",
    "delta": r"\.delta$|^_delta_log$",
}


class Snapshot(Value):
    """What was read."""

    path: str | None = None
    table: str | None = None
    format: Format | None = None
    version: int | None = None
    files: int | None = None
    identity: str | None = None
    """A Delta table's id, or a hash of the files' names, sizes and times. None if unknowable."""


def guess_format(table: Table) -> Format | None:
    """From the config, the path's ending, or the names in a local folder."""
    if table.format or not table.path:
        return table.format
    names = [table.path.rstrip("/")]
    if paths.is_local(table.path):
        names += files.names_in(paths.local_path(table.path))
    if "_delta_log" in names:
        return "delta"
    matches = (
        kind for name in names for kind, end in _SUFFIXES.items() if re.search(end, name.lower())
    )
    return next(matches, None)


def pin(
    spark: SparkSession, table: Table, resolve: paths.Resolver, earlier: Snapshot | None = None
) -> Snapshot:
    """The input's present state. A Delta table keeps the version of an `earlier` snapshot."""
    path, kind = resolve(table.path) if table.path else None, guess_format(table)
    try:
        if path and kind != "delta":
            snapshot = _pin_files(spark, table, path, kind)
        else:
            snapshot = _pin_table(spark, table, path)
    except SPARK_ERRORS as error:
        raise _unreadable(table, error) from None
    if table.version is not None:
        if snapshot.version is None:
            raise InputError(f'{table.location} is not a Delta table, so it has no "version".')
        return snapshot.model_copy(update={"version": table.version})
    if earlier and snapshot.version is not None and earlier.identity == snapshot.identity:
        return earlier
    return snapshot


def _pin_files(spark: SparkSession, table: Table, path: str, kind: Format | None) -> Snapshot:
    listing = spark.read.format("binaryFile").load(path)  # only the listing: no content is read
    marks = listing.select(F.xxhash64("path", "length", "modificationTime").alias("mark"))
    [found] = marks.coalesce(1).agg(F.count("*"), F.bit_xor("mark")).collect()
    if not found[0] and posixpath.basename(path).startswith(("_", ".")):
        raise InputError(
            f"{table.location}: Spark skips names that start with _ or a dot. Rename it."
        )
    if not found[0]:
        raise InputError(f"{table.location} is empty.")
    if not kind and re.search(r"\.(xls[xmb]?|ods)$", path.lower()):
        raise InputError(f"{table.location} is a workbook. Save it as CSV in UTF-8.")
    if not kind:
        raise InputError(f'{table.location}: set "format" to csv, parquet or delta for this file.')
    return Snapshot(path=path, format=kind, files=found[0], identity=f"{found[1] % 2**64:016x}")


def _pin_table(spark: SparkSession, table: Table, path: str | None) -> Snapshot:
    name = delta.path_name(path) if path else delta.sql_name(table.location)
    try:
        version, identity = delta.latest_version(spark, name), delta.table_id(spark, name)
    except SPARK_ERRORS:
        if path or not spark.catalog.tableExists(name):
            raise
        return Snapshot(table=table.table)  # a view, or a table in another format
    return Snapshot(
        path=path, table=table.table, format="delta", version=version, identity=identity
    )


def read(spark: SparkSession, table: Table, snapshot: Snapshot, wanted: Sequence[str]) -> DataFrame:
    """`wanted` names the columns that the job needs, which settles how a CSV file is laid out."""
    path = snapshot.path
    name = delta.path_name(path) if path else delta.sql_name(table.location)
    try:
        if snapshot.version is not None:
            return delta.read_version(spark, name, snapshot.version)
        if not path:
            return spark.table(name)
        if snapshot.format == "csv":
            return read_csv(spark, path, table, wanted, snapshot.files or 1)
        return spark.read.parquet(path, mergeSchema=(snapshot.files or 1) > 1)
    except SPARK_ERRORS as error:
        raise _unreadable(table, error) from None


def _unreadable(table: Table, error: Exception) -> InputError:
    text = str(error)
    if is_oversized(error):
        return InputError(f"{table.location} {OVERSIZED}")
    if re.search("PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|PATH_DOES_NOT_EXIST", text):
        way_out = "Check its path or name in the config."
        if re.search(r"[\[{]", table.path or ""):
            way_out = "Brackets in a path make a pattern: if they are part of a name, rename it."
        return InputError(f"{table.location} does not exist. {way_out}")
    if re.search("not a Parquet file|CANNOT_READ_FILE_FOOTER", text):
        return InputError(f'{table.location} is damaged or is not Parquet. Check its "format".')
    return InputError(f"Cannot read {table.location}: {first_line(error)}")
