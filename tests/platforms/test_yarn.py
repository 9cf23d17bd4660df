"""The recipe in conf/yarn, in cluster mode, with inputs and outputs on HDFS."""

import json
from pathlib import Path

import pyspark
import pytest

from tests.jobs import write_config
from tests.platforms.conftest import SECONDARIES
from tests.platforms.processes import DRIVER, ROOT, finish, spark_submit, started, wait_for

pytestmark = pytest.mark.yarn

HERE = Path(__file__).parent


@pytest.fixture
def hadoop(tmp_path):
    """The environment of a client of the minicluster."""
    folder = tmp_path / "cluster"
    folder.mkdir()
    jars = folder / "classpath"
    resolve = ["dependency:build-classpath", f"-Dmdep.outputFile={jars}"]
    finish(["mvn", "--quiet", "--file", HERE / "pom.xml", *resolve], folder)
    java = ["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", jars.read_text()]
    with started([*java, HERE / "MiniCluster.java", folder], folder) as cluster:
        wait_for(lambda: "ready" in (folder / "log.txt").read_text().split(), cluster)
        yield {"HADOOP_CONF_DIR": str(folder / "conf")}


def test_cluster_mode(hadoop, archive, reference, first_config, tmp_path):
    names = ["survey", "tax"]
    jars = f"{hadoop['HADOOP_CONF_DIR']}:{Path(pyspark.__file__).parent}/jars/*"
    hdfs = ["java", "-cp", jars, "org.apache.hadoop.fs.FsShell"]
    finish([*hdfs, "-mkdir", "/data"], tmp_path)
    finish([*hdfs, "-put", *(first_config.with_name(name) for name in names), "/data"], tmp_path)
    survey, tax = ({"name": n, "path": f"/data/{n}", "format": "delta", "id": "id"} for n in names)
    secondaries = [tax | SECONDARIES["tax"]]
    config = write_config(tmp_path, survey, secondaries, path="linked", format="delta", keep_runs=1)
    options = [*spark_submit("yarn")[3:], "--num-executors", "1"]
    recipe = {"ENVIRONMENT": str(archive), "SPARK_OPTIONS": " ".join(options)}
    for run_id in ("first", "second"):  # the second replaces the manifest, and removes the first
        submit = [ROOT / "conf/yarn/submit.sh", "run", config, "--run-id", run_id]
        finish(submit, tmp_path, **hadoop, **recipe)
    finish(
        [*spark_submit("local[2]"), DRIVER, "submitted", config, "dump=dump.json"],
        tmp_path,
        **hadoop,
    )
    run_id, results = json.loads((tmp_path / "dump.json").read_text())
    assert (run_id, results["tax links"]) == ("second", reference["tax links"])
    listing = finish([*hdfs, "-ls", "-C", "linked/runs"], tmp_path).splitlines()
    assert [line for line in listing if line.startswith("linked/runs/")] == ["linked/runs/second"]
