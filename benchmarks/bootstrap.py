"""The bootstrap's coverage and cost: python -m benchmarks.bootstrap [FILES]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from pyarrow import parquet

import linkage_spark
from benchmarks.harness import METHOD, measure, write_job
from linkage_spark.pipeline.job import fit_only
from linkage_spark.pipeline.session import spark_for
from linkage_spark.synthetic import make_registries

POPULATION, RECORDS, SHARED = 20_000, 1000, 700


def cost(folder: Path) -> None:
    config = write_job(folder, 100_000, 100_000)
    plain, resampled = (
        measure("linkage_spark", "run", config, f"--set=secondaries.0.fit.bootstrap={replicates}")
        for replicates in (0, 200)
    )
    print(f"200 replicates: {resampled.seconds:.1f} s, against {plain.seconds:.1f} s without")


def coverage(folder: Path, files: int) -> None:
    """Fits many pairs of files with the same sizes and overlap, drawn from one population."""
    everyone = [
        table.sort_by("person") for table in make_registries(POPULATION, POPULATION, overlap=1)
    ]
    config = linkage_spark.load_config(write_job(folder, 1, 1), ["secondaries.0.fit.bootstrap=200"])
    weights, intervals = [], []
    with spark_for() as spark:
        for seed in range(files):
            people = np.random.default_rng(seed).choice(POPULATION, 2 * RECORDS - SHARED, False)
            drawn = people[:RECORDS], people[-RECORDS:]
            for source, table, rows in zip(config.tables(), everyone, drawn, strict=True):
                parquet.write_table(table.take(rows), source.path)
            [model] = fit_only(spark, config).values()
            weights.append([table[-1] for table in model.scaling.weights.values()])
            intervals.append([table[-1] for table in model.scaling.intervals.values()])
    low, high = np.moveaxis(intervals, 2, 0)
    mean, spread = np.mean(weights, axis=0), np.std(weights, axis=0, ddof=1)
    covered = ((low <= mean) & (mean <= high)).mean(axis=0)
    ratios = (high - low).mean(axis=0) / 3.92 / spread
    print("| Identifier | Mean weight | Covered | Bootstrap SE / true SE |\n|---|---|---|---|")
    for identifier, *figures in zip(METHOD["identifiers"], mean, covered, ratios, strict=True):
        print("| {} | {:.2f} | {:.0%} | {:.2f} |".format(identifier["name"], *figures))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch))
        coverage(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 60)
