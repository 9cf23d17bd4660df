"""Words what is wrong with an input's rows, by count and never by value."""

import numpy as np

from linkage_spark.errors import InputError


class Faults:
    """Gathers everything that is wrong with one input, to report it all at once."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._lines: list[str] = []

    def add(self, column: str, rows: int | np.integer | None, fault: str, way_out: str) -> None:
        if rows:
            self._lines.append(f'{self._origin}: "{column}" {fault} in {rows:,} row(s). {way_out}')

    def missing(self, column: str, rows: int | np.integer | None) -> None:
        self.add(column, rows, "is missing", "Fill those in: no row is dropped for you.")

    def unreadable(self, column: str, rows: int | np.integer | None) -> None:
        way_out = 'Mend those or, if numbers hold commas or spaces, set this file\'s "decimal".'
        self.add(column, rows, "is not a finite number", way_out)

    def refuse(self) -> None:
        if self._lines:
            raise InputError("\n".join(dict.fromkeys(self._lines)))
