"""Brings the sample to the driver, checks it, and works out its design."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from linkage_spark.config.estimate import Analysis, SampleDesign
from linkage_spark.errors import FitError, InputError
from linkage_spark.kernel.arrays import encode, to_numpy, whole
from linkage_spark.maths.survey.design import Design, Floats
from linkage_spark.stages.prepare import Input
from linkage_spark.stages.survey.columns import Faults, label, numbered, select
from linkage_spark.stages.survey.transport import fetch

MAX_UNITS = 5_000_000

_YES, _NO = ["1", "1.0", "true", "t", "yes", "y"], ["0", "0.0", "false", "f", "no", "n"]
log = logging.getLogger(__name__)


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
        _design(source, plan, table, frame),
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
    faults = Faults(source)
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
    faults, way_out = Faults(primary), "Write 1 or true for the sample, and 0 or false otherwise."
    faults.add(sampled, to_numpy(table["unclear"]).sum(), "is neither true nor false", way_out)
    for key, name in labels.items():
        faults.missing(name, to_numpy(table[f"no_{key}"]).sum())
    faults.refuse()
    return table


def _design(source: Input, plan: SampleDesign, table: pa.Table, frame: pa.Table | None) -> Design:
    units = len(table)
    of_unit, names = encode(table["stratum"]) if plan.strata else (np.zeros(units, np.intp), None)
    within = encode(table["cluster"])[0] if plan.cluster else np.arange(units)
    # Clusters are often numbered afresh in each stratum.
    distinct, cluster = np.unique(of_unit * units + within, return_inverse=True)
    stratum = distinct // units
    drawn, size = np.bincount(stratum), float(plan.population_size or 0)
    if frame is not None:
        frame = _align(source, plan, frame, names, len(drawn))
        size = float(to_numpy(frame["units"]).sum())
    if plan.fpc:
        fraction = _stated_fraction(source, plan.fpc, to_numpy(table["fpc"]), of_unit, drawn)
        size = size or (0 if plan.cluster else float((drawn / fraction).sum()))
    elif frame is not None:
        fraction = drawn / to_numpy(frame["clusters"])
    else:
        fraction = drawn / size if size and not (plan.strata or plan.cluster) else drawn * 0.0
    weights = to_numpy(table["weight"]) if plan.weight else 1 / fraction[of_unit]
    if 0 < size < units:
        raise InputError(
            f'{source.origin} has {units:,} units, more than "design.population_size". Raise it.'
        )
    if size and not 2 / 3 < weights.sum() / size < 3 / 2:
        log.warning(
            "The design weights sum to %.3g times the population's size, and ht's totals with "
            "them. They should be the inverses of the inclusion probabilities.",
            weights.sum() / size,
        )
    try:
        return Design(weights, cluster, stratum, fraction, size or None)
    except FitError as error:
        way_out = "Merge each with a similar stratum or, if it was taken whole, give it an fpc of 1"
        raise InputError(
            f'{source.origin}: by "{plan.strata or plan.cluster}", {error}, so their variance is '
            f"unknown. {way_out}."
        ) from None


def _align(
    source: Input, plan: SampleDesign, frame: pa.Table, names: pa.Array | None, strata: int
) -> pa.Table:
    """The frame's counts, in the order of the sample's strata."""
    if len(frame) > strata:
        raise InputError(
            f'{source.origin}: {len(frame) - strata:,} of the strata in "{plan.strata}" have no '
            "sample units. Merge each with a similar stratum."
        )
    counted = to_numpy(frame["units"]).sum()
    if plan.population_size not in (None, counted):
        raise InputError(
            f'{source.origin} has {counted:,} rows, which is not "design.population_size". With '
            '"sampled" it should hold the whole population: mend it, or remove the size.'
        )
    return frame if names is None else frame.take(pc.index_in(names, whole(frame["stratum"])))


def _stated_fraction(
    source: Input, name: str, stated: Floats, stratum: np.ndarray, drawn: np.ndarray
) -> Floats:
    """As in R's survey, a value up to 1 is a fraction and a larger one is a count."""
    lowest = np.full(len(drawn), np.inf)
    np.minimum.at(lowest, stratum, stated)
    fraction = np.where(lowest <= 1, lowest, drawn / lowest)
    faults, way_out = Faults(source), "Give each stratum's population size or sampling fraction."
    faults.add(name, (stated != lowest[stratum]).sum(), "varies within a stratum", way_out)
    faults.add(name, (fraction[stratum] > 1).sum(), "is less than the number drawn", way_out)
    faults.refuse()
    return fraction
