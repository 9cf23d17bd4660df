"""A user's program, for tests that need a process of their own.

driver.py local|connect|submitted CONF STEP..., where a step is one of:
  delta        write each input as Delta, from the Parquet file beside it
  run=ID       run the job
  review=FILE  write a sheet for the review of the first secondary
  dump=FILE    write the published run's results as JSON
"""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

import linkage_spark
from linkage_spark.pipeline.session import delta_settings, start_local


def start(platform):
    if platform == "local":
        return start_local(delta_settings())
    if platform == "submitted":
        return SparkSession.builder.getOrCreate()
    loopback = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.ui.enabled": "false"}
    small = {"spark.sql.shuffle.partitions": "2", "spark.driver.memory": "3g"}
    builder = SparkSession.builder.config(map=delta_settings() | loopback | small)
    return builder.remote("local[2]").getOrCreate()


def results(run):
    tables = {"linked": run.linked}
    for name, each in run.secondaries.items():
        tables |= {f"{name} links": each.links, f"{name} candidates": each.candidates}
    for name in ("estimates", "weights", "imputations"):
        if (table := getattr(run, name)) is not None:
            tables[name] = table

    def order(row):
        return repr([cell for cell in row if not isinstance(cell, float)])

    return {name: sorted(map(list, table.collect()), key=order) for name, table in tables.items()}


def main(platform, path, *steps):
    spark, config = start(platform), linkage_spark.load_config(path)
    for step, _, value in (step.partition("=") for step in steps):
        if step == "delta":
            for table in config.tables():
                spark.read.parquet(f"{table.path}.parquet").write.format("delta").save(table.path)
        elif step == "run":
            linkage_spark.run(spark, config, value)
        elif step == "review":
            linkage_spark.export_review(spark, config, value, name=config.secondaries[0].name)
        else:
            run = linkage_spark.open_run(spark, config.output.path)
            Path(value).write_text(json.dumps([run.run_id, results(run)]))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
