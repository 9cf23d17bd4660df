"""Sends the model out to the kernel, which keeps the plausible pairs."""

from collections.abc import Sequence

import numpy as np
from pyspark.sql import DataFrame

from linkage_spark.config.settings import Decision
from linkage_spark.errors import FitError
from linkage_spark.kernel.fields import Field
from linkage_spark.kernel.scoring import Scorer
from linkage_spark.maths.model import Model
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import map_buckets, map_parcels
from linkage_spark.stages.prepare import Records
from linkage_spark.stages.routes import plan_routes


def make_scorer(model: Model, fields: Sequence[Field], decision: Decision) -> Scorer:
    scaling = model.score_function()
    calibration = model.calibration if model.has_probabilities else None
    if decision.by == "score":
        return Scorer(fields, scaling, calibration, decision.lower_threshold)
    if not calibration:
        raise FitError(
            f"The fit gives no probabilities: {model.calibration.failure} Add or mend identifiers, "
            'or decide by the scaling score with "decision: {by: score, threshold: ...}".'
        )
    return Scorer(fields, scaling, calibration, np.inf)


def score_blocks(records: Records, census: Census, scorer: Scorer) -> DataFrame:
    router, passes = plan_routes(records, census), len(census.passes)
    routed = map_parcels(records.parcels, router.route_all)
    return map_buckets(routed, router.buckets, lambda bucket: scorer.score_blocks(bucket, passes))
