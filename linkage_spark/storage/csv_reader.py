"""Reads CSV strictly and as text. The columns that the config names settle separator and header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from linkage_spark.config.columns import plain_name
from linkage_spark.config.source import UNICODE_ENCODINGS, Table
from linkage_spark.errors import InputError
from linkage_spark.storage.faults import fail

_SEPARATORS = [",", ";", "\t", "|"]
_HEAD_LINES = 50
_RAGGED = "ragged"


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    line: int


def read_csv(
    spark: SparkSession, path: str, table: Table, wanted: Sequence[str], files: int
) -> DataFrame:
    """Every scan of the result fails on a ragged row, an unclosed quote or undecodable bytes."""
    options = {
        "multiLine": "true",
        "encoding": UNICODE_ENCODINGS.get(table.encoding, "ISO-8859-1"),
        "maxColumns": "5000",
    }
    # Spark would take a file's first line end for all. A \r before \n is trimmed like a space.
    head = _first_lines(spark, path, table, options | {"lineSep": "\n"})
    if len(head) > 1:
        options["lineSep"] = "\n"
    else:  # old Macs end lines with \r alone
        head = _first_lines(spark, path, table, options)
    header = _find_header(head, table, wanted)
    columns = [f"c{position}" for position in range(len(header.names))]
    reader = spark.read.options(
        sep=header.separator,
        escape='"',
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        columnPruning=False,
        columnNameOfCorruptRecord=_RAGGED,
        **options,
    )
    rows = reader.csv(path, ", ".join(f"{name} string" for name in [*columns, _RAGGED]))
    rows = rows.select(*(_decode(F.col(name), table).alias(name) for name in columns), _RAGGED)
    is_header = reduce(
        Column.__and__,
        (
            F.trim(column).eqNullSafe(name)
            for column, name in zip(columns, header.names, strict=True)
            if name
        ),
    )
    if files > 1:
        _check_same_headers(rows, is_header, table, files, header)
    else:
        # Spark and Python may count the lines of a title differently, so Spark finds the row.
        found = [row[0] for row in rows.select(is_header).take(_HEAD_LINES)] if header.line else []
        above = found.index(True) if True in found else header.line
        # With multiLine a file is read whole and in order, so its first rows have the first ids.
        rows = rows.where(F.monotonically_increasing_id() > above)
    is_empty = F.coalesce(F.nullif(F.concat_ws("", *columns), F.lit("")), _spilled(header)).isNull()
    checked = F.when(is_empty | is_header, False)
    for is_faulty, message in _faults(columns, header, table):
        checked = checked.when(is_faulty, fail(f"{table.location} {message}"))
    names = [name or f"_c{position}" for position, name in enumerate(header.names)]
    return rows.where(checked.otherwise(True)).select(*columns).toDF(*names)


def _first_lines(
    spark: SparkSession, path: str, table: Table, options: dict[str, str]
) -> list[str]:
    reader = spark.read.options(sep="\x1e", quote="", ignoreTrailingWhiteSpace=True, **options)
    lines = reader.csv(path, "line string").select(_decode(F.col("line"), table))
    return [(row[0] or "").replace("\r", " ") for row in lines.take(_HEAD_LINES)]


def _find_header(lines: list[str], table: Table, wanted: Sequence[str]) -> _Header:
    """The first line, and the separator, that give the most wanted columns.

    With none wanted, it is the first line that is mostly filled and as wide as most others.
    """
    if not lines:
        raise InputError(f"{table.location} is empty. It needs a header row with column names.")
    if any("\x00" in line for line in lines[:2]):
        raise InputError(
            f'{table.location} is not {table.encoding} text. Set "encoding" (perhaps utf-16) or '
            '"format" for this file, or save it as CSV in UTF-8.'
        )
    plain = set(map(plain_name, wanted))
    headers = [
        _Header(separator, [name.strip() for name in _split(line, separator)], number)
        for number, line in enumerate(lines)
        for separator in ([table.separator] if table.separator else _SEPARATORS)
    ]
    found = [len(plain.intersection(map(plain_name, each.names))) for each in headers]
    if not wanted:
        shapes = Counter((each.separator, len(each.names)) for each in headers if each.names[1:])
        usual = max(shapes, key=lambda shape: (shapes[shape], shape[1]), default=None)
        found = [
            (each.separator, len(each.names)) == usual
            and 2 * each.names.count("") < len(each.names)
            for each in headers
        ]
    header = headers[found.index(max(found))]
    if not max(found):  # its first line may be a record, so that is not shown
        raise InputError(
            f"{table.location} has none of the columns {', '.join(dict.fromkeys(wanted))} in its "
            f'first {_HEAD_LINES} lines. Check its header row, and its "separator" and "encoding".'
        )
    if any("\ufffd" in name for name in header.names):
        raise InputError(f"{table.location} {_undecodable(table)}")
    named = [name.lower() for name in header.names if name]
    if repeated := sorted({name for name in named if named.count(name) > 1}):
        raise InputError(f'{table.location} has two columns "{repeated[0]}". Rename one.')
    return header


def _split(line: str, separator: str) -> list[str]:
    text = line.lstrip("\ufeff")[: csv.field_size_limit() - 1]
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _check_same_headers(
    rows: DataFrame, is_header: Column, table: Table, files: int, header: _Header
) -> None:
    if header.line or rows.where(is_header).count() != files:
        raise InputError(
            f"The files of {table.location} do not all start with the same header row. Give them "
            "the same columns in the same order, with nothing above."
        )


def _spilled(header: _Header) -> Column:
    """What a ragged row holds besides separators: null for a row that is merely empty."""
    return F.nullif(F.translate(_RAGGED, f'{header.separator}" \t\r\n', ""), F.lit(""))


def _faults(columns: list[str], header: _Header, table: Table) -> list[tuple[Column, str]]:
    everything = F.concat_ws("\x1e", *columns)
    # An unclosed quote takes in the rows below it, and may still leave the right number of cells.
    separator = re.escape(header.separator)
    whole_row = f"[\\r\\n](?:[^\\r\\n\\x1e{separator}]*+{separator}){{{len(columns) - 1}}}"
    spans_lines = reduce(or_, (everything.contains(end) for end in "\r\n"))
    return [
        (everything.contains("\ufffd"), _undecodable(table)),
        (
            F.col(_RAGGED).isNotNull(),
            f"has a row with more or fewer cells than the {len(columns)} of its header. Look for a "
            f"stray quote, or a value with {header.separator!r} in it and no quotes around it.",
        ),
        (
            F.lit(not table.multiline) & spans_lines & everything.rlike(whole_row),
            "seems to have an unclosed quote: a cell takes in a line that looks like a row. Close "
            'or remove the quote or, if the cell is right, set "multiline: true" for this file.',
        ),
    ]


def _undecodable(table: Table) -> str:
    return (
        f"has bytes that are not {table.encoding}, or the character U+FFFD that stands for such. "
        'Set "encoding" for this file (Excel on Windows often writes windows-1252).'
    )


def _decode(text: Column, table: Table) -> Column:
    """Spark 4 knows no single-byte charset but Latin-1, so others are mapped from that."""
    if table.encoding in UNICODE_ENCODINGS:
        return text
    high = bytes(range(128, 256))
    return F.translate(text, high.decode("latin-1"), high.decode(table.encoding, "replace"))
