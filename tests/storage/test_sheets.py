from zipfile import ZipFile

import pytest
from openpyxl import load_workbook

from linkage_spark.errors import InputError, OutputError
from linkage_spark.maths.review import Stratum
from linkage_spark.storage.sheets.reading import read_sheet
from linkage_spark.storage.sheets.writing import SampledPair, write_sheet

IDS = ["007", "7", "9007199254740993", "=1+1", "#N/A", " a\x01\r", "_x0041_", "李" * 300]
STRATA = [Stratum("sure", True, 70), Stratum("doubtful", False, 1)]
HEADER = ["decision", "=a (x)", "=a (y)", "note", "primary_id", "secondary_id", "stratum"]


def write(path):
    pairs = [
        SampledPair(id, "1", "sure" if n else "doubtful", 9.5, None, [("=1+1", "01234", n == 0)])
        for n, id in enumerate(IDS)
    ]
    write_sheet(str(path), {"run": "r", "secondary": "register"}, HEADER[1:3], STRATA, pairs)


@pytest.fixture
def path(tmp_path):
    write(tmp_path / "review.xlsx")
    return tmp_path / "review.xlsx"


def edited(path, sheet="pairs", **cells):
    book = load_workbook(path)
    for place, value in cells.items():
        book[sheet][place] = value
    book.save(path)
    return str(path)


def test_values_are_text_beside_a_drop_down_and_selection_probabilities(path):
    assert b"<f>" not in ZipFile(path).read("xl/worksheets/sheet1.xml")
    sheet = load_workbook(path)["pairs"]
    header, first, second, *_ = sheet.values
    assert header == (*HEADER, "selection_probability", "score", "probability")
    assert first == (None, "=1+1", "01234", None, "007", "1", "doubtful", 1, 9.5, None)
    assert second[7] == 7 / 70
    assert {(cell.data_type, cell.number_format) for cell in sheet["E"]} == {("s", "@")}
    assert [sheet[place].fill.fill_type for place in ("B2", "C2", "B3")] == ["solid", "solid", None]
    [choice] = sheet.data_validations.dataValidation
    assert choice.formula1 == '"match,not,unsure"' and "A9" in choice.sqref


def test_decisions_and_ids_come_back_exactly(path):
    words = ["not", " Match ", "UNSURE", *["match"] * 5]
    found = read_sheet(edited(path, **{f"A{n}": word for n, word in enumerate(words, 2)}))
    assert found.decisions == {
        (id, "1"): word.strip().lower() for id, word in zip(IDS, words, strict=True)
    }
    assert found.strata == [Stratum("sure", True, 70, 6, 0, 1), Stratum("doubtful", False, 1, 0, 1)]


def test_a_title_and_a_retyped_header_change_nothing(path):
    book = load_workbook(edited(path, A1="Decision ", E1="Primary ID", A2="match"))
    book["pairs"].insert_rows(1, 2)
    book["pairs"]["A1"] = "Review, wave 2"
    book.save(path)
    assert read_sheet(str(path)).decisions == {("007", "1"): "match"}


def test_an_added_pair_is_decided_but_in_no_stratum(path):
    found = read_sheet(edited(path, A12="match", E12=41, F12="b"))
    assert found.decisions == {("41", "b"): "match"} and found.strata == STRATA


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"A3": "Smith"}, "row 3 .* should be match, not, unsure"),
        ({"A2": "match", "E2": 9.007199254740992e15}, "Format the cell as text"),
        ({"A2": "match", "A3": "not", "E3": "007"}, "row 3 .* otherwise"),
        ({"A2": "match", "A3": "not", "G3": "doubtful"}, "more pairs .* than were sampled"),
        ({"A2": "match", "G2": "Smith"}, "its stratum is not in"),
        ({"A1": "verdict"}, 'one column "decision"'),
        ({"sheet": "strata", "C2": "many"}, "has been changed"),
    ],
)
def test_a_spoilt_sheet_is_refused_without_its_values(path, cells, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_sheet(edited(path, **cells))
    assert "Smith" not in str(refusal.value)


def test_other_files_are_refused_and_nothing_is_written_over(path):
    path.write_text("decision,primary_id\n")
    with pytest.raises(InputError, match="not an Excel workbook"):
        read_sheet(str(path))
    with pytest.raises(OutputError, match="may hold decisions"):
        write(path)
    assert path.read_text() == "decision,primary_id\n"
