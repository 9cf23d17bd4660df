"""Measures a finished run against true links."""

from pyspark.sql import SparkSession

from linkage_spark.config.job import Config, Truth
from linkage_spark.errors import ConfigError
from linkage_spark.maths.evaluation import Evaluation
from linkage_spark.pipeline.results import Run, open_run
from linkage_spark.stages.evaluate import pairs_by_column
from linkage_spark.stages.listed import ID_COLUMNS, typed_pairs
from linkage_spark.storage.faults import input_faults


@input_faults()
def evaluate(
    spark: SparkSession,
    config: Config,
    truth: Truth | None = None,
    run_id: str | None = None,
    name: str | None = None,
) -> dict[str, Evaluation]:
    """Each secondary's evaluation, against `truth` or else its own `truth` in the config."""
    chosen = {each.name: given for each in config.select(name) if (given := truth or each.truth)}
    if not chosen:
        raise ConfigError('No truth is given: pass --truth-column or --truth, or set "truth".')
    run = open_run(spark, config.output.path, run_id)
    return {name: evaluate_secondary(run, name, given) for name, given in chosen.items()}


def evaluate_secondary(run: Run, name: str, truth: Truth) -> Evaluation:
    sources, secondary = run.reopen(name)
    result = run.secondaries[name]
    with sources.linker(secondary, result.model) as linker:
        if truth.column:
            columns = [truth.column, truth.secondary_column or truth.column]
            pairs = pairs_by_column(list(linker.inputs.values()), columns)
        else:
            pairs = typed_pairs(sources.open_table(truth, ID_COLUMNS), linker.inputs)
        return linker.evaluate(
            pairs, result.candidates, result.summary.threshold, sources.pairs(secondary)
        )
