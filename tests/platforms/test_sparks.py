"""The same job gives the same results however it is run."""

import json
import sys

import psutil
import pytest
import yaml
from openpyxl import load_workbook

from tests.platforms.conftest import SECONDARIES
from tests.platforms.processes import (
    DRIVER,
    PATIENCE,
    ROOT,
    drive,
    finish,
    spark_submit,
    started,
    wait_for,
)

pytestmark = pytest.mark.platform

ESTIMATE = {
    "y": "spending",
    "x": "income",
    "design": {"population_size": 6000},
    "impute": {"numeric": "income", "predictors": "spending", "imputations": 3},
}


def test_chained_spark_submit_jobs(configure, reference, tmp_path):
    config = configure()
    stages = [(stage, "--secondary", name) for stage in ("fit", "link") for name in SECONDARIES]
    for stage, *selection in [*stages, ("assemble",)]:
        assert not (tmp_path / "out/manifest.json").exists()
        script = ROOT / f"jobs/{stage}.py"
        finish([*spark_submit("local[2]"), script, config, "--run-id", "7", *selection], tmp_path)
    assert drive("local", config) == reference


def test_spark_3_5_with_the_oldest_libraries(configure, reference):
    python = ROOT / ".venv-spark35/bin/python"
    results = drive("local", configure(), "run=old", python=python)
    # Older NumPy and SciPy round differently, which the fit's iterations carry to the sixth digit.
    for name, table in reference.items():
        assert results[name] == [pytest.approx(row, abs=1e-4) for row in table]


def test_spark_connect_without_the_cache(configure, reference, tmp_path):
    assert drive("connect", configure(scratch=str(tmp_path / "scratch")), "run=remote") == reference
    assert not list((tmp_path / "scratch").iterdir())


def test_estimate_and_review_over_spark_connect(configure, tmp_path):
    config = configure(1, scratch=str(tmp_path / "scratch"))
    config.write_text(config.read_text() + yaml.safe_dump({"estimate": ESTIMATE}))
    results, sheets = {}, {}
    for platform in ("local", "connect"):
        sheet = tmp_path / f"{platform}.xlsx"
        results[platform] = drive(platform, config, f"run={platform}", f"review={sheet}")
        sheets[platform] = list(load_workbook(sheet)["pairs"].values)
    assert all(results["local"][name] for name in ("estimates", "weights", "imputations"))
    for name, table in results["local"].items():  # Spark adds doubles in no fixed order
        assert results["connect"][name] == [pytest.approx(row) for row in table]
    assert len(sheets["local"]) > 200 and sheets["connect"] == sheets["local"]


def test_executors_that_have_only_the_archive_and_lose_one(configure, reference, archive, tmp_path):
    settings = {
        "spark.archives": f"{archive}#environment",
        "spark.pyspark.python": "./environment/bin/python",
        "spark.pyspark.driver.python": sys.executable,
    }
    submit = spark_submit("local-cluster[2,1,1024]", **settings)
    command = [*submit, DRIVER, "submitted", configure(), "run=apart", "dump=dump.json"]
    with started(command, tmp_path, SPARK_WORKER_DIR=str(tmp_path / "work")) as driver:
        # The fit is done, and the links are being made from records that the executors hold.
        wait_for((tmp_path / "out/runs/apart/stages/school/fit.json").exists, driver)
        family = psutil.Process(driver.pid).children(recursive=True)
        workers = [each for each in family if "pyspark.daemon" in each.cmdline()]
        assert workers and all(each.cmdline()[0].startswith("./environment") for each in workers)
        next(each for each in family if "ExecutorBackend" in " ".join(each.cmdline())).kill()
        assert driver.wait(PATIENCE) == 0, (tmp_path / "log.txt").read_text()[-6000:]
    assert "Lost executor" in (tmp_path / "log.txt").read_text()
    assert json.loads((tmp_path / "dump.json").read_text())[1] == reference
