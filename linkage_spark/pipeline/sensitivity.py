"""How the weights and links change when one choice is made differently."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from linkage_spark.config.job import Config, Secondary
from linkage_spark.config.variants import Variant, given_variants, usual_variants
from linkage_spark.kernel.records import SIDES
from linkage_spark.pipeline.linker import Linker, log
from linkage_spark.pipeline.sources import Sources
from linkage_spark.stages.listed import ID_COLUMNS
from linkage_spark.storage.faults import input_faults


@dataclass(frozen=True)
class VariantResult:
    label: str
    weights: dict[str, list[float]]
    links: int | None
    """None if the variant's fit gives no probabilities to decide by."""
    added: int = 0
    removed: int = 0
    reused_counts: bool = False


@input_faults()
def sensitivity(
    spark: SparkSession, config: Config, variants: Sequence[str] = (), name: str | None = None
) -> dict[str, list[VariantResult]]:
    """For each secondary, the config's own result and then each variant's. Nothing is written."""
    sources = Sources(spark, config)
    return {each.name: _analyse(sources, each, variants) for each in config.select(name)}


def describe_sensitivity(results: list[VariantResult]) -> str:
    width = max(len(each.label) for each in results)
    lines = [f"{'':{width}}      links    added  removed  weights of full agreement"]
    for each in results:
        counts = f"{each.links or 0:11,}{each.added:9,}{each.removed:9,}"
        weights = ", ".join(f"{name} {table[-1]:.1f}" for name, table in each.weights.items())
        shown = f"{'no probabilities':>29}" if each.links is None else counts
        lines.append(f"{each.label:{width}}{shown}  {weights}")
    return "\n".join(lines)


def _analyse(
    sources: Sources, secondary: Secondary, overrides: Sequence[str]
) -> list[VariantResult]:
    variants = given_variants(secondary, overrides)
    with sources.linker(secondary) as base:
        links = base.scratch.keep(base.link(sources.pairs(secondary)).links.select(*ID_COLUMNS))
        results = [VariantResult("as configured", base.model.scaling.weights, links.count())]
        for variant in variants or usual_variants(secondary, base.model):
            log.info("Trying %s", variant.label)
            results.append(_try(variant, base, links, sources, secondary))
    return results


def _try(
    variant: Variant, base: Linker, links: DataFrame, sources: Sources, secondary: Secondary
) -> VariantResult:
    order = slice(None, None, -1 if variant.swaps_files else 1)
    inputs = dict(zip(SIDES, list(base.inputs.values())[order], strict=True))
    if pairs := sources.pairs(secondary):
        listed = pairs.frame.select(*map(pairs.column, ID_COLUMNS[order])).toDF(*ID_COLUMNS)
        pairs = replace(pairs, frame=listed)
    with closing(sources.scratch()) as scratch:
        linker = Linker(inputs, variant.method, scratch)
        reused = not variant.swaps_files and linker.borrow(base)
        model = linker.model
        if variant.method.decision.by != "score" and not model.has_probabilities:
            return VariantResult(variant.label, model.scaling.weights, None)
        new = linker.link(pairs).links.select(*ID_COLUMNS[order]).toDF(*ID_COLUMNS)
        both = new.withColumn("new", F.lit(1)).join(
            links.withColumn("old", F.lit(1)), ID_COLUMNS, "full"
        )
        [(either, now, before)] = both.agg(F.count("*"), F.count("new"), F.count("old")).collect()
    return VariantResult(
        variant.label, model.scaling.weights, now, either - before, either - now, reused
    )
