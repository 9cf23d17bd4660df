"""The `assemble` stage: checks the limits, writes `linked`, and publishes the run."""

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
from linkage_spark.storage import delta, outputs, paths, runs
from linkage_spark.storage.manifest import LinkedSecondary, Manifest, Stored
from linkage_spark.storage.runs import RunFolder


class StableTables:
    """The Delta tables of an output, which every run replaces."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def check(self) -> None:
        config = self._sources.config
        names = [
            f"{each.name}_{table}"
            for each in config.secondaries
            for table in ("links", "candidates", *["changes"] * each.incremental)
        ]
        for name in ["linked", *names] if config.output.is_delta else []:
            stored, sql_name = self._locate(name)
            path = paths.join(self._sources.output_root, stored.path) if stored.path else None
            delta.check_ours(self._sources.spark, sql_name, path, self._owner)

    def replace(self, name: str, frame: DataFrame, run_id: str) -> Stored:
        stored, sql_name = self._locate(name)
        version = delta.replace(frame, sql_name, self._owner, run_id)
        return stored.model_copy(update={"version": version})

    @property
    def _owner(self) -> str:
        """Two jobs can share a catalog schema, but not a folder."""
        return self._sources.output_root if self._sources.config.output.catalog_schema else "folder"

    def _locate(self, name: str) -> tuple[Stored, str]:
        config = self._sources.config
        if config.output.catalog_schema:
            own = f"{config.primary.name}_{name}".replace("-", "_")
            table = f"{config.output.catalog_schema}.{own}"
            return Stored(table=table, format="delta"), delta.sql_name(table)
        path = paths.join("tables", name)
        sql_name = delta.path_name(paths.join(self._sources.output_root, path))
        return Stored(path=path, format="delta"), sql_name


def assemble_run(sources: Sources, folder: RunFolder, done: Mapping[str, LinkDone]) -> Manifest:
    """Write the run's last tables. They are not published yet."""
    config, spark, root = sources.config, sources.spark, folder.root
    for secondary in config.secondaries:
        _check_limits(root, secondary, done[secondary.name].result)
    log.info("Writing the linked table")
    attached = {
        each.name: (
            assemble.attach(
                outputs.open_table(spark, root, done[each.name].outcomes),
                sources.secondary(each),
                list(each.transfer),
            ),
            list(each.transfer.values()),
        )
        for each in config.secondaries
    }
    linked = assemble.assemble(sources.primary(), attached)
    results = {name: done[name].result for name in sorted(done)}
    if config.output.is_delta:
        tables = StableTables(sources)
        tables.check()
        for name, result in results.items():
            replaced = {
                part: tables.replace(
                    f"{name}_{part}", outputs.open_table(spark, root, stored), folder.run_id
                )
                for part in ("links", "candidates", "changes")
                if (stored := getattr(result, part))
            }
            results[name] = result.model_copy(update=replaced)
        stored = tables.replace("linked", linked, folder.run_id)
    else:
        stored = outputs.write_table(linked, root, folder.fresh("linked"), config.output.format)
    sources.check_unchanged()
    return Manifest(
        run_id=folder.run_id,
        finished=runs.now().isoformat(timespec="microseconds"),
        software={"linkage_spark": __version__, "spark": spark.version},
        config=config.model_dump(mode="json", by_alias=True, exclude_defaults=True),
        secondaries=results,
        linked=stored,
    )


def publish(sources: Sources, folder: RunFolder, manifest: Manifest) -> None:
    folder.publish(manifest)
    config = sources.config
    if config.output.keep_runs:
        models = [sources.resolve(each.model) for each in config.secondaries if each.model]
        runs.remove_old_runs(folder.root, config.output.keep_runs, [folder.path(), *models])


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
