"""Writes a sample of pairs for a reviewer."""

from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from linkage_spark.errors import OutputError
from linkage_spark.maths.review import Stratum
from linkage_spark.storage import files
from linkage_spark.storage.sheets.layout import (
    ABOUT,
    DECISIONS,
    PAIRS,
    STRATA,
    STRATA_COLUMNS,
    escape,
)

_INSTRUCTIONS = [
    'In "pairs", set each decision to match, not or unsure. Shaded values differ.',
    "The rows are in random order. To review fewer, work from the top and leave the rest empty.",
    "Save as .xlsx, then run: linkage-spark review CONF --read THIS_FILE",
    "This workbook holds the identifiers of both files. Keep it as safe as they are.",
]
_SHADE, _BOLD = PatternFill("solid", fgColor="FFF2CC"), Font(bold=True)


class SampledPair(NamedTuple):
    primary_id: str
    secondary_id: str
    stratum: str
    score: float | None
    probability: float | None
    values: Sequence[tuple[str, str, bool]]
    """For each identifier: the primary's value, the secondary's, and whether they differ."""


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
    _fill_pairs(book.create_sheet(PAIRS), headers, pairs, chances)
    sizes = [[each.name, each.linked, each.pairs, sampled[each.name]] for each in strata]
    _fill(book.create_sheet(STRATA), [STRATA_COLUMNS, *sizes])
    facts = [*about.items(), *(("note", line) for line in _INSTRUCTIONS)]
    _fill(book.create_sheet(ABOUT), [("key", "value"), *facts], widest=100)
    book.save(content := BytesIO())
    check_unused(path)
    files.write_bytes(path, content.getvalue())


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
    text = escape(value)
    cell = Cell(sheet, value=text or None)
    cell.number_format = "@"
    if text:
        cell.data_type = "s"  # not a formula or an error, whatever it starts with
    return cell
