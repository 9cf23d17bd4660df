"""Uses the platform's Spark where there is one, and otherwise starts a local one."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from threading import Thread
from typing import IO

from pyspark import __version__ as spark_version
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from linkage_spark.config.job import Output
from linkage_spark.config.source import Table
from linkage_spark.errors import SetupError
from linkage_spark.storage.faults import SPARK_ERRORS
from linkage_spark.storage.inputs import guess_format

_PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE")
_GIB = 1 << 30
_JVM_OPTIONS = [
    # Parcels either die young or stay cached, so they are copied once.
    "-XX:+UseParallelGC -XX:MaxTenuringThreshold=1 -XX:+UseTransparentHugePages",
    "-XX:NewSize=600m -XX:MaxNewSize=1500m -XX:MetaspaceSize=256m",
    # The hot loops are in Python, and the JVM's optimiser would take a core from them.
    "-XX:Tier4InvocationThreshold=30000 -XX:Tier4MinInvocationThreshold=4000",
    "-XX:Tier4CompileThreshold=60000 -XX:MaxInlineLevel=5 -XX:FreqInlineSize=80",
    "-XX:InlineSmallCode=1000 -XX:LoopUnrollLimit=0",
]
_FOR_SPEED = {
    "spark.driver.extraJavaOptions": " ".join(_JVM_OPTIONS),
    # One machine's shuffle stays in the page cache.
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.shuffle.sort.bypassMergeThreshold": "0",
    # Small batches and pages fit memory that is already there.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2 << 20),
    "spark.buffer.pageSize": "4m",
    "spark.python.daemon.module": "linkage_spark.pipeline.daemon",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # Keeps NumPy's short-lived arrays from going back to the system, and being paged in again.
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(16 << 20),
}


@contextmanager
def spark_for(tables: Sequence[Table] = (), output: Output | None = None) -> Iterator[SparkSession]:
    """Stops only a session that it started: on Databricks, stopping one hangs the job."""
    if active := SparkSession.getActiveSession():
        yield active
    elif any(name in os.environ for name in _PLATFORM_VARIABLES):
        spark = SparkSession.builder.getOrCreate()
        yield spark
        if "DATABRICKS_RUNTIME_VERSION" not in os.environ:
            spark.stop()  # only on success: YARN takes a stopped session for a finished job
    else:
        spark = start_local(_needs(tables, output))
        warming = Thread(target=_warm_up, args=[spark], daemon=True)
        warming.start()
        try:
            yield spark
        finally:
            warming.join()
            spark.stop()


def start_local(extra: dict[str, str]) -> SparkSession:
    """All cores, loopback only, no UI and no logs."""
    _check_java()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    settings = {
        "spark.master": "local[*]",
        "spark.app.name": "linkage-spark",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{_heap_bytes(cores) >> 20}m",
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "UTC",  # or a birth date would depend on the machine
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(4 * cores),
        **_FOR_SPEED,
    }
    builder = SparkSession.builder.config(map={**settings, **extra})
    with _captured_stderr() as noise:
        try:
            return builder.getOrCreate()
        except PySparkException:
            noise.seek(0)
            causes = re.findall(r".*(?:Error|Exception)\b.*", noise.read().decode(errors="replace"))
    raise SetupError(
        f"Spark {spark_version} did not start: {causes[0][:300] if causes else 'no reason given'}. "
        "It needs Java 17 or 21 and, the first time that Delta is used, access to Maven Central."
    )


def delta_settings() -> dict[str, str]:
    """What a local session needs for Delta. Its jars come from Maven, once."""
    try:
        version = metadata.version("delta-spark")
    except metadata.PackageNotFoundError:
        raise SetupError(
            'Delta needs delta-spark: install it with pip install ".[local]".'
        ) from None
    scala = "2.12" if spark_version.startswith("3.") else "2.13"
    # From Delta 4.1, there is a build for each minor version of Spark.
    build = "_{}.{}".format(*spark_version.split(".")) if not re.match(r"3\.|4\.0", version) else ""
    return {
        "spark.jars.packages": f"io.delta:delta-spark{build}_{scala}:{version}",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def _warm_up(spark: SparkSession) -> None:
    """Starts the Python workers while the inputs are being opened, which takes only one core."""
    with suppress(*SPARK_ERRORS):  # the real work will meet the same fault, and report it
        spark.range(1, numPartitions=1).mapInArrow(lambda batches: batches, "id long").collect()


def _needs(tables: Sequence[Table], output: Output | None) -> dict[str, str]:
    catalog = (output and output.catalog_schema) or any(table.table for table in tables)
    delta = catalog or (output and output.is_delta) or "delta" in map(guess_format, tables)
    return (delta_settings() if delta else {}) | (
        {"spark.sql.catalogImplementation": "hive"} if catalog else {}
    )


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        where = f"JAVA_HOME ({home}) has no Java" if home else "Java was not found"
        raise SetupError(
            f"{where}: install Java 17 or 21 (apt install openjdk-17-jre-headless, "
            "brew install openjdk@17, or adoptium.net)."
        )


def _heap_bytes(cores: int) -> int:
    """Half of what the Python workers leave, within the machine's or the container's memory."""
    total = (
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 8 * _GIB
    )
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        total = min(total, int(text))
    return max(_GIB, total // 4, (total - cores * _GIB * 7 // 10) // 2)


@contextmanager
def _captured_stderr() -> Iterator[IO[bytes]]:
    """The JVM keeps the stderr that it starts with, and writes there before logging is set up."""
    with tempfile.TemporaryFile() as capture:
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(capture.fileno(), 2)
        try:
            yield capture
        finally:
            os.dup2(original, 2)
            os.close(original)
