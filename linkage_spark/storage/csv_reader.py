"""Reads CSV strictly and as text. The columns that the config names settle separator and header."""

import csv
import io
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
from linkage_spark.storage.faults import (
    MAX_CELL_LENGTH,
    MAX_CELLS_IN_ROW,
    SPARK_ERRORS,
    fail,
    is_oversized,
)

_SEPARATORS = [",", ";", "\t", "|"]
_HEAD_LINES = 50
_RAGGED = "ragged"
_TOTALS = [
    spell(label) + end
    for label in ("total", "totals", "grand total", "subtotal")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
]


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
        "maxColumns": str(MAX_CELLS_IN_ROW),
        "maxCharsPerColumn": str(MAX_CELL_LENGTH),  # or one open quote could fill the heap
    }
    # Spark would take a file's first line end for all. A \r before \n is trimmed like a space.
    try:
        head = _first_lines(spark, path, table, options | {"lineSep": "\n"})
    except SPARK_ERRORS as error:
        if not is_oversized(error):
            raise
        head = []  # a large file with no \n is one long line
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
            _has_name(column, name)
            for column, name in zip(columns, header.names, strict=True)
            if name
        ),
    )
    if files > 1:
        _check_same_headers(rows, is_header, table, files, header)
    else:
        # Spark and Python may count the lines of a title differently, so Spark finds the row.
        found = [row[0] for row in rows.select(is_header).take(_HEAD_LINES)] if header.line else []
        if True not in found and any(line.count('"') % 2 for line in head[: header.line]):
            raise InputError(f"{table.location} has an unclosed quote above its header. Remove it.")
        above = found.index(True) if True in found else header.line
        # With multiLine a file is read whole and in order, so its first rows have the first ids.
        rows = rows.where(F.monotonically_increasing_id() > above)
    is_empty = F.coalesce(F.nullif(F.concat_ws("", *columns), F.lit("")), _spilled(header)).isNull()
    checked = F.when(is_empty | is_header, False)
    if table.totals != "keep":
        refusal = fail(
            f'{table.location} has a row that looks like totals, not a record. Set "totals: skip" '
            'for this file to leave such rows out, or "totals: keep" if they are records.'
        )
        # With no columns wanted there is no config yet, and so nowhere to answer.
        is_skipped = table.totals == "skip" or not wanted
        checked = checked.when(
            _is_totals(columns, header, wanted), False if is_skipped else refusal
        )
    for is_faulty, message in _faults(columns, header, table):
        checked = checked.when(is_faulty, fail(f"{table.location} {message}"))
    names = [name.replace("\n", " ") or f"_c{n}" for n, name in enumerate(header.names)]
    return rows.where(checked.otherwise(True)).select(*columns).toDF(*names)


def _first_lines(
    spark: SparkSession, path: str, table: Table, options: dict[str, str]
) -> list[str]:
    reader = spark.read.options(sep="\x1e", quote="", ignoreTrailingWhiteSpace=True, **options)
    start = F.substring("line", 1, csv.field_size_limit() - 1)
    lines = reader.csv(path, "line string").select(_decode(start, table))
    return [(row[0] or "").replace("\r", " ") for row in lines.take(_HEAD_LINES)]


def _find_header(lines: list[str], table: Table, wanted: Sequence[str]) -> _Header:
    """The first line, and the separator, that give the most wanted columns.

    With none wanted, it is the first line that is mostly filled and as wide as most others.
    """
    if not lines:
        raise InputError(f"{table.location} is empty. It needs a header row with column names.")
    plain = set(map(plain_name, wanted))
    headers = [
        _Header(separator, _first_row(lines[number:], separator), number)
        for number in range(len(lines))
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
    if any("\x00" in line for line in ([lines[header.line]] if max(found) else lines[:2])):
        raise InputError(
            f'{table.location} is not {table.encoding} text. Set "encoding" (perhaps utf-16) or '
            '"format" for this file, or save it as CSV in UTF-8.'
        )
    if not max(found):  # its first line may be a record, so that is not shown
        raise InputError(
            f"{table.location} has none of the columns {', '.join(dict.fromkeys(wanted))} in its "
            f'first {_HEAD_LINES} lines. Check its header row, and its "separator" and "encoding".'
        )
    wrapped = "".join(name.partition("\n")[2] for name in header.names)
    if header.separator in wrapped and not table.multiline:  # records, so no name may be shown
        raise InputError(
            f"{table.location} seems to have an unclosed quote in its header. Close or remove the "
            'quote or, if a name really spans lines, set "multiline: true" for this file.'
        )
    if any("\ufffd" in name for name in header.names):
        raise InputError(f"{table.location} {_undecodable(table)}")
    named = [name.lower() for name in header.names if name]
    if repeated := sorted({name for name in named if named.count(name) > 1}):
        raise InputError(f'{table.location} has two columns "{repeated[0]}". Rename one.')
    return header


def _first_row(lines: list[str], separator: str) -> list[str]:
    """A column's name may be wrapped over several lines."""
    text = "\n".join(lines).lstrip("\ufeff")[: csv.field_size_limit() - 1]
    text = text.replace("\x00", " ")  # Python 3.10's csv refuses NUL
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [name.strip() for name in next(rows, [])]


def _has_name(column: str, name: str) -> Column:
    if "\n" in name:
        return F.regexp_replace(column, r"(?U)\s", "").eqNullSafe("".join(name.split()))
    return F.trim(column).eqNullSafe(name)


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


def _is_totals(columns: list[str], header: _Header, wanted: Sequence[str]) -> Column:
    """The label is the id, or the first value of a row with no id, and nothing else is a word."""
    names = [plain_name(name) for name in header.names]
    id_name = plain_name(wanted[0]) if wanted else None
    label = F.coalesce(columns[names.index(id_name) if id_name in names else 0], *columns)
    words = F.regexp_replace(F.concat_ws("", *columns), r"\P{L}+", "")
    return label.isin(_TOTALS) & (words == F.translate(label, " :", ""))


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
