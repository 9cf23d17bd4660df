"""Shows the steps of long work: a bar on a terminal, log lines otherwise."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import SparkSession
from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 30


class _Progress(logging.Handler):
    def __init__(self, spark: SparkSession) -> None:
        super().__init__(logging.INFO)
        self._spark, self._started = spark, time.monotonic()
        self._step, self._last_line = "Starting", self._started
        layout = "{desc} {bar:20} {n}/{total} tasks, {elapsed}"
        self.bar = tqdm(total=1, leave=False, bar_format=layout, disable=not sys.stderr.isatty())

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._line(f"Note: {record.getMessage()}")
        else:
            self._step = record.getMessage()
            self._line(self._step)

    def tick(self) -> None:
        done, total = self._tasks()
        if not self.bar.disable:
            self.bar.n, self.bar.total = done, max(total, 1)
            self.bar.set_description_str(self._step[:40])
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._line(f"{self._step}: {done} of {total} tasks done" if total else self._step)

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        tqdm.write(f"[{self._last_line - self._started:4.0f}s] {text}", sys.stderr)

    def _tasks(self) -> tuple[int, int]:
        with suppress(
            Exception
        ):  # Spark Connect has no tracker, and progress must never fail a run
            tracker = self._spark.sparkContext.statusTracker()
            stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
            return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
        return 0, 0


@contextmanager
def show_progress(spark: SparkSession) -> Iterator[None]:
    log, progress, finished = (
        logging.getLogger("linkage_spark"),
        _Progress(spark),
        threading.Event(),
    )

    def keep_ticking() -> None:
        while not finished.wait(5 if progress.bar.disable else 0.5):
            progress.tick()

    log.setLevel(logging.INFO)
    log.addHandler(progress)
    ticker = threading.Thread(target=keep_ticking, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()
        log.removeHandler(progress)
        progress.bar.close()
