"""From pair counts to a model, on the driver."""

from collections.abc import Sequence

import numpy as np

from linkage_spark.config.settings import Method, format_key
from linkage_spark.errors import FitError
from linkage_spark.kernel.fields import Field
from linkage_spark.kernel.fitting import Stratum
from linkage_spark.kernel.records import PRIMARY, SECONDARY, SIDES
from linkage_spark.maths.calibration import calibrate
from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.model import Counts, Diagnostic, Model, PatternCount, Scaling
from linkage_spark.maths.patterns import MISSING, Floats
from linkage_spark.maths.scaling import fit_scaling, scaling_scores
from linkage_spark.stages.census import Census
from linkage_spark.stages.count import PairCounts, count_pairs
from linkage_spark.stages.fields import describe_fields
from linkage_spark.stages.prepare import Records


def fit_model(records: Records, census: Census, fields: Sequence[Field], method: Method) -> Model:
    _check_pairs_exist(records, census)
    counted = count_pairs(records, census, fields, method.fit)
    primary, secondary = map(records.size, SIDES)
    multipliers = stratum_multipliers(counted, primary, secondary, method.fit.counts)
    counts = _combine(counted, multipliers)
    scaling = fit_scaling(counts, [identifier.weight for identifier in method.identifiers])
    all_pairs = stratum_multipliers(counted, primary, secondary, "blocked_and_sample")
    calibration = calibrate(
        counted.candidates,
        counted.decoys,
        scaling_scores(scaling.weights, counted.candidates.states),
        _combine(counted, all_pairs).margins(),
        method.names,
        primary,
        secondary,
        method.decision.assign == "one_to_one",
    )
    compared = {stratum: round(table.pairs) for stratum, table in counted.tables.items()}
    diagnostics = [
        Diagnostic(identifier=method.names[j], message=m) for j, m in scaling.diagnostics
    ]
    return Model(
        identifiers=describe_fields(method.identifiers, fields),
        blocking=[[format_key(part, method.names) for part in parts] for parts in census.passes],
        scaling=Scaling(weights=_by_name(method.names, scaling.weights)),
        counts=Counts(
            method=method.fit.counts,
            primary_records=primary,
            secondary_records=secondary,
            fitted_records=counted.fitted_records,
            blocked_pairs=compared[Stratum.BLOCKED],
            sampled_pairs=compared[Stratum.RANDOM_BLOCKED] + compared[Stratum.RANDOM_UNBLOCKED],
            pairs=counts.pairs,
            states=_by_name(method.names, counts.margins()),
            table=counts.table.tolist(),
            patterns=_list_patterns(counted, multipliers),
        ),
        calibration=calibration,
        diagnostics=[*records.diagnostics(), *diagnostics],
    )


def stratum_multipliers(
    counted: PairCounts, primary: int, secondary: int, method: str
) -> dict[Stratum, float]:
    """How many pairs each compared pair stands for."""
    pairs = {stratum: table.pairs for stratum, table in counted.tables.items()}
    if method == "sample":
        sampled = [Stratum.RANDOM_BLOCKED, Stratum.RANDOM_UNBLOCKED]
        return dict.fromkeys(
            sampled, primary * secondary / max(sum(map(pairs.__getitem__, sampled)), 1)
        )
    blocked = {Stratum.BLOCKED: primary / counted.fitted_records}
    if method == "blocked":
        return blocked
    unblocked = primary * secondary - blocked[Stratum.BLOCKED] * pairs[Stratum.BLOCKED]
    return blocked | {Stratum.RANDOM_UNBLOCKED: unblocked / max(pairs[Stratum.RANDOM_UNBLOCKED], 1)}


def _check_pairs_exist(records: Records, census: Census) -> None:
    for side in (PRIMARY, SECONDARY):
        if not records.size(side):
            raise FitError(
                f"{records.inputs[side].origin} has no records, so nothing can be fitted."
            )
    if not census.pairs:
        raise FitError(
            "No primary record shares a blocking key with a secondary record, so there are no "
            'pairs to fit. Check that both files code the keys alike, or loosen "blocking".'
        )


def _combine(counted: PairCounts, multipliers: dict[Stratum, float]) -> StateCounts:
    tables = [counted.tables[stratum].table * times for stratum, times in multipliers.items()]
    return StateCounts(np.sum(tables, axis=0), counted.tables[Stratum.BLOCKED].sizes)


def _list_patterns(
    counted: PairCounts, multipliers: dict[Stratum, float]
) -> list[PatternCount] | None:
    if counted.patterns is None:
        return None
    counts = np.sum([counted.patterns[each] * times for each, times in multipliers.items()], axis=0)
    shape = [size + 1 for size in counted.tables[Stratum.BLOCKED].sizes]
    counts = counts.reshape(shape)
    return [
        PatternCount(states=[None if state == MISSING else state for state in states], count=count)
        for states, count in zip(
            (np.argwhere(counts) - 1).tolist(), counts[counts != 0].tolist(), strict=True
        )
    ]


def _by_name(names: list[str], arrays: list[Floats]) -> dict[str, list[float]]:
    return {name: array.tolist() for name, array in zip(names, arrays, strict=True)}
