"""The review workbook: written for Excel, and read back after a reviewer has had it."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from linkage_spark.errors import InputError, OutputError
from linkage_spark.maths.review import Stratum
from linkage_spark.storage import files

MATCH, NOT, UNSURE = DECISIONS = ("match", "not", "unsure")

_PAIRS, _STRATA, _ABOUT = "pairs", "strata", "about"
_KEY_COLUMNS = ["primary_id", "secondary_id", "decision"]
_STRATA_COLUMNS = ["stratum", "linked", "pairs", "sampled"]
_INSTRUCTIONS = [
    'In "pairs", set each decision to match, not or unsure. Shaded values differ.',
    "The rows are in random order. To review fewer, work from the top and leave the rest empty.",
    "Save as .xlsx, then run: linkage-spark review CONF --read THIS_FILE",
    "This workbook holds the identifiers of both files. Keep it as safe as they are.",
]
# XML cannot hold control characters, so Unicode's pictures of them stand in.
_PICTURES = {code: 0x2400 + code for code in range(32)}
_CONTROLS = {picture: code for code, picture in _PICTURES.items()}
_UNWRITABLE = dict.fromkeys([0xFFFE, 0xFFFF], 0xFFFD)
_EXACT_IN_EXCEL = 10**15
_SHADE, _BOLD = PatternFill("solid", fgColor="FFF2CC"), Font(bold=True)

Pairs = list[tuple[str, str]]


class SampledPair(NamedTuple):
    primary_id: str
    secondary_id: str
    stratum: str
    score: float | None
    probability: float | None
    values: Sequence[tuple[str, str, bool]]
    """For each identifier: the primary's value, the secondary's, and whether they differ."""


@dataclass(frozen=True)
class Reviewed:
    run_id: str
    secondary: str
    strata: list[Stratum]
    decisions: dict[tuple[str, str], str]
    """By primary and secondary id. Pairs that a reviewer added are here, and in no stratum."""


def check_unused(path: str) -> None:
    if not path.lower().endswith(".xlsx"):
        raise OutputError(f"{path}: a review sheet is an Excel workbook. End its name in .xlsx.")
    if files.exists(path):
        raise OutputError(f"{path} exists, and may hold decisions. Give --sheet another path.")


def write_sheet(
    path: str,
    about: dict[str, str],
    headers: Sequence[str],
    strata: Sequence[Stratum],
    pairs: Sequence[SampledPair],
) -> None:
    """`about` has the `run` and `secondary`. `headers` has two titles for each identifier."""
    sampled = Counter(pair.stratum for pair in pairs)
    book = Workbook()
    book.remove(book.active)
    chances = {each.name: sampled[each.name] / each.pairs for each in strata}
    _fill_pairs(book.create_sheet(_PAIRS), headers, pairs, chances)
    sizes = [[each.name, each.linked, each.pairs, sampled[each.name]] for each in strata]
    _fill(book.create_sheet(_STRATA), [_STRATA_COLUMNS, *sizes])
    facts = [*about.items(), *(("note", line) for line in _INSTRUCTIONS)]
    _fill(book.create_sheet(_ABOUT), [("key", "value"), *facts], widest=100)
    book.save(content := BytesIO())
    check_unused(path)
    files.write_bytes(path, content.getvalue())


def read_sheet(path: str) -> Reviewed:
    """Rows may have been sorted, removed or added, and columns moved or added."""
    tables = _load(path)
    about = {row["key"]: row["value"] for _, row in _rows(path, tables, _ABOUT, ["key", "value"])}
    strata = _read_strata(path, tables)
    decisions: dict[tuple[str, str], str] = {}
    sampled: dict[tuple[str, str], str] = {}
    for number, row in _rows(path, tables, _PAIRS, [*_KEY_COLUMNS, "stratum"]):
        where = f'{path}, row {number} of "{_PAIRS}"'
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
            raise InputError(f'{where}: its stratum is not in "{_STRATA}". Restore or empty it.')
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
    return Reviewed(str(about.get("run")), str(about.get("secondary")), tallied, decisions)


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


def _fill_pairs(
    sheet: Worksheet,
    headers: Sequence[str],
    pairs: Sequence[SampledPair],
    chances: dict[str, float],
) -> None:
    # The model's view comes last, so that it does not lead the reviewer.
    titles = ["decision", *headers, "note", "primary_id", "secondary_id"]
    titles += ["stratum", "selection_probability", "score", "probability"]
    rows = [
        [
            "",
            *(value for values in pair.values for value in values[:2]),
            "",
            *pair[:3],
            chances[pair.stratum],
            pair.score,
            pair.probability,
        ]
        for pair in pairs
    ]
    _fill(sheet, [titles, *rows])
    for number, pair in enumerate(pairs, 2):
        for position, (*_, differ) in enumerate(pair.values):
            for column in (2 + 2 * position, 3 + 2 * position) if differ else ():
                sheet.cell(number, column).fill = _SHADE
    choice = DataValidation(type="list", formula1=f'"{",".join(DECISIONS)}"', allow_blank=True)
    choice.showErrorMessage, choice.error = True, "Choose match, not or unsure."
    choice.add("A2:A1048576")
    sheet.add_data_validation(choice)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions
    for name in ("primary_id", "secondary_id"):  # so that ids typed into new rows stay text
        sheet.column_dimensions[get_column_letter(titles.index(name) + 1)].number_format = "@"


def _fill(sheet: Worksheet, rows: Sequence[Sequence[Any]], widest: int = 40) -> None:
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])
    for number, (title, *values) in enumerate(zip(*rows, strict=True), 1):
        lengths = [len(value) for value in values if isinstance(value, str)]
        width = max(10, *map(len, title.split()), *lengths) + 3
        sheet.column_dimensions[get_column_letter(number)].width = min(width, widest)
        header = sheet.cell(1, number)
        header.font, header.alignment = _BOLD, Alignment(wrap_text=True, vertical="top")


def _cell(sheet: Worksheet, value: Any) -> Cell:
    if not isinstance(value, str):
        return Cell(sheet, value=value)
    # Excel would read _x0041_ as "A".
    text = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value.translate(_PICTURES | _UNWRITABLE))
    cell = Cell(sheet, value=text or None)
    cell.number_format = "@"
    if text:
        cell.data_type = "s"  # not a formula or an error, whatever it starts with
    return cell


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
    header, *rows = tables.get(name) or [()]
    if faulty := [column for column in columns if header.count(column) != 1]:
        raise InputError(
            f'{path} needs a worksheet "{name}" with one column "{faulty[0]}" in its first row, as '
            "`review` writes it. Restore it, or export a new sheet."
        )
    for number, row in enumerate(rows, 2):
        if any(value is not None for value in row):
            yield number, {column: row[header.index(column)] for column in columns}


def _read_strata(
    path: str, tables: dict[str, list[tuple[Any, ...]]]
) -> dict[str, tuple[Stratum, int]]:
    """Each with the size of its sample."""
    strata = {}
    for number, row in _rows(path, tables, _STRATA, _STRATA_COLUMNS):
        name, linked, pairs, sampled = row.values()
        if not (
            all(isinstance(each, int) for each in (linked, pairs, sampled)) and sampled <= pairs
        ):
            raise InputError(f'{path}, row {number} of "{_STRATA}" has been changed. Restore it.')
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
    return value.translate(_CONTROLS).replace("_x005F_", "_")
