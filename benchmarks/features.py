"""Each feature's time beside a plain run's: python -m benchmarks.features 100000"""

import argparse
import copy
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml
from pyarrow import csv, parquet

import linkage_spark
from benchmarks.harness import write_job
from linkage_spark.config.job import Truth
from linkage_spark.kernel.cleaning.column import Cleaner
from linkage_spark.kernel.comparators import comparator_names, find_comparator
from linkage_spark.maths.ranges import PAIRS_AT_ONCE
from linkage_spark.pipeline.session import delta_settings, start_local
from linkage_spark.synthetic import make_registries


def seconds(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def comparators(records: int = 100_000, pairs: int = 50 * PAIRS_AT_ONCE) -> None:
    """Preparing a bucket's values and comparing random pairs of them, without Spark."""
    _, people = make_registries(1, records, seed=12)
    random = np.random.default_rng(12)
    points = pa.array(f"{a:.4f} {b:.4f}" for a, b in random.uniform(50, 55, (records, 2)))
    columns = {"text": people["surname"], "date": people["dob"], "number": people["income"]}
    batches = random.integers(0, records, (pairs // PAIRS_AT_ONCE, 2, PAIRS_AT_ONCE))
    costs = {}
    for name in comparator_names():
        kind = find_comparator(name)
        comparator = kind(levels=(50, 5)) if kind.cleaning in ("number", "point") else kind()
        raw = columns[kind.cleaning].combine_chunks() if kind.cleaning in columns else points
        values, _ = Cleaner(kind.cleaning).clean(raw)

        def work(comparator=comparator, values=values):
            compare = comparator.bind(values)
            for left, right in batches:
                compare(left, right)

        costs[name] = min(seconds(work) for _ in range(3)) / pairs * 1e9
    print("| Comparator | ns a pair | Times Jaro-Winkler |\n|---|---|---|")
    for name, cost in costs.items():
        print(f"| `{name}` | {cost:.0f} | {cost / costs['jaro_winkler']:.1f} |")


def features(spark, folder: Path, records: int) -> None:
    """Through Python, in a session that is already warm."""
    plain = yaml.safe_load(write_job(folder, records, records, seed=12).read_text())
    [register] = plain["secondaries"]

    def job(primary=None, secondaries=({},), **output):
        changed = copy.deepcopy(plain)
        changed["primary"] |= primary or {}
        changed["secondaries"] = [register | each for each in secondaries]
        changed["output"] = {"path": tempfile.mkdtemp(dir=folder)} | output
        return linkage_spark.Config.parse(changed, "benchmark")

    def run(config):
        return lambda: linkage_spark.run(spark, config)

    survey, paths = parquet.read_table(plain["primary"]["path"]), {}
    for source in (plain["primary"], register):
        stem = str(folder / source["name"])
        csv.write_csv(parquet.read_table(source["path"]), f"{stem}.csv")
        spark.read.parquet(source["path"]).write.format("delta").save(f"{stem}.delta")
        for kind in ("csv", "delta"):
            paths.setdefault(kind, []).append({"path": f"{stem}.{kind}"})
    for name, size in (("small", records // 100), ("yesterday", records * 99 // 100)):
        parquet.write_table(survey.slice(0, size), folder / f"{name}.parquet")
    nightly = [{"model": "latest", "incremental": True}]
    yesterday = job({"path": str(folder / "yesterday.parquet")}, nightly)
    run(yesterday)()
    base = job()
    cases = {
        "`run`, Parquet": run(base),
        "CSV in and out": run(job(paths["csv"][0], paths["csv"][1:], format="csv")),
        "Delta in and out": run(job(paths["delta"][0], paths["delta"][1:], format="delta")),
        "A primary a hundredth the size": run(job({"path": str(folder / "small.parquet")})),
        "Automatic blocking": run(job(secondaries=[{"blocking": None}])),
        "Five secondaries": run(job(secondaries=[{"name": f"r{n}"} for n in range(5)])),
        "Incremental, 1% new": run(job(secondaries=nightly, path=yesterday.output.path)),
        "`check`": lambda: linkage_spark.check(spark, base),
        "`evaluate`": lambda: linkage_spark.evaluate(spark, base, Truth(column="person")),
        "`sensitivity`, 7 variants": lambda: linkage_spark.sensitivity(spark, base),
    }
    print(f"\n| {records:,} a side | Seconds | Times a plain run |\n|---|---|---|")
    times = []
    for label, work in cases.items():
        times.append(seconds(work))
        print(f"| {label} | {times[-1]:.1f} | {times[-1] / times[0]:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="*", help="a side; with none, only comparators")
    sizes = parser.parse_args().records
    comparators()
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            features(start_local(delta_settings()), Path(scratch), size)
