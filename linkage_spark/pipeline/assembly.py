"""The `assemble` stage: checks the limits, and writes `linked` and the stable tables."""

from collections.abc import Mapping

import numpy as np

from linkage_spark import __version__
from linkage_spark.config.job import Secondary
from linkage_spark.errors import LimitError
from linkage_spark.pipeline.checkpoints import LinkDone
from linkage_spark.pipeline.frames import load_model
from linkage_spark.pipeline.linker import log
from linkage_spark.pipeline.secondary import published_model
from linkage_spark.pipeline.sources import Sources
from linkage_spark.pipeline.tables import write_output
from linkage_spark.stages import assemble
from linkage_spark.storage import outputs, paths
from linkage_spark.storage.manifest import LinkedSecondary, Manifest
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
    for name, result in results.items() if config.output.is_delta else ():
        replaced = {
            part: write_output(
                sources, folder, f"{name}_{part}", outputs.open_table(spark, root, stored)
            )
            for part in ("links", "candidates", "changes")
            if (stored := getattr(result, part))
        }
        results[name] = result.model_copy(update=replaced)
    return Manifest(
        run_id=folder.run_id,
        software={"linkage_spark": __version__, "spark": spark.version},
        config=config.as_written(),
        secondaries=results,
        linked=write_output(sources, folder, "linked", linked),
    )


def _check_limits(root: str, secondary: Secondary, result: LinkedSecondary) -> None:
    limits, rate, faults = secondary.limits, result.summary.link_rate, []
    if limits.min_link_rate is not None and rate < limits.min_link_rate:
        faults.append(f"its link rate of {rate:.4f} is under min_link_rate")
    if limits.max_link_rate is not None and rate > limits.max_link_rate:
        faults.append(f"its link rate of {rate:.4f} is over max_link_rate")
    if limits.max_weight_drift is not None and (last := published_model(root, secondary.name)):
        model = load_model(paths.join(root, result.model.path or ""))
        for identifier in model.identifiers:
            if identifier in last.identifiers:
                new, old = (each.scaling.weights[identifier.name] for each in (model, last))
                if (drift := np.abs(np.subtract(new, old)).max()) > limits.max_weight_drift:
                    faults.append(
                        f'"{identifier.name}" moved by {drift:.2f} points, over max_weight_drift'
                    )
    if faults:
        raise LimitError(
            f'The run was not published, because for "{secondary.name}" {" and ".join(faults)}. '
            f'Look at {result.links.path} and the inputs; to accept it, change "limits".'
        )
