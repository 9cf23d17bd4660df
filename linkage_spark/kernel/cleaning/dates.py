"""One spelling for each date: the digits yyyymmdd, even for a day that does not exist."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.kernel.arrays import flags, null_where, to_numpy
from linkage_spark.maths.patterns import Flags, Floats

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>(?:[01]\d|20)\d\d)"
_NAMED_DAY = _DAY + "(?:st|nd|rd|th)?"
_GAP, _LOOSE_GAP = r"(?:[-/ ]|\. ?)", r"[-/., ]*"

_YEAR_LAST = f"^{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}$"
_UNAMBIGUOUS = [
    f"^{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}$",
    f"^{_NAMED_DAY}{_LOOSE_GAP}{_NAME}{_LOOSE_GAP}{_YEAR}$",
    f"^{_NAME}{_LOOSE_GAP}{_NAMED_DAY}[-/., ]+{_YEAR}$",
    f"^{_YEAR}{_LOOSE_GAP}{_NAME}{_LOOSE_GAP}{_DAY}$",
]
_COMPACT_YEAR_LAST = r"^(\d?\d)(\d\d)((?:19|20)\d\d)$"
_TO_31 = r"(?:[0-2]?\d|3[01])"
_SHORT_YEAR = rf"^{_TO_31}{_GAP}(?:{_TO_31}|[a-z]{{3}}){_GAP}\d\d$"

ANY_TIME = r"[t ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?\d\d)?$"
MIDNIGHT = r"[t ](00?:00(:00(\.0+)?)?|12:00(:00)? ?am)(z|\+00:?00)?$"


def separate_compact(values: pa.Array) -> pa.Array:
    """03021980 as 03/02/1980. No real yyyymmdd has this shape, as no month is 19 or 20."""
    return pc.replace_substring_regex(values, _COMPACT_YEAR_LAST, r"\1/\2/\3")


def read_dates(values: pa.Array, month_first: bool) -> tuple[pa.Array, dict[str, Flags]]:
    """Dates with separators as yyyymmdd, null for other text, and what each shows of its order."""
    year_last = _parts(values, _YEAR_LAST)
    first, second = (
        to_numpy(year_last[part].cast(pa.int8()).fill_null(0)) for part in ("day", "month")
    )
    if month_first:
        year_last |= {"day": year_last["month"], "month": year_last["day"]}
    spellings = [year_last, *(_parts(values, pattern) for pattern in _UNAMBIGUOUS)]
    return pc.coalesce(*map(_digits, spellings)), {
        "day_first": (first > 12) & (second <= 12),
        "month_first": (second > 12) & (first <= 12),
        "either_first": (first <= 12) & (second <= 12) & (first != second),
        "short_year": flags(pc.match_substring_regex(values, _SHORT_YEAR)),
    }


def day_numbers(digits: pa.Array) -> Floats:
    """Days since 1970 for strings of digits, NaN where there is no such date."""
    numbers = to_numpy(digits.cast(pa.int64()).fill_null(0))
    year, month, day = numbers // 10_000, numbers // 100 % 100, numbers % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    eight_digits = flags(pc.equal(pc.binary_length(digits), 8))
    return np.where(exists & eight_digits, days.astype(np.int64), np.nan)


def _parts(values: pa.Array, pattern: str) -> dict[str, pa.Array]:
    parts = pc.extract_regex(values, pattern)
    return dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))


def _digits(parts: dict[str, pa.Array]) -> pa.Array:
    named = pc.add(pc.index_in(parts["month"], pa.array(_MONTHS)), 1).cast(pa.string())
    month, day = (
        pc.ascii_lpad(part, 2, "0") for part in (pc.coalesce(named, parts["month"]), parts["day"])
    )
    return pc.binary_join_element_wise(parts["year"], month, day, "")


def keep_date_digits(values: pa.Array) -> pa.Array:
    """Null unless a value is a date, or could be one with a digit too many or too few."""
    return null_where(values, pc.invert(pc.match_substring_regex(values, r"^\d{7,9}$")))
