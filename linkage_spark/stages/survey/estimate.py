"""Runs every estimator on every outcome and domain."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from linkage_spark.config.estimate import Analysis, Auxiliaries
from linkage_spark.errors import FitError, LimitError
from linkage_spark.kernel.arrays import encode
from linkage_spark.maths.patterns import Flags, Floats
from linkage_spark.maths.survey.estimators import ESTIMATORS, Estimator, HorvitzThompson, build
from linkage_spark.maths.survey.inference import (
    Figure,
    check_consistency,
    pool_figures,
    recommend,
    total_and_mean,
)
from linkage_spark.maths.survey.links import Linked
from linkage_spark.stages.survey.auxiliaries import read_auxiliaries
from linkage_spark.stages.survey.links import Register
from linkage_spark.stages.survey.sample import Sample
from linkage_spark.stages.transport import send

MAX_DOMAINS = 10_000
IMPUTED = "imputed"

_SUFFIXES = ("", "_se", "_lower", "_upper", "_mse")
_FIGURES = [f"{name}{suffix}" for name in ("total", "mean") for suffix in _SUFFIXES]
_SCHEMA = {
    **dict.fromkeys(["variable", "domain_column", "domain", "estimator"], "string"),
    **dict.fromkeys([*_FIGURES, "level", "degrees_of_freedom"], "double"),
    "units": "long",
    **dict.fromkeys(["consistency_wald", "consistency_p"], "double"),
    "recommended": "boolean",
    "reason": "string",
}

Row = dict[str, Any]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimated:
    rows: list[Row]
    weights: dict[str, Floats]


def estimate_outcomes(
    sample: Sample, analysis: Analysis, assistance: Sequence[tuple[Register, Auxiliaries]]
) -> Estimated:
    secondaries = [read_auxiliaries(sample, *each) for each in assistance]
    estimators = _build_all(sample, analysis, secondaries)
    tests = {name: check_consistency(sample.design, each) for name, each in estimators.items()}
    chosen, reason = recommend(tests, all(each.representative for _, each in assistance))
    if not chosen:
        log.warning("No estimator is recommended. %s", reason)
    rows = []
    for variable, y in sample.outcomes.items():
        for place, domain in _domains(sample):
            for name, estimator in estimators.items():
                figures, test = total_and_mean(sample.design, estimator, y, domain), tests[name]
                rows.append(
                    place
                    | _cells(figures, analysis.level)
                    | {"variable": variable, "estimator": name, "recommended": name == chosen}
                    | ({"consistency_wald": test.wald, "consistency_p": test.p} if test else {})
                    | {"reason": reason if name == chosen else None}
                )
    return Estimated(rows, {name: each.weights for name, each in estimators.items()})


def estimate_imputed(
    sample: Sample, level: float, imputations: Iterator[dict[str, Floats]]
) -> list[Row]:
    """The design-weighted estimates from each imputation of the sample's values, pooled."""
    estimator = HorvitzThompson(sample.design)
    found: dict[tuple[str, int], list[tuple[Figure, Figure | None]]] = {}
    for values in imputations:
        for variable, y in values.items():
            for position, (_, domain) in enumerate(_domains(sample)):
                figures = total_and_mean(sample.design, estimator, y, domain)
                found.setdefault((variable, position), []).append(figures)
    places = [place for place, _ in _domains(sample)]
    return [
        places[position]
        | _cells([pool_figures(each) for each in zip(*figures, strict=True)], level)
        | {"variable": variable, "estimator": IMPUTED, "recommended": False}
        for (variable, position), figures in found.items()
    ]


def estimates_table(spark: SparkSession, rows: Sequence[Row]) -> DataFrame:
    schema = ", ".join(f"{name} {kind}" for name, kind in _SCHEMA.items())
    return spark.createDataFrame([tuple(map(row.get, _SCHEMA)) for row in rows], schema).coalesce(1)


def weights_table(sample: Sample, weights: dict[str, Floats]) -> DataFrame:
    source = sample.source
    schema = T.StructType().add("primary_id", source.type_of(source.id))
    for name in weights:
        schema.add(f"{name}_weight", T.DoubleType())
    table = pa.table([sample.ids, *weights.values()], schema.names)
    return send(source.frame.sparkSession, table, schema)


def _build_all(
    sample: Sample, analysis: Analysis, secondaries: Sequence[Linked]
) -> dict[str, Estimator]:
    asked, built = analysis.estimators, {}
    names = [name for name in ESTIMATORS if name in (asked or ESTIMATORS)]
    if not asked and any(each.incident is None for each in secondaries):
        names.remove("pi")
    for name in names if secondaries else ["ht"]:
        try:
            built[name] = build(name, sample.design, sample.constants, secondaries)
        except FitError as error:
            among = "among the units with exactly one link, " * (name == "sub")
            if name == "sub" and not asked:
                log.warning("sub is left out: %s%s.", among, error)
                continue
            raise FitError(
                f'{sample.source.origin}: "{name}" cannot be computed, because {among}{error}. '
                'Change the auxiliaries or the links, or leave it out of "estimators".'
            ) from None
    return built


def _domains(sample: Sample) -> Iterator[tuple[Row, Flags | None]]:
    yield {"units": len(sample)}, None
    for name, column in sample.domains.items():
        codes, values = encode(column)
        if len(values) > MAX_DOMAINS:
            raise LimitError(
                f'{sample.source.origin}: "{name}" makes {len(values):,} domains, over the limit '
                f"of {MAX_DOMAINS:,}. Group its values."
            )
        for value, code in sorted(zip(values.to_pylist(), range(len(values)), strict=True)):
            inside = codes == code
            yield {"domain_column": name, "domain": value, "units": int(np.sum(inside))}, inside


def _cells(figures: Sequence[Figure | None], level: float) -> Row:
    cells: Row = {"level": level}
    for name, figure in zip(("total", "mean"), figures, strict=True):
        if figure:
            values = figure.value, figure.se, *figure.interval(level), figure.mse
            cells |= {name + end: value for end, value in zip(_SUFFIXES, values, strict=True)}
            cells.setdefault("degrees_of_freedom", float(figure.degrees_of_freedom))
    return cells
