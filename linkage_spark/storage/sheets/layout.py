"""What the writer and the reader agree on: the worksheets, the decisions and how text is held."""

import re

MATCH, NOT, UNSURE = DECISIONS = ("match", "not", "unsure")
PAIRS, STRATA, ABOUT = "pairs", "strata", "about"
STRATA_COLUMNS = ["stratum", "linked", "pairs", "sampled"]

# XML cannot hold control characters, so Unicode's pictures of them stand in.
_PICTURES = {code: 0x2400 + code for code in range(32)}
_CONTROLS = {picture: code for code, picture in _PICTURES.items()}
_UNWRITABLE = dict.fromkeys([0xFFFE, 0xFFFF], 0xFFFD)


def escape(text: str) -> str:
    # Excel would read _x0041_ as "A".
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text.translate(_PICTURES | _UNWRITABLE))


def unescape(text: str) -> str:
    return text.translate(_CONTROLS).replace("_x005F_", "_")
