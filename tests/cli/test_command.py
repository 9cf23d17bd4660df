import json
import os
import subprocess
import sys

import pytest

from linkage_spark.cli import main
from tests.jobs import write_job


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )


def test_help_needs_neither_spark_nor_numpy():
    done = command("-X", "importtime", "-m", "linkage_spark", "--help")
    assert "evaluate" in done.stdout
    assert "pyspark" not in done.stderr and "numpy" not in done.stderr


def test_without_java_one_line_says_what_to_install(tmp_path):
    done = command("-m", "linkage_spark", "run", write_job(tmp_path), PATH="", JAVA_HOME="")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "install Java 17" in line


def test_a_faulty_config_ends_without_a_stack(tmp_path):
    done = command("-m", "linkage_spark", "check", write_job(tmp_path), "--set", "output.pth=x")
    assert done.returncode == 1
    assert done.stderr.splitlines()[1:] == ['  output.pth: unknown key. Did you mean "path"?']


def test_demo_check_and_evaluate(spark, tmp_path, capsys):
    main(["demo", str(tmp_path)])
    shown = capsys.readouterr()
    assert (
        "of 5,000 records linked" in shown.out and "To pin them, write: blocking: [[" in shown.err
    )
    main(["evaluate", str(tmp_path / "demo.yaml"), "--json"])
    assert json.loads(capsys.readouterr().out)["register"]["accuracy"]["f1"] > 0.95
    with pytest.raises(SystemExit, match="100,000,000 pairs are over the budget"):
        settings = ["--set=secondaries.0.blocking=none", "--set=secondaries.0.max_pairs=1000"]
        main(["check", str(tmp_path / "demo.yaml"), *settings])


def test_the_demo_keeps_out_of_other_peoples_folders(tmp_path):
    (tmp_path / "survey.csv").write_text("mine")
    with pytest.raises(SystemExit, match="holds other files"):
        main(["demo", str(tmp_path)])
    assert (tmp_path / "survey.csv").read_text() == "mine"
