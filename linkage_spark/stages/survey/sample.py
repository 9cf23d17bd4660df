"""Brings the sample to the driver, and checks it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from linkage_spark.config.estimate import Analysis, SampleDesign
from linkage_spark.errors import InputError
from linkage_spark.kernel.arrays import to_numpy, whole
from linkage_spark.maths.patterns import Floats
from linkage_spark.maths.survey.design import Design
from linkage_spark.stages.prepare import Input
from linkage_spark.stages.survey.columns import label, numbered, select
from linkage_spark.stages.survey.design import make_design
from linkage_spark.stages.survey.faults import Faults
from linkage_spark.stages.transport import fetch

MAX_UNITS = 5_000_000

_YES, _NO = ["1", "1.0", "true", "t", "yes", "y"], ["0", "0.0", "false", "f", "no", "n"]


@dataclass(frozen=True)
class Sample:
    """Its units are in order of `keys`, so that the order of the input's rows cannot matter."""

    source: Input
    frame: Input | None
    """The whole population, if that is what the primary holds."""
    ids: pa.Array
    keys: pa.Array
    """The ids as text."""
    design: Design
    constants: Floats
    outcomes: dict[str, Floats]
    domains: dict[str, pa.Array]

    def __len__(self) -> int:
        return len(self.keys)


def sampled_rows(primary: Input, design: SampleDesign | None) -> Input:
    if not (design and design.sampled):
        return primary
    is_sampled = F.lower(label(primary, design.sampled)).isin(_YES)
    return replace(primary, frame=primary.frame.where(is_sampled))


def read_sample(primary: Input, analysis: Analysis, plan: SampleDesign) -> Sample:
    source = sampled_rows(primary, plan)
    outcomes, domains = numbered("y", analysis.y), numbered("domain", analysis.domains)
    positive = _given(weight=plan.weight, fpc=plan.fpc, constant=analysis.constants)
    labels = domains | _given(stratum=plan.strata, cluster=plan.cluster)
    own = source.column(source.id)
    table = fetch(
        select(source, outcomes | positive, labels, id=own, key=own.cast("string")),
        MAX_UNITS,
        f"{source.origin} has more than the limit of {MAX_UNITS:,} sample units. If it is the "
        'whole population, name the column that marks the sample in "design.sampled".',
    ).sort_by("key")
    frame = _count_frame(primary, plan, plan.sampled) if plan.sampled else None
    _check(source, table, labels | {"key": source.id}, outcomes, positive)
    return Sample(
        source,
        primary if plan.sampled else None,
        whole(table["id"]),
        whole(table["key"]),
        make_design(source.origin, plan, table, frame),
        to_numpy(table["constant"]) if analysis.constants else np.ones(len(table)),
        {name: to_numpy(table[key]) for key, name in outcomes.items()},
        {name: whole(table[key]) for key, name in domains.items()},
    )


def _given(**columns: str | None) -> dict[str, str]:
    return {key: name for key, name in columns.items() if name}


def _check(
    source: Input,
    table: pa.Table,
    labels: dict[str, str],
    numbers: dict[str, str],
    positive: dict[str, str],
) -> None:
    if len(table) < 2:
        raise InputError(f"{source.origin} has {len(table)} sample unit(s). Estimates need two.")
    faults = Faults(source.origin)
    for key, name in (labels | numbers | positive).items():
        faults.missing(name, table[key].null_count)
    for key, name in (numbers | positive).items():
        faults.unreadable(name, np.isinf(to_numpy(table[key])).sum())
    for key, name in positive.items():
        faults.add(name, (to_numpy(table[key]) <= 0).sum(), "is zero or negative", "Mend those.")
    repeats = pc.sum(pc.equal(table["key"][1:], table["key"][:-1])).as_py()
    faults.add(source.id, repeats, "repeats an id", "Give each unit one row.")
    faults.refuse()


def _count_frame(primary: Input, plan: SampleDesign, sampled: str) -> pa.Table:
    """Each stratum's units and clusters in the population."""
    labels = _given(stratum=plan.strata, cluster=plan.cluster)
    rows = select(primary, {}, labels | {"mark": sampled})
    counts = rows.groupBy(*["stratum"] * bool(plan.strata)).agg(
        F.count("*").alias("units"),
        (F.count_distinct("cluster") if plan.cluster else F.count("*")).alias("clusters"),
        F.count(F.when(~F.lower("mark").isin(_YES + _NO), 1)).alias("unclear"),
        *(F.count(F.when(F.isnull(key), 1)).alias(f"no_{key}") for key in labels),
    )
    table = fetch(counts, MAX_UNITS, f"{primary.origin} has more than {MAX_UNITS:,} strata.")
    faults, way_out = (
        Faults(primary.origin),
        "Write 1 or true for the sample, and 0 or false otherwise.",
    )
    faults.add(sampled, to_numpy(table["unclear"]).sum(), "is neither true nor false", way_out)
    for key, name in labels.items():
        faults.missing(name, to_numpy(table[f"no_{key}"]).sum())
    faults.refuse()
    return table
