"""Ready-made cleaning, comparison and blocking keys for common kinds of identifier."""

from dataclasses import dataclass

from linkage_spark.kernel.cleaning.column import Style


@dataclass(frozen=True)
class Preset:
    clean: Style = "text"
    compare: str = "exact"
    levels: tuple[float, ...] | None = None
    derived_keys: tuple[str, ...] = ()
    """What automatic blocking may use besides the whole value."""


PRESETS = {
    "name": Preset("name", "jaro_winkler", (0.75, 0.85, 0.93), ("phonetic", "prefix3")),
    "date": Preset("date", "date", None, ("year", "suffix4")),
    "postcode": Preset("code", "damerau_levenshtein", (2, 1), ("prefix3",)),
    "sex": Preset("sex"),
    "code": Preset("code", "damerau_levenshtein", (2, 1), ("prefix5", "suffix5")),
    "address": Preset("address", "dice", (0.5, 0.7, 0.85), ("prefix6",)),
}
