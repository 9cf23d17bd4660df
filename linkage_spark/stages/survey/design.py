"""Works out a sample's design from its columns."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.config.estimate import SampleDesign
from linkage_spark.errors import FitError, InputError
from linkage_spark.kernel.arrays import encode, to_numpy, whole
from linkage_spark.maths.patterns import Floats
from linkage_spark.maths.survey.design import Design
from linkage_spark.stages.survey.faults import Faults

log = logging.getLogger(__name__)


def make_design(origin: str, plan: SampleDesign, table: pa.Table, frame: pa.Table | None) -> Design:
    """`table` has the sample's `weight`, `stratum`, `cluster` and `fpc`, where the plan names them.

    `frame` has each `stratum` of the population, with its numbers of `units` and `clusters`.
    """
    units = len(table)
    of_unit, names = encode(table["stratum"]) if plan.strata else (np.zeros(units, np.intp), None)
    within = encode(table["cluster"])[0] if plan.cluster else np.arange(units)
    # Clusters are often numbered afresh in each stratum.
    distinct, cluster = np.unique(of_unit * units + within, return_inverse=True)
    stratum = distinct // units
    drawn, size = np.bincount(stratum), float(plan.population_size or 0)
    if frame is not None:
        frame = _align(origin, plan, frame, names, len(drawn))
        size = float(to_numpy(frame["units"]).sum())
    if plan.fpc:
        fraction = _stated_fraction(origin, plan.fpc, to_numpy(table["fpc"]), of_unit, drawn)
        size = size or (0 if plan.cluster else float((drawn / fraction).sum()))
    elif frame is not None:
        fraction = drawn / to_numpy(frame["clusters"])
    else:
        is_simple = size and not (plan.strata or plan.cluster)
        fraction = np.full(len(drawn), units / size if is_simple else 0.0)
    weights = to_numpy(table["weight"]) if plan.weight else 1 / fraction[of_unit]
    if 0 < size < units:
        raise InputError(
            f'{origin} has {units:,} units, more than "design.population_size". Raise it.'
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
            f'{origin}: by "{plan.strata or plan.cluster}", {error}, so their variance is '
            f"unknown. {way_out}."
        ) from None


def _align(
    origin: str, plan: SampleDesign, frame: pa.Table, names: pa.Array | None, strata: int
) -> pa.Table:
    """The frame's counts, in the order of the sample's strata."""
    if len(frame) > strata:
        raise InputError(
            f'{origin}: {len(frame) - strata:,} of the strata in "{plan.strata}" have no '
            "sample units. Merge each with a similar stratum."
        )
    counted = to_numpy(frame["units"]).sum()
    if plan.population_size not in (None, counted):
        raise InputError(
            f'{origin} has {counted:,} rows, which is not "design.population_size". With '
            '"sampled" it should hold the whole population: mend it, or remove the size.'
        )
    return frame if names is None else frame.take(pc.index_in(names, whole(frame["stratum"])))


def _stated_fraction(
    origin: str, name: str, stated: Floats, stratum: np.ndarray, drawn: np.ndarray
) -> Floats:
    """As in R's survey, a value up to 1 is a fraction and a larger one is a count."""
    lowest = np.full(len(drawn), np.inf)
    np.minimum.at(lowest, stratum, stated)
    fraction = np.where(lowest <= 1, lowest, drawn / lowest)
    faults, way_out = Faults(origin), "Give each stratum's population size or sampling fraction."
    faults.add(name, (stated != lowest[stratum]).sum(), "varies within a stratum", way_out)
    faults.add(name, (fraction[stratum] > 1).sum(), "is less than the number drawn", way_out)
    faults.refuse()
    return fraction
