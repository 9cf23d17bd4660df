"""Starts the Python workers of our own local Spark, without two costs that each task would pay."""

import gc
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    # Spark puts zipped copies of PySpark first. They have no bytecode, and are reread every task.
    archives = [entry for entry in sys.path if entry.endswith((".zip", ".jar"))]
    if any(Path(entry, "pyspark").is_dir() for entry in sys.path):
        for archive in archives:
            sys.path.remove(archive)
            sys.path_importer_cache.pop(archive, None)

    import linkage_spark.stages.decide  # noqa: F401 - once, before the workers are forked

    gc.freeze()  # or the collection after every task would walk through all that was imported
    runpy.run_module("pyspark.daemon", run_name="__main__")
