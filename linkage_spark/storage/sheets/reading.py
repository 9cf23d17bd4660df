"""Reads a reviewer's decisions."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from openpyxl import load_workbook

from linkage_spark.config.columns import plain_name
from linkage_spark.errors import InputError
from linkage_spark.maths.review import Stratum
from linkage_spark.storage import files
from linkage_spark.storage.sheets.layout import (
    ABOUT,
    DECISIONS,
    MATCH,
    NOT,
    PAIRS,
    STRATA,
    STRATA_COLUMNS,
    UNSURE,
    unescape,
)

_KEY_COLUMNS = ["primary_id", "secondary_id", "decision"]
_HEAD_ROWS = 50
_EXACT_IN_EXCEL = 10**15

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Reviewed:
    secondary: str
    strata: list[Stratum]
    decisions: dict[tuple[str, str], str]
    """By primary and secondary id. Pairs that a reviewer added are here, and in no stratum."""


def read_sheet(path: str) -> Reviewed:
    """Rows may have been sorted, removed or added, and columns moved or added."""
    tables = _load(path)
    about = {row["key"]: row["value"] for _, row in _rows(path, tables, ABOUT, ["key", "value"])}
    strata = _read_strata(path, tables)
    decisions: dict[tuple[str, str], str] = {}
    sampled: dict[tuple[str, str], str] = {}
    for number, row in _rows(path, tables, PAIRS, [*_KEY_COLUMNS, "stratum"]):
        where = f'{path}, row {number} of "{PAIRS}"'
        if not (decision := str(row["decision"] or "").strip().lower()):
            continue
        if decision not in DECISIONS:
            raise InputError(f"{where}: the decision should be match, not, unsure or empty.")
        pair = _read_id(row, "primary_id", where), _read_id(row, "secondary_id", where)
        if decisions.setdefault(pair, decision) != decision:
            raise InputError(f"{where}: a row above decides the same pair otherwise. Keep one.")
        if row["stratum"] in strata:
            sampled[pair] = row["stratum"]
        elif row["stratum"]:
            raise InputError(f'{where}: its stratum is not in "{STRATA}". Restore or empty it.')
    counts = Counter((stratum, decisions[pair]) for pair, stratum in sampled.items())
    for name, (_, size) in strata.items():
        if sum(counts[name, decision] for decision in DECISIONS) > size:
            raise InputError(
                f'{path} has more pairs in "{name}" than were sampled. Leave the stratum empty in '
                "rows that you add."
            )
    tallied = [
        replace(s, matches=counts[n, MATCH], non_matches=counts[n, NOT], unsure=counts[n, UNSURE])
        for n, (s, _) in strata.items()
    ]
    return Reviewed(str(about.get("secondary")), tallied, decisions)


def read_override_pairs(path: str, secondary: str) -> tuple[Pairs, Pairs]:
    """The pairs that a sheet calls matches, and those that it calls non-matches."""
    reviewed = read_sheet(path)
    if secondary != reviewed.secondary:
        raise InputError(
            f'{path} is a review of "{reviewed.secondary}", not of "{secondary}". Give another '
            'sheet, or if the secondary was renamed, change its name in the worksheet "about".'
        )
    matches, non_matches = (
        sorted(pair for pair, decision in reviewed.decisions.items() if decision == verdict)
        for verdict in (MATCH, NOT)
    )
    return matches, non_matches


def _load(path: str) -> dict[str, list[tuple[Any, ...]]]:
    content = BytesIO(files.read_bytes(path))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about formatting that it could not save again
            book = load_workbook(content, data_only=True)
    except (BadZipFile, KeyError, ParseError, ValueError, TypeError, OSError):
        raise InputError(
            f"{path} is not an Excel workbook that can be read. Save it as .xlsx, with no password."
        ) from None
    return {sheet.title: list(sheet.values) for sheet in book.worksheets}


def _rows(
    path: str, tables: dict[str, list[tuple[Any, ...]]], name: str, columns: Sequence[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    rows = tables.get(name) or [()]
    wanted = {column: plain_name(column) for column in columns}
    heads = [[plain_name(str(value)) for value in row] for row in rows[:_HEAD_ROWS]]
    header = max(heads, key=lambda head: len({*head} & {*wanted.values()}))
    if faulty := [column for column in columns if header.count(wanted[column]) != 1]:
        raise InputError(
            f'{path} needs a worksheet "{name}" with one column "{faulty[0]}" in its header, as '
            "`review` writes it. Restore it, or export a new sheet."
        )
    start = heads.index(header) + 1
    for number, row in enumerate(rows[start:], start + 1):
        if any(value is not None for value in row):
            yield number, {column: row[header.index(wanted[column])] for column in columns}


def _read_strata(
    path: str, tables: dict[str, list[tuple[Any, ...]]]
) -> dict[str, tuple[Stratum, int]]:
    """Each with the size of its sample."""
    strata = {}
    for number, row in _rows(path, tables, STRATA, STRATA_COLUMNS):
        name, linked, pairs, sampled = row.values()
        if not (
            all(isinstance(each, int) for each in (linked, pairs, sampled)) and sampled <= pairs
        ):
            raise InputError(f'{path}, row {number} of "{STRATA}" has been changed. Restore it.')
        strata[name] = Stratum(str(name), bool(linked), pairs), sampled
    return strata


def _read_id(row: dict[str, Any], column: str, where: str) -> str:
    value = row[column]
    if type(value) is int and abs(value) < _EXACT_IN_EXCEL:
        return str(value)
    if not isinstance(value, str):
        raise InputError(
            f'{where}: "{column}" is empty, or Excel has changed it to a number or a date. Format '
            "the cell as text and enter the id again."
        )
    return unescape(value)
