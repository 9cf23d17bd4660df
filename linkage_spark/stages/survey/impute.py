"""Draws each unit's record from its candidates, many times over, in Spark."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from linkage_spark.config.estimate import IMPUTATION_COLUMNS, Imputation
from linkage_spark.errors import FitError, InputError
from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.maths.patterns import Floats
from linkage_spark.stages.prepare import Input
from linkage_spark.stages.survey.columns import is_unreadable, numbered, select
from linkage_spark.stages.survey.draws import Drawer
from linkage_spark.stages.survey.faults import Faults
from linkage_spark.stages.survey.links import Register, count_faults
from linkage_spark.stages.survey.sample import Sample
from linkage_spark.stages.transport import to_arrow

FITTED_ROWS = 20_000
"""The most certain links, and the most records, that the models are fitted on."""


@dataclass(frozen=True)
class Imputed:
    _units: DataFrame
    _drawer: Drawer
    _settings: Imputation
    _ids: list[T.DataType]

    def table(self) -> DataFrame:
        """A row for each unit and imputation."""
        settings, drawer = self._settings, self._drawer
        kinds = [self._ids[0], T.IntegerType(), self._ids[1]]
        kinds += [T.DoubleType()] * len(settings.numeric)
        kinds += [T.StringType()] * len(settings.categorical)
        plain = T.StructType([T.StructField(f"c{j}", kind) for j, kind in enumerate(kinds)])
        names = plain.names

        def draw(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for units in filter(len, batches):
                for number, drawn in enumerate(drawer.draw(pa.Table.from_batches([units])), 1):
                    numbers = pa.array(np.full(len(units), number, np.int32))
                    yield pa.RecordBatch.from_arrays([units["id"], numbers, *drawn], names)

        return self._units.mapInArrow(draw, plain).toDF(*IMPUTATION_COLUMNS, *settings.variables)

    def values(self, sample: Sample) -> Iterator[dict[str, Floats]]:
        """The numeric columns of each imputation in `table`. No event counts as 0."""
        units = to_arrow(self._units.withColumn("key", F.col("id").cast("string")))
        units = units.take(pc.index_in(sample.keys, units["key"].combine_chunks()))
        for _, *columns in self._drawer.draw(units):
            numeric = zip(self._settings.numeric, columns, strict=False)
            yield {name: to_numpy(column.fill_null(0.0)) for name, column in numeric}


def impute(primary: Input, register: Register, settings: Imputation, is_all: bool) -> Imputed:
    """`is_all` says that every link should belong to a unit of this primary."""
    measures = numbered("predictor", settings.predictors)
    groups = numbered("group", settings.categorical_predictors)
    numbers, labels = numbered("number", settings.numeric), numbered("label", settings.categorical)
    source = register.records
    units = select(
        primary, measures, groups, id=primary.column(primary.id), unit=register.unit_key(primary)
    ).withColumn("hash", F.xxhash64(F.col("id").cast("string")))
    records = select(
        source, numbers, labels, record_id=source.column(source.id), record=register.record_key
    ).withColumn("record_hash", F.xxhash64(F.col("record_id").cast("string")))
    pairs = register.pairs(primary)
    _check_rows(primary, units, measures, groups, must_be_present=True)
    _check_rows(source, records, numbers, {}, must_be_present=False)
    pairs = pairs.join(records, "record", "left")
    _check_pairs(primary, register, pairs.join(units.select("unit", "id"), "unit", "left"), is_all)
    candidate = F.struct("record_hash", "probability", "record_id", *numbers, *labels)
    listed = pairs.groupBy("unit").agg(F.collect_list(candidate).alias("candidates"))
    units = units.join(listed, "unit", "left").drop("unit")

    def some(frame: DataFrame, order: str) -> pa.Table:
        return to_arrow(frame.orderBy(order).limit(FITTED_ROWS)).sort_by(order)

    is_promising = F.exists("candidates", lambda each: each["probability"] >= settings.certain)
    promising = some(units.where(is_promising), "hash")
    complete = some(records.dropna(subset=["record_id", *numbers, *labels]), "record_hash")
    try:
        drawer = Drawer(settings, measures | groups, numbers | labels, promising, complete)
    except FitError as error:
        raise FitError(
            f"{primary.origin}: the imputation model cannot be fitted, because {error}. Name "
            'fewer or other columns, or lower "certain".'
        ) from None
    ids = [primary.type_of(primary.id), source.type_of(source.id)]
    return Imputed(units, drawer, settings, ids)


def _check_rows(
    source: Input,
    rows: DataFrame,
    numbers: dict[str, str],
    labels: dict[str, str],
    must_be_present: bool,
) -> None:
    present = (numbers | labels | {"id": source.id}) if must_be_present else {}
    [found] = rows.agg(
        F.count("*").alias("rows"),
        *([F.count_distinct("id").alias("ids")] if must_be_present else []),
        *(F.count(key).alias(key) for key in present),
        *(F.count(F.when(is_unreadable(key), 1)).alias(f"unreadable_{key}") for key in numbers),
    ).collect()
    if not found["rows"]:
        raise InputError(f"{source.origin} has no rows to impute with.")
    faults = Faults(source.origin)
    for key, name in present.items():
        faults.missing(name, found["rows"] - found[key])
    for key, name in numbers.items():
        faults.unreadable(name, found[f"unreadable_{key}"])
    if must_be_present:
        faults.add(source.id, found["id"] - found["ids"], "repeats an id", "Keep one row for each.")
    faults.refuse()


def _check_pairs(primary: Input, register: Register, pairs: DataFrame, is_all: bool) -> None:
    [found] = pairs.agg(
        *count_faults(),
        F.count("*") - F.count_distinct("unit", "record"),
        F.count("*") - F.count("id"),
        F.count("*") - F.count("record_id"),
    ).collect()
    no_unit, no_record, improbable, repeats, unknown_units, unknown_records = found
    register.refuse_faulty(no_unit, no_record, improbable, 0)
    if repeats:
        raise InputError(
            f"{register.links.origin} repeats {repeats:,} link(s), or {register.records.origin} "
            "repeats their ids. Keep one row for each link and each record."
        )
    register.refuse_unknown("primary_id", primary, unknown_units * is_all)
    register.refuse_unknown("secondary_id", register.records, unknown_records)
