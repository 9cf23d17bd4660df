"""One primary and one secondary, from DataFrames to decided pairs."""

import logging
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from linkage_spark.config.settings import Method, format_key, parse_key
from linkage_spark.errors import LimitError
from linkage_spark.kernel.fields import Field
from linkage_spark.kernel.keys import Pass
from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.maths.evaluation import Evaluation
from linkage_spark.maths.model import Model
from linkage_spark.maths.summary import PassProfile, Profile
from linkage_spark.pipeline.forecast import Forecast, as_yaml
from linkage_spark.stages import increment
from linkage_spark.stages.blocking import automatic_passes
from linkage_spark.stages.census import Census, take_census
from linkage_spark.stages.count import count_pairs, tally_plan
from linkage_spark.stages.decide import Decided, decide
from linkage_spark.stages.draw import draw_missing
from linkage_spark.stages.evaluate import inspect, measure
from linkage_spark.stages.fields import check_model, make_fields, scaling_terms
from linkage_spark.stages.fit import fit_model
from linkage_spark.stages.listed import ID_COLUMNS, score_listed, typed_pairs
from linkage_spark.stages.override import Overrides, apply_overrides
from linkage_spark.stages.pair_counts import PairCounts
from linkage_spark.stages.prepare import Input, Records, prepare
from linkage_spark.stages.score import make_scorer, score_blocks
from linkage_spark.storage import files
from linkage_spark.storage.scratch import Scratch

log = logging.getLogger("linkage_spark")

# The settings that a step, and those before it, do not depend on.
_READ_AFTER_FITTING = {"by", "threshold", "review"}
_READ_AFTER_COUNTING = _READ_AFTER_FITTING | {"assign", "weight"}
_READ_AFTER_CENSUS = _READ_AFTER_COUNTING | {"levels", "options", "nicknames", "combine", "fit"}
_READ_AFTER_CLEANING = _READ_AFTER_CENSUS | {"blocking", "max_pairs"}


def load_fields(method: Method) -> list[Field]:
    tables = {each.nicknames for each in method.identifiers if each.nicknames}
    fields = make_fields(method.identifiers, {path: files.read_rows(path) for path in tables})
    scaling_terms(method, fields)  # refuses too large a combination before any long work
    return fields


class Linker:
    """Does each step when it is first needed, and only once."""

    def __init__(
        self,
        inputs: dict[str, Input],
        method: Method,
        scratch: Scratch,
        model: Model | None = None,
        fields: list[Field] | None = None,
    ) -> None:
        """`fields` are those of `load_fields`, if the caller has them already."""
        self.inputs, self.method, self.scratch = inputs, method, scratch
        self.fields = fields or load_fields(method)
        self._saved = model
        if model:
            check_model(model, method, self.fields)

    @cached_property
    def records(self) -> Records:
        log.info("Cleaning records")
        return prepare(self.inputs, self.method.identifiers, self.scratch.keep)

    @cached_property
    def passes(self) -> list[Pass]:
        names = self.method.names
        given = self.method.blocking or (self._saved.blocking if self._saved else None)
        if given:
            return [tuple(parse_key(key, names) for key in keys) for keys in given]
        passes = automatic_passes(self.records, self.method)
        log.info("Chose passes. To pin them, write: blocking: %s", as_yaml(self._keys(passes)))
        return passes

    @cached_property
    def census(self) -> Census:
        records, passes = self.records, self.passes
        log.info("Counting blocking keys")
        counts = self._saved.counts if self._saved else None
        fitted_on = counts.primary_records + counts.secondary_records if counts else 0
        return take_census(records, passes, len(self.fields), fitted_on)

    @cached_property
    def counts(self) -> tuple[PairCounts, PairCounts | None]:
        """Of the records as they are and, if asked for, with their missing values drawn."""
        self._check_budget()
        log.info("Fitting the weights")
        counted = count_pairs(self.records, self.census, self.fields, self.method)
        if self.method.fit.missing != "draw":
            return counted, None
        drawn = draw_missing(self.records, self.method.fit, self.scratch.keep)
        census = take_census(drawn, self.passes, len(self.fields))
        return counted, count_pairs(drawn, census, self.fields, self.method)

    @cached_property
    def model(self) -> Model:
        if self._saved:
            return self._saved
        counted, drawn = self.counts
        model = fit_model(self.records, self.census, self.fields, self.method, counted, drawn)
        for diagnostic in model.diagnostics:
            log.warning("%s", diagnostic)
        return model

    def borrow(self, other: "Linker") -> bool:
        """Take over the steps that another method on the same inputs would do alike.

        Returns whether the pair counts were among them.
        """
        changed = self.method.differences(other.method)
        if changed <= _READ_AFTER_CLEANING:
            self.records = other.records
        if changed <= _READ_AFTER_CENSUS:
            self.passes, self.census = other.passes, other.census
        if changed <= _READ_AFTER_COUNTING:
            self.counts = other.counts
            if changed <= _READ_AFTER_FITTING:
                self.model = other.model
            return True
        if changed <= _READ_AFTER_COUNTING | {"combine"} and other.counts[0].patterns:
            plan, (counted, drawn) = tally_plan(self.method, self.fields), other.counts
            self.counts = counted.retabulated(plan), drawn.retabulated(plan) if drawn else None
            return True
        return False

    def forecast(self) -> Forecast:
        return Forecast(
            records=[
                (source.origin, self.records.size(side)) for side, source in self.inputs.items()
            ],
            keys=self._keys(self.passes),
            passes=self.census.forecasts,
            budget=self.method.pair_budget(self.records.total),
        )

    def profile(self) -> Profile:
        columns = zip(self.method.names, *self.records.findings.values(), strict=True)
        return Profile(
            records=(self.records.size(PRIMARY), self.records.size(SECONDARY)),
            missing={name: (a.tally["missing"], b.tally["missing"]) for name, a, b in columns},
            passes=[
                PassProfile(keys=keys, pairs=each.pairs, without_key=each.without_key)
                for keys, each in zip(self._keys(self.passes), self.census.forecasts, strict=True)
            ],
        )

    def link(
        self,
        pairs: Input | None = None,
        settled: DataFrame | None = None,
        overrides: Overrides | None = None,
    ) -> Decided:
        """Score the listed `pairs`, or else the blocked ones. `settled` links stay as they are."""
        decision = self.method.decision
        scorer = make_scorer(self.model, self.fields, decision)
        if pairs:
            log.info("Scoring the listed pairs")
            listed = typed_pairs(pairs, self.inputs)
            if settled is not None:
                listed = listed.join(settled, "primary_id", "left_anti")
            scored = score_listed(listed, self.records, self.census, scorer)
        else:
            self._check_budget()
            log.info("Scoring up to %s pairs", f"{self.census.pairs:,}")
            scored = score_blocks(self.records, self.census, scorer)
        one_to_one = decision.assign == "one_to_one"
        if overrides:
            scored = apply_overrides(
                scored, overrides, self.records, self.census, scorer, one_to_one
            )
        if settled is not None and one_to_one:
            scored = scored.union(increment.reservations(settled))
        return decide(scored, self.records, self.model, decision, self.scratch.keep)

    def evaluate(
        self, truth: DataFrame, candidates: DataFrame, threshold: float, pairs: Input | None
    ) -> Evaluation:
        """`truth` has typed ids. `pairs` are those that the linkage was given, if any."""
        inspected = inspect(truth, self.records, self.fields, self.passes)
        log.info("Comparing with the truth")
        if pairs:
            listed = typed_pairs(pairs, self.inputs).withColumn("blocked", F.lit(True))
            inspected = inspected.drop("blocked").join(listed, ID_COLUMNS, "left")
        by = self.method.decision.measure
        return measure(self.scratch.keep(inspected), candidates, self.method.names, by, threshold)

    def _check_budget(self) -> None:
        forecast = self.forecast()
        if forecast.over_budget:
            raise LimitError(str(forecast))

    def _keys(self, passes: list[Pass]) -> list[list[str]]:
        return [[format_key(part, self.method.names) for part in parts] for parts in passes]
