"""Carries faults in the data out of Spark's tasks, as errors that hold none of the data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column
from pyspark.sql import functions as F

from linkage_spark.errors import InputError

SPARK_ERRORS = (PySparkException, Py4JJavaError)
MAX_CELL_LENGTH = 10_000_000
MAX_CELLS_IN_ROW = 5000
OVERSIZED = (
    f"has a cell or line of over {MAX_CELL_LENGTH:,} characters, or a row of over "
    f"{MAX_CELLS_IN_ROW:,} cells. Look for an unclosed quote, or check that it is CSV."
)

_MARK = "linkage-spark-input-fault:"
_UNREADABLE = re.compile(
    r"while reading (?:parquet )?file (\S+?)\.?\s|read footer for file:? (\S+)"
)


def fail(message: str) -> Column:
    """A column that fails the job where it is evaluated. In hex, no message can be misread."""
    return F.raise_error(_MARK + message.encode().hex())


@contextmanager
def input_faults() -> Iterator[None]:
    try:
        yield
    except SPARK_ERRORS as error:
        text = str(error)
        if marked := re.search(f"{_MARK}([0-9a-f]+)", text):
            raise InputError(bytes.fromhex(marked[1]).decode()) from None
        unreadable = _UNREADABLE.search(text)
        path = unreadable and (unreadable[1] or unreadable[2])
        if is_oversized(error):  # Spark 3.5 does not always say which file
            raise InputError(f"{path or 'A CSV input'} {OVERSIZED}") from None
        if path:
            raise InputError(
                f"Cannot read {path}. It is damaged, was changed during the run, or has other "
                "columns or types than the files beside it."
            ) from None
        raise


def is_oversized(error: Exception) -> bool:
    """Whether the CSV parser overran a buffer. It reports a damaged stream in the same class."""
    return bool(
        re.search(r"MALFORMED_CSV_RECORD|TextParsingException.*(exceeds|OutOfBounds)", str(error))
    )


def first_line(error: Exception) -> str:
    """Spark's own summary of an error, without the stack."""
    cause = getattr(error, "java_exception", None)
    return str(cause.getMessage() if cause else error).strip().split("\n")[0][:400]
