"""Finds the columns that a config names, however a file spells their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from linkage_spark.config.section import suggest
from linkage_spark.errors import InputError


def plain_name(name: str) -> str:
    """
    >>> plain_name(" First Name") == plain_name("first_name")
    True
    """
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def find_columns(wanted: Iterable[str], present: Sequence[str], origin: str) -> dict[str, str]:
    """Each wanted name's spelling in the file."""
    found, faults = {}, []
    for name in dict.fromkeys(wanted):
        matches = [column for column in present if column == name] or [
            column for column in present if plain_name(column) == plain_name(name)
        ]
        if len(matches) == 1:
            found[name] = matches[0]
        elif matches:
            faults.append(
                f'{origin} has {len(matches)} columns that "{name}" could be. Rename one.'
            )
        else:
            faults.append(f'{origin} has no column "{name}". {suggest(name, present)}')
    if faults:
        raise InputError("\n".join(faults))
    return found


def quote(name: str) -> str:
    """A name as Spark SQL reads it, whatever characters it holds."""
    return "`" + name.replace("`", "``") + "`"
