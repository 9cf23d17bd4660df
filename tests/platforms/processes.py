"""Starts the real thing, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from linkage_spark.pipeline.session import delta_settings

ROOT = Path(__file__).parents[2]
DRIVER = Path(__file__).with_name("driver.py")
PATIENCE = 900


@contextmanager
def started(command, folder, python=sys.executable, **environment):
    """A process in `folder`, which is killed on leaving with all that it started."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYSPARK", "SPARK"))}
    own = {"SPARK_LOCAL_IP": "127.0.0.1", "PATH": f"{Path(python).parent}:{os.environ['PATH']}"}
    with (folder / "log.txt").open("a") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=inherited | own | environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish(command, folder, **options):
    """Run to a successful end, and return everything logged in `folder` so far."""
    with started(command, folder, **options) as process:
        status = process.wait(PATIENCE)
    log = (folder / "log.txt").read_text()
    assert status == 0, log[-6000:]
    return log


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def drive(platform, config, *steps, python=sys.executable):
    """The results that are published after the steps."""
    dump = config.with_name("dump.json")
    finish([python, DRIVER, platform, config, *steps, f"dump={dump}"], config.parent, python=python)
    return json.loads(dump.read_text())[1]


def spark_submit(master, **more):
    small = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    settings = delta_settings() | small | {"spark.log.level": "WARN"} | more
    options = [part for item in settings.items() for part in ("--conf", "=".join(item))]
    return ["spark-submit", "--master", master, *options]
