"""Carries the last published run's outcomes over, for the records that have not changed."""

from pyspark.sql import DataFrame

from linkage_spark.config.job import Secondary
from linkage_spark.config.settings import Method
from linkage_spark.kernel.records import PRIMARY, SIDES
from linkage_spark.maths.model import Model
from linkage_spark.pipeline.checkpoints import digest
from linkage_spark.pipeline.linker import log
from linkage_spark.pipeline.sources import Snapshots, Sources
from linkage_spark.stages import increment
from linkage_spark.stages.decide import Decided
from linkage_spark.stages.listed import match_ids
from linkage_spark.stages.override import forced_pairs
from linkage_spark.storage import outputs
from linkage_spark.storage.manifest import Stored
from linkage_spark.storage.runs import published
from linkage_spark.storage.scratch import Scratch


class Increment:
    def __init__(
        self,
        sources: Sources,
        secondary: Secondary,
        snapshots: Snapshots,
        model: Model,
        scratch: Scratch,
    ) -> None:
        self._sources = sources
        inputs = sources.both(secondary)
        self._primaries, self._secondaries = (
            scratch.keep(increment.digests(inputs[side], secondary.identifiers, side))
            for side in SIDES
        )
        self.basis = digest(
            model,
            sources.overrides(secondary),
            secondary.model_dump(include={*Method.model_fields, "pairs"}),
            [(source.spelling, source.type_of(source.id).json()) for source in inputs.values()],
        )
        manifest = published(sources.output_root)
        self._last = manifest.secondaries.get(secondary.name) if manifest else None
        memory = self._last.memory if self._last else None
        self._memory = memory if memory and memory.basis == self.basis else None
        self.primary = inputs[PRIMARY]
        self.settled: DataFrame | None = None
        self._listed: DataFrame | None = None
        if not (self._last and self._memory):
            log.info("No earlier run has this model and these settings, so every record is linked")
            return
        changed = any(
            snapshot.identity is None or snapshot != self._last.inputs.get(role)
            for role, snapshot in snapshots.items()
            if role != PRIMARY
        )
        settled = increment.settled_records(
            self._open(self._memory.records),
            self._open(self._memory.unlinked),
            self._primaries,
            self._secondaries,
            changed,
        )
        if changed and (pairs := sources.pairs(secondary)):
            self._listed = match_ids(pairs, inputs)
            settled = increment.still_listed(settled, self._listed)
        if overrides := sources.overrides(secondary):
            one_to_one = secondary.decision.assign == "one_to_one"
            forced = forced_pairs(overrides, inputs, one_to_one)
            settled = increment.without_overruled(settled, forced, one_to_one)
        self.settled = scratch.keep(settled)
        self.primary = increment.mark_wanted(self.primary, self.settled)

    def merge(self, new: Decided) -> Decided:
        memory, settled = self._memory, self.settled
        if memory is None or settled is None:
            return new
        # A settled record's other candidates may have left the secondary, or `pairs`, since.
        candidates = self._open(memory.candidates).join(self._secondaries, "secondary_id", "semi")
        if self._listed is not None:
            candidates = increment.still_listed(candidates, self._listed)
        return Decided(
            links=increment.carry_over(new.links, self._open(memory.links), settled),
            candidates=increment.carry_over(new.candidates, candidates, settled),
            unlinked=increment.carry_over(new.unlinked, self._open(memory.unlinked), settled),
            threshold=new.threshold,
        )

    def remember(self, links: DataFrame) -> DataFrame:
        return increment.remember(self._primaries, self._secondaries, links)

    def changes(self, links: DataFrame) -> DataFrame:
        return increment.changes(
            self._open(self._last.links) if self._last else links.limit(0), links
        )

    def _open(self, stored: Stored) -> DataFrame:
        return outputs.open_table(self._sources.spark, self._sources.output_root, stored)
