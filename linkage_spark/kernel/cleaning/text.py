"""Case, accents, spacing and punctuation, which say nothing about who a record is."""

import pyarrow as pa
import pyarrow.compute as pc

from linkage_spark.kernel.arrays import null_where, update_where

# Letters that Unicode does not decompose, and that registries often store in their plain form.
_PLAIN_LETTERS = {
    "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h",
    "ı": "i", "ς": "σ",
}  # fmt: skip
# Only the accents of Latin, Greek and Cyrillic: in other scripts a mark is a vowel or a tone.
_ACCENTS = r"[\x{0300}-\x{036f}]+"
_SEPARATORS = r"[\p{P}\p{Z}\p{C}`\x{02bb}\x{02bc}]+"
_TITLES = "mr|mrs|ms|miss|mx|dr|prof|rev|sir|dame"
_SEXES = {"m": "male|man|boy|masculine", "f": "female|woman|w|girl|feminine"}
_NO_SEX = "u|unk|unknown|not ?(known|stated)|na|nan|null"
_STREET_WORDS = {
    "st": "street", "rd": "road", "ave": "avenue|av", "dr": "drive", "ln": "lane", "pl": "place",
    "ct": "court", "cres": "crescent", "sq": "square", "ter": "terrace", "blvd": "boulevard",
    "hwy": "highway", "apt": "apartment", "n": "north", "s": "south", "e": "east", "w": "west",
}  # fmt: skip


def fold(values: pa.Array) -> pa.Array:
    """Lower case without accents."""

    def fold_unicode(text: pa.Array) -> pa.Array:
        text = pc.replace_substring(text, "´", "'")
        text = pc.utf8_lower(pc.utf8_normalize(text, "NFKD"))
        text = pc.replace_substring_regex(text, _ACCENTS, "")
        for letter, plain in _PLAIN_LETTERS.items():
            text = pc.replace_substring(text, letter, plain)
        return text

    lower = pc.ascii_lower(values)
    return pc.utf8_trim_whitespace(
        update_where(lower, pc.invert(pc.string_is_ascii(lower)), fold_unicode)
    )


def squeeze(values: pa.Array) -> pa.Array:
    """Without spaces or punctuation."""
    values = pc.replace_substring(values, " ", "")
    return update_where(
        values,
        pc.invert(pc.ascii_is_alnum(values)),
        lambda text: pc.replace_substring_regex(text, _SEPARATORS, ""),
    )


def drop_titles(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(values, rf"^(?:(?:{_TITLES})[. ]+)+(\pL)", r"\1")


def code_sex(values: pa.Array) -> pa.Array:
    for code, words in _SEXES.items():
        values = pc.replace_substring_regex(values, rf"^(?:{words})\.?$", code)
    return null_where(values, pc.match_substring_regex(values, rf"^(?:{_NO_SEX})\.?$"))


def shorten_street_words(values: pa.Array) -> pa.Array:
    for short, words in _STREET_WORDS.items():
        values = pc.replace_substring_regex(values, rf"\b(?:{words})\b", short)
    return values
