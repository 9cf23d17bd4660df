"""Writes a run's published tables in the output's format."""

from pyspark.sql import DataFrame

from linkage_spark.pipeline.estimation import table_names
from linkage_spark.pipeline.sources import Sources
from linkage_spark.storage import delta, outputs, paths
from linkage_spark.storage.manifest import Stored
from linkage_spark.storage.runs import RunFolder


def write_output(sources: Sources, folder: RunFolder, name: str, frame: DataFrame) -> Stored:
    """Into the run's folder or, for Delta, in place of the stable table of that name."""
    output = sources.config.output
    if not output.is_delta:
        return outputs.write_table(frame, folder.root, folder.fresh(name), output.format)
    stored, sql_name = _claim(sources, name)
    version = delta.replace(frame, sql_name, _owner(sources), folder.run_id)
    return stored.model_copy(update={"version": version})


def check_stable_tables(sources: Sources) -> None:
    config = sources.config
    if not config.output.is_delta:
        return
    names = ["linked", *(table_names(config.estimate) if config.estimate else [])]
    for each in config.to_link:
        tables = ["links", "candidates", *["changes"] * each.incremental]
        names += [f"{each.name}_{table}" for table in tables]
    for name in names:
        _claim(sources, name)


def _claim(sources: Sources, name: str) -> tuple[Stored, str]:
    """A stable table's place and its name in SQL. Someone else's table there is refused."""
    config, path = sources.config, None
    if config.output.catalog_schema:
        own = f"{config.primary.name}_{name}".replace("-", "_")
        table = f"{config.output.catalog_schema}.{own}"
        stored, sql_name = Stored(table=table, format="delta"), delta.sql_name(table)
    else:
        path = paths.join(sources.output_root, "tables", name)
        stored, sql_name = Stored(path=f"tables/{name}", format="delta"), delta.path_name(path)
    delta.check_ours(sources.spark, sql_name, path, _owner(sources))
    return stored, sql_name


def _owner(sources: Sources) -> str:
    """Two jobs can share a catalog schema, but not a folder."""
    return sources.output_root if sources.config.output.catalog_schema else "folder"
