"""The `assemble` stage: checks the limits, and writes `linked`."""

from collections.abc import Mapping

import numpy as np
from pyspark.sql import DataFrame

from linkage_spark import __version__
from linkage_spark.config.job import Secondary
from linkage_spark.errors import LimitError
from linkage_spark.pipeline.checkpoints import LinkDone
from linkage_spark.pipeline.frames import load_model
from linkage_spark.pipeline.linker import log
from linkage_spark.pipeline.secondary import published_model
from linkage_spark.pipeline.sources import Sources
from linkage_spark.stages import assemble
from linkage_spark.storage import outputs, paths
from linkage_spark.storage.manifest import LinkedSecondary, Manifest, Stored
from linkage_spark.storage.runs import RunFolder


def assemble_run(sources: Sources, folder: RunFolder, done: Mapping[str, LinkDone]) -> Manifest:
    """Write the run's last tables. They are not published yet."""
    config, spark, root = sources.config, sources.spark, folder.root
    for secondary in config.to_link:
        _check_limits(root, secondary, done[secondary.name].result)
    log.info("Writing the linked table")
    attached = {
        each.name: (
            assemble.attach(
                outputs.open_table(spark, root, done[each.name].result.links),
                outputs.open_table(spark, root, done[each.name].unlinked),
                sources.secondary(each),
                list(each.transfer),
            ),
            list(each.transfer.values()),
        )
        for each in config.to_link
    }
    linked = assemble.assemble(sources.primary(), attached)
    results = {name: done[name].result for name in sorted(done)}
    return Manifest(
        run_id=folder.run_id,
        software={"linkage_spark": __version__, "spark": spark.version},
        config=config.as_written(),
        secondaries=results,
        linked=write_output(sources, folder, "linked", linked),
    )


def write_output(sources: Sources, folder: RunFolder, name: str, frame: DataFrame) -> Stored:
    kind = sources.config.output.format_in_runs
    return outputs.write_table(frame, folder.root, folder.fresh(name), kind)


def _check_limits(root: str, secondary: Secondary, result: LinkedSecondary) -> None:
    limits, rate, faults = secondary.limits, result.summary.link_rate, []
    if limits.min_link_rate is not None and rate < limits.min_link_rate:
        faults.append(f"its link rate of {rate:.4f} is under min_link_rate")
    if limits.max_link_rate is not None and rate > limits.max_link_rate:
        faults.append(f"its link rate of {rate:.4f} is over max_link_rate")
    if limits.max_weight_drift is not None and (last := published_model(root, secondary.name)):
        model = load_model(paths.join(root, result.model.path or ""))
        for name, new in model.scaling.weights.items():
            if model.scaling.states[name] == last.scaling.states.get(name):
                drift = np.abs(np.subtract(new, last.scaling.weights[name])).max()
                if drift > limits.max_weight_drift:
                    faults.append(f'"{name}" moved by {drift:.2f} points, over max_weight_drift')
    if faults:
        raise LimitError(
            f'The run was not published, because for "{secondary.name}" {" and ".join(faults)}. '
            f'Look at {result.links.path} and the inputs; to accept it, change "limits".'
        )
