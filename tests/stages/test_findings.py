import pyarrow as pa
import pytest

from linkage_spark.config.identifier import Identifier
from linkage_spark.errors import InputError, LimitError
from linkage_spark.kernel.cleaning.column import Cleaner
from linkage_spark.stages.findings import ColumnFindings


def findings(values, cleaner):
    _, tally = cleaner.clean(pa.array(values))
    return ColumnFindings("a.csv", "primary", Identifier(name="v"), cleaner, tally)


def test_a_spreadsheets_day_numbers_are_named():
    with pytest.raises(InputError, match=r'a\.csv, column "v".* a spreadsheet\'s day numbers'):
        findings(["29274", "27701"], Cleaner("date")).check()


@pytest.mark.parametrize("style", ["text", "code"])
def test_numbers_that_a_spreadsheet_rounded_are_counted(style):
    values = ["1.98002E+11", "1,98002E+11", "2E+11", "198002031234", "12E11", "A+", None]
    [note] = findings(values, Cleaner(style)).diagnostics()
    assert "3 values in the primary that a spreadsheet seems to have rounded" in note.message


@pytest.mark.parametrize(
    ("value", "words"),
    [("x" * 1000, "1 values of over 1,000 characters"), ("x;" * 100, "1 lists of over 100 values")],
    ids=["value", "list"],
)
def test_a_value_at_its_limit_passes_and_one_past_it_is_refused(value, words):
    cleaner = Cleaner(placeholders=("unknown",), separator=";", as_list=True)
    findings([value], cleaner).check()
    with pytest.raises(LimitError, match=words):
        findings([value + "x"], cleaner).check()
