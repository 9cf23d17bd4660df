"""Studies of the estimates: python -m benchmarks.estimation simulation|coverage|imputation|speed"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml
from pyarrow import csv, parquet
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import linkage_spark
from benchmarks.harness import METHOD, measure
from linkage_spark.config.estimate import EstimateSettings
from linkage_spark.maths.survey.design import Design
from linkage_spark.maths.survey.estimators import ESTIMATORS, build
from linkage_spark.maths.survey.inference import (
    TEST_SIZE,
    check_consistency,
    recommend,
    total_and_mean,
)
from linkage_spark.maths.survey.simulation import LABELS, Scenario, simulate
from linkage_spark.pipeline.frames import Linkage
from linkage_spark.pipeline.session import spark_for
from linkage_spark.stages.prepare import Input
from linkage_spark.stages.survey.auxiliaries import read_auxiliaries
from linkage_spark.stages.survey.links import Register
from linkage_spark.stages.survey.sample import read_sample
from linkage_spark.stages.transport import to_arrow
from linkage_spark.synthetic import make_registries

POPULATION, SAMPLE, SAMPLES = 50_000, 500, 2000
POOR = {
    "identifiers": [
        each for each in METHOD["identifiers"] if each["name"] not in ("dob", "postcode")
    ],
    "blocking": [["first_name", "town"], ["surname", "town"], ["first_name", "surname"]],
}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def simulation(_: argparse.Namespace) -> None:
    header("p, pM, pML, q", *LABELS[1:], "ESE / SE", "Seconds")
    for case in [
        ((0.2, 0.4, 0.4), 0.4, 0.4, 0.4),
        ((0.2, 0.4, 0.4), 0.8, 0.8, 0.7),
        ((0.8, 0.1, 0.1), 0.98, 0.98, 0.9),
    ]:
        started, results = time.perf_counter(), simulate(Scenario(*case))
        seconds, ratios = time.perf_counter() - started, [r.ese / r.se for r in results.values()]
        efficiencies = (f"{results[label].re:.2f}" for label in LABELS[1:])
        honesty = f"{min(ratios):.2f} to {max(ratios):.2f}"
        row(", ".join(map(str, case)), *efficiencies, honesty, f"{seconds:.1f}")


@contextmanager
def linked(
    spark: SparkSession, tables: tuple[pa.Table, pa.Table], method: dict
) -> Iterator[tuple[DataFrame, DataFrame, Linkage]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.parquet" for name in ("people", "register")]
        for table, path in zip(tables, paths, strict=True):
            parquet.write_table(table, path)
        people, register = map(spark.read.parquet, paths)
        with linkage_spark.link(people, register, method) as result:
            yield people, register, result


def hide_the_rich(register: pa.Table) -> pa.Table:
    """Half of the richest fifth lose their identifiers."""
    income = register["income"].to_numpy()
    hidden = (income > np.quantile(income, 0.8)) & (
        np.random.default_rng(0).random(len(income)) < 0.5
    )
    kept = pa.array(np.arange(len(income)), mask=hidden)
    blanked = {each["name"]: register[each["name"]].take(kept) for each in METHOD["identifiers"]}
    return pa.table({name: blanked.get(name, register[name]) for name in register.column_names})


def coverage(_: argparse.Namespace) -> None:
    people, register = make_registries(POPULATION, POPULATION, overlap=1, seed=5)
    cases = {
        "Good identifiers": ((people, register), METHOD),
        "Poor identifiers": ((people, register), POOR),
        "High incomes link less": ((people, hide_the_rich(register)), METHOD),
    }
    with spark_for() as spark:
        for title, (tables, method) in cases.items():
            with linked(spark, tables, method) as (frame, records, result):
                print(f"\n{title}: {result.evaluate('person').accuracy}\n")
                resample(frame, records, result.candidates)


def resample(people: DataFrame, records: DataFrame, candidates: DataFrame) -> None:
    """Reads the population once, as a census, and draws the samples from that."""
    settings = EstimateSettings(y="spending", x="income", design={"population_size": POPULATION})
    census = read_sample(Input(people, "people", "id"), settings, settings.design)
    register = Register(
        Input(records, "register", "id"), Input(candidates, "links", ""), "population"
    )
    everyone, y = read_auxiliaries(census, register, settings), census.outcomes["spending"]
    rng, design = np.random.default_rng(1), Design.simple(SAMPLE, POPULATION)
    found: dict[str, list] = {name: [] for name in [*ESTIMATORS, "recommended"]}
    for _ in range(SAMPLES):
        units, tests = rng.choice(POPULATION, SAMPLE, replace=False), {}
        own = [everyone.take(units)]
        for name in ESTIMATORS:
            estimator = build(name, design, np.ones(SAMPLE), own)
            total = total_and_mean(design, estimator, y[units])[0]
            tests[name], (lower, upper) = check_consistency(design, estimator), total.interval(0.95)
            fails = bool(tests[name]) and tests[name].p < TEST_SIZE
            found[name].append((total.value - y.sum(), lower <= y.sum() <= upper, fails))
        found["recommended"].append(found[recommend(tests, representative=True)[0]][-1])

    # The shortcut must give what a user would get from the last sample.
    ids = census.ids.take(units).to_pylist()
    marked = people.withColumn("drawn", F.col("id").isin(ids))
    plan = {"y": "spending", "x": "income", "design": {"sampled": "drawn"}}
    for each in linkage_spark.estimate(marked, records, candidates, plan).estimates.collect():
        np.testing.assert_allclose(each.total, y.sum() + found[each.estimator][-1][0], rtol=1e-9)

    header("Estimator", "Coverage", "Bias / SE", "MSE / that of ht", "Test fails")
    plain = np.mean(np.array(found["ht"])[:, 0] ** 2)
    for name, results in found.items():
        errors, covered, fails = np.array(results).T
        bias, mse = errors.mean() / errors.std(), np.mean(errors**2) / plain
        row(name, f"{covered.mean():.1%}", f"{bias:.2f}", f"{mse:.2f}", f"{fails.mean():.1%}")


def imputation(_: argparse.Namespace) -> None:
    """The slope of spending on income, for 10,000 people in a register of 50,000."""
    header("Seed", "True links", "Best candidate", "Accepted links only", "Imputed", "Its SE")
    with spark_for() as spark:
        for seed in range(3):
            tables = make_registries(10_000, POPULATION, overlap=1, seed=seed)
            with linked(spark, tables, POOR) as (people, register, result):
                own = people.select(F.col("id").alias("primary_id"), "person", "spending")
                incomes = register.select(F.col("id").alias("secondary_id"), "income")
                best = result.candidates.where("rank = 1").orderBy("secondary_id")
                joined = [
                    own.join(register, "person"),
                    own.join(
                        best.dropDuplicates(["primary_id"]).join(incomes, "secondary_id"),
                        "primary_id",
                    ),
                    own.join(result.links.join(incomes, "secondary_id"), "primary_id"),
                ]
                slopes = [slope(to_arrow(each.select("income", "spending")))[0] for each in joined]
                settings = {"numeric": "income", "predictors": "spending"}
                imputed = linkage_spark.impute(people, register, result.candidates, settings)
                draws = to_arrow(imputed.join(own, "primary_id"))
                numbers = draws["imputation"].to_numpy()
                fits = [slope(draws.filter(numbers == each)) for each in np.unique(numbers)]
                pooled = linkage_spark.pool(*zip(*fits, strict=True))
                row(seed, *(f"{each:.4f}" for each in (*slopes, pooled.estimate, pooled.se)))


def slope(table: pa.Table) -> tuple[float, float]:
    """With a variance that allows for the spread of spending to grow with income."""
    x, y = (
        table[name].to_numpy() - np.mean(table[name].to_numpy()) for name in ("income", "spending")
    )
    value = x @ y / (x @ x)
    return value, np.sum((x * (y - value * x)) ** 2) / (x @ x) ** 2


def write_large_job(folder: Path, records: int, scope: str, kind: str) -> Path:
    """A 1% sample. Each unit links to its own record, and three in ten to another as well."""
    rng = np.random.default_rng(0)
    x, sample = rng.random(records), rng.choice(records, records // 100, replace=False)
    units = sample if scope == "sample" else rng.permutation(records)
    doubtful = units[rng.random(len(units)) < 0.3]
    others = (doubtful + rng.integers(1, records, len(doubtful))) % records
    order = rng.permutation(records)
    tables = {
        "sample": {"id": sample, "y": 1 + 5 * x[sample] + rng.normal(size=len(sample))},
        "register": {"id": order, "x": x[order]},
        "links": {
            "primary_id": np.append(units, doubtful),
            "secondary_id": np.append(units, others),
            "probability": np.repeat([0.7, 0.3], [len(units), len(doubtful)]),
        },
    }
    paths = {name: {"path": str(folder / f"{name}.{kind}")} for name in tables}
    for name, columns in tables.items():
        write = csv.write_csv if kind == "csv" else parquet.write_table
        write(pa.table(columns), paths[name]["path"])
    plan = {"y": "y", "x": "x", "design": {"population_size": records}}
    config = {
        "primary": {"name": "sample", "id": "id"} | paths["sample"],
        "secondaries": [{"name": "register", "id": "id"} | paths["register"]],
        "estimate": plan | {"links": paths["links"] | {"scope": scope}},
        "output": {"path": str(folder / "out")},
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(config))
    return folder / "job.yaml"


def open_files(spark: SparkSession, config: Path) -> list[DataFrame]:
    return [
        spark.read.load(str(path), format=path.suffix[1:], header=True)
        for name in ("sample", "register", "links")
        for path in config.parent.glob(f"{name}.*")
    ]


def scan_and_join(spark: SparkSession, config: Path) -> None:
    """Joins every link to its record and, if it has one, to its sample unit."""
    sample, register, links = open_files(spark, config)
    joined = links.join(register.withColumnRenamed("id", "secondary_id"), "secondary_id")
    joined = joined.join(sample.withColumnRenamed("id", "primary_id"), "primary_id", "left")
    joined.write.format("noop").mode("overwrite").save()


def estimate_files(spark: SparkSession, config: Path) -> None:
    plan = yaml.safe_load(config.read_text())["estimate"]
    plan["scope"] = plan.pop("links")["scope"]
    linkage_spark.estimate(*open_files(spark, config), plan).estimates.collect()


def baseline(arguments: argparse.Namespace) -> None:
    with spark_for() as spark:
        scan_and_join(spark, arguments.config)


def speed(arguments: argparse.Namespace) -> None:
    header("Timed", "Scan and join, s", "Estimate, s", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        config = write_large_job(Path(folder), arguments.records, arguments.scope, arguments.format)
        plain = measure("benchmarks.estimation", "baseline", "--config", config).seconds
        ours = measure("linkage_spark", "run", config).seconds
        row("Whole command", f"{plain:.1f}", f"{ours:.1f}", f"{ours / plain:.2f}")
        if not arguments.repeats:
            return
        with spark_for() as spark:
            seconds: dict = {scan_and_join: [], estimate_files: []}
            for work in [*seconds] * (1 + arguments.repeats):
                started = time.perf_counter()
                work(spark, config)
                seconds[work].append(time.perf_counter() - started)
        plain, ours = (statistics.median(each[1:]) for each in seconds.values())
        row("Warm session", f"{plain:.1f}", f"{ours:.1f}", f"{ours / plain:.2f}")


def main() -> None:
    studies = {each.__name__: each for each in (simulation, coverage, imputation, speed, baseline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--scope", choices=["sample", "population"], default="sample")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--repeats", type=int, default=3, help="in the warm session")
    parser.add_argument("--config", type=Path, help="the job that `baseline` scans and joins")
    arguments = parser.parse_args()
    studies[arguments.study](arguments)


if __name__ == "__main__":
    main()
