"""Each feature's time beside a plain run's: python -m benchmarks.features 100000"""

import argparse
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml
from pyarrow import csv, parquet

import linkage_spark
from benchmarks.harness import Cost, measure, seconds, write_job
from linkage_spark.pipeline.job import estimate_stage
from linkage_spark.pipeline.session import delta_settings, start_local

FUNCTIONS = {
    "run": linkage_spark.run,
    "estimate": estimate_stage,
    "check": linkage_spark.check,
    "evaluate": linkage_spark.evaluate,
    "sensitivity": linkage_spark.sensitivity,
}


class Case(NamedTuple):
    label: str
    command: str
    config: dict
    output: str
    """Cases with the same one build on each other."""
    run_id: str = "first"

    def write(self, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        output = self.config["output"] | {"path": str(folder / self.output)}
        (folder / "job.yaml").write_text(yaml.safe_dump(self.config | {"output": output}))
        return folder / "job.yaml"

    def through_python(self, spark, folder: Path) -> float:
        config, function = linkage_spark.load_config(self.write(folder)), FUNCTIONS[self.command]
        run_id = [self.run_id] if self.command in ("run", "estimate") else []
        return seconds(lambda: function(spark, config, *run_id))

    def through_command(self, folder: Path) -> Cost:
        run_id = ["--run-id", self.run_id] if self.command in ("run", "estimate") else []
        return measure("linkage_spark", self.command, self.write(folder), *run_id)


def make_cases(spark, folder: Path, records: int) -> list[Case]:
    def files(name: str, primary: int, secondary: int) -> dict:
        return yaml.safe_load(write_job(folder / name, primary, secondary, seed=12).read_text())

    def changed(job: dict, primary=None, secondaries=({},), **keys) -> dict:
        return job | keys | {
            "primary": job["primary"] | (primary or {}),
            "secondaries": [job["secondaries"][0] | each for each in secondaries],
        }  # fmt: skip

    def stored_as(kind: str) -> dict:
        copies = []
        for source in (plain["primary"], *plain["secondaries"]):
            copies.append({"path": source["path"].replace(".parquet", f".{kind}")})
            if kind == "csv":
                csv.write_csv(parquet.read_table(source["path"]), copies[-1]["path"])
            else:
                spark.read.parquet(source["path"]).write.format(kind).save(copies[-1]["path"])
        return changed(plain, copies[0], copies[1:], output={"format": kind})

    plain, side = files("plain", records, records), math.isqrt(200 * records)
    block = changed(files("block", side, side), secondaries=[{"blocking": "none"}])
    survey = files("survey", records // 100, 10 * records)
    estimate = {"y": ["spending"], "x": ["income"], "design": {"population_size": 10 * records}}
    truth = changed(plain, secondaries=[{"truth": {"column": "person"}}])
    five = changed(plain, secondaries=[{"name": f"r{n}"} for n in range(5)])
    nightly = changed(plain, secondaries=[{"model": "latest", "incremental": True}])
    fewer = parquet.read_table(plain["primary"]["path"]).slice(records // 100)
    parquet.write_table(fewer, folder / "yesterday.parquet", row_group_size=250_000)
    yesterday = changed(nightly, {"path": str(folder / "yesterday.parquet")})
    return [
        Case("`run`, Parquet", "run", plain, "plain"),
        Case("CSV in and out", "run", stored_as("csv"), "csv"),
        Case("Delta in and out", "run", stored_as("delta"), "delta"),
        Case("Automatic blocking", "run", changed(plain, None, [{"blocking": None}]), "auto"),
        Case("One block, 200 pairs for each record of a side", "run", block, "block"),
        Case("A hundredth the primary, ten times the secondary", "run", survey, "survey"),
        Case("`estimate` from that", "estimate", survey | {"estimate": estimate}, "survey"),
        Case("Five secondaries", "run", five, "five"),
        Case("Incremental, the first run", "run", yesterday, "nightly"),
        Case("Incremental, 1% new", "run", nightly, "nightly", "second"),
        Case("`check`", "check", plain, "plain"),
        Case("`evaluate`", "evaluate", truth, "plain"),
        Case("`sensitivity`, 7 variants", "sensitivity", plain, "plain"),
    ]


def compare(folder: Path, records: int) -> None:
    spark = start_local(delta_settings())
    cases = make_cases(spark, folder, records)
    cases[0].through_python(spark, folder / "warm-up")
    warm = [case.through_python(spark, folder / "python") for case in cases]
    spark.stop()
    cold = [case.through_command(folder / "command") for case in cases]
    print(f"\n| {records:,} a side | Python | Ratio | Command | Ratio | Driver MB | Worker MB |")
    print("|---" * 7 + "|")
    for case, python, command in zip(cases, warm, cold, strict=True):
        print(
            f"| {case.label} | {python:.1f} | {python / warm[0]:.2f} | {command.seconds:.1f} | "
            f"{command.seconds / cold[0].seconds:.2f} | {command.driver_mb:.0f} | "
            f"{command.worker_mb:.0f} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, help="a side")
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args().records)
